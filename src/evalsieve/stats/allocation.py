"""How many pairs to draw of each case of one rule in one round."""

import numpy as np

from evalsieve.stats.prior import BASE, CHANGE, HEAD, Floats, Ints

_HOPELESS = 0.004  # log-wealth from one pair
_DARING = 6  # pairs in a first round when the drop looks certain
_PAIR_NOISE = BASE * (1 - BASE) + HEAD * (1 - HEAD)


def to_confirm(growth: Floats, missing: float, chance: float, spent: int, room: int) -> Ints:
    """The best bets: a few while the drop is only suspected, and enough to finish once it is likely."""
    if not len(growth) or growth.max() < _HOPELESS:
        return np.zeros(len(growth), dtype=np.int64)
    good = growth >= 0.4 * growth.max()
    enough = max(1.2 * missing / growth[good].mean() + 1, spent / 4)
    daring = max(_DARING * chance + 2, spent * (0.5 + chance))
    most_each = 1 if spent == 0 else 3 + int(12 * chance) + spent // 4
    return _spread(growth * good, min(int(min(enough, daring)), room), most_each)


def to_size(grid: Floats, kinds: Ints, spent: int, room: int) -> Ints:
    """The cases whose change is least certain, apparent gains among them."""
    if not len(kinds):
        return np.zeros(0, dtype=np.int64)
    variance = np.maximum(grid @ CHANGE**2 - (grid @ CHANGE) ** 2, 1e-9)
    gain = (variance**2 / (variance + grid @ _PAIR_NOISE))[kinds]  # variance that one pair removes
    good = gain >= 0.05 * gain.max()
    return _spread(gain * good, min(max(12, len(kinds) // 3, spent // 2), room), 4 + spent // 8)


def _spread(merit: Floats, pairs: int, most_each: int) -> Ints:
    """Deals pairs to the cases with any merit, best first."""
    chosen = np.argsort(-merit.round(9), kind="stable")[: min(pairs, int(np.count_nonzero(merit.round(9))))]
    picks = np.zeros(len(merit), dtype=np.int64)
    if len(chosen):
        each, extra = divmod(pairs, len(chosen))
        picks[chosen] = np.minimum(each + (np.arange(len(chosen)) < extra), most_each)
    return picks
