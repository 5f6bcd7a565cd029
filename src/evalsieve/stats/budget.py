"""The most that the gate may spend."""

from collections.abc import Sequence

from evalsieve.stats.model import Rule

CHASE_PAIRS = 6  # on one case that looks broken, whatever its slices need
CRITICAL_PAIRS = 5  # one sample misses half of a drop from 100% to 50%
RESOURCE_PAIRS = 128  # for one cost or latency rule
CASE_PAIRS = RESOURCE_PAIRS  # on one case, however many rules hold it


def quality_pairs(members: int) -> int:
    """The pairs that one quality rule may ask for."""
    return min(60 * members, max(200, 4 * members))


def most_calls(cases: int, rules: Sequence[Rule]) -> int:
    """An upper bound on the calls after the screen. A usual run makes a small share of them."""
    pairs = cases * max(CHASE_PAIRS, CRITICAL_PAIRS)
    for rule in rules:
        if rule.blocks and rule.members:
            pairs += RESOURCE_PAIRS if rule.is_resource else quality_pairs(len(rule.members))
    return 2 * (cases + min(pairs, cases * CASE_PAIRS))  # a case may also get one call to each side alone
