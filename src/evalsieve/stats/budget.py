"""The most that the gate may spend."""

from collections.abc import Sequence

from evalsieve.stats.model import QualityWatch, Watch

CHASE_PAIRS = 6  # on one case that looks broken, whatever its slices need
CRITICAL_PAIRS = 5  # one sample misses half of a drop from 100% to 50%
RESOURCE_PAIRS = 128  # for one cost or latency watch
CASE_PAIRS = RESOURCE_PAIRS  # on one case, however many watches hold it


def quality_pairs(members: int) -> int:
    """The pairs that one quality watch may ask for."""
    return min(60 * members, max(200, 4 * members))


def most_calls(cases: int, watches: Sequence[Watch]) -> int:
    """An upper bound on the calls after the screen. A usual run makes a small share of them."""
    pairs = cases * max(CHASE_PAIRS, CRITICAL_PAIRS)
    for watch in watches:
        if isinstance(watch, QualityWatch):
            pairs += quality_pairs(len(watch.members)) if watch.blocks else 0
        elif watch.max_increase is not None and watch.cases:
            pairs += RESOURCE_PAIRS
    return 2 * (cases + min(pairs, cases * CASE_PAIRS))  # a case may also get one call to each side alone
