"""How well a judge's verdicts agree with people's labels."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise

from msgspec import Struct

_Z = 1.959964  # 95%


class Share(Struct, frozen=True):
    """A rate out of `of` labels, with its 95% Wilson interval."""

    rate: float
    low: float
    high: float
    of: int


class Scored(Struct, frozen=True):
    score: float
    meets: bool  # the label says that the criteria are met


def share(hits: Sequence[float]) -> Share | None:
    """Returns the mean of one value from 0 to 1 for each label, even for a label that was judged twice."""
    if not (n := len(hits)):
        return None
    rate, z2 = sum(hits) / n, _Z**2 / n
    centre, half = (rate + z2 / 2) / (1 + z2), math.sqrt(z2 * rate * (1 - rate) + z2**2 / 4) / (1 + z2)
    return Share(rate, centre - half if rate > 0 else 0.0, centre + half if rate < 1 else 1.0, n)


def kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Cohen's, for any number of classes. None where both sides only ever name the same one."""
    first, second = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    n, by_chance = len(pairs), sum(count * second[name] for name, count in first.items())
    agreed = sum(a == b for a, b in pairs)
    return None if by_chance == n * n else (n * agreed - by_chance) / (n * n - by_chance)


def best_cutoff(rows: Sequence[Scored], current: float | None) -> tuple[float, float] | None:
    """The `min_score` that agrees most, and that agreement. None unless both labels occur.

    A tie goes to `current`, and otherwise to the middle of the widest gap between scores.
    """
    if len({row.meets for row in rows}) < 2:
        return None
    gain: Counter[float] = Counter()  # from moving the cutoff past this score
    for row in rows:
        gain[row.score] += -1 if row.meets else 1
    agreed, candidates = sum(row.meets for row in rows), []
    for low, high in pairwise(sorted({*gain, 0.0, 1.0})):
        agreed += gain[low]
        if current is not None and low < current <= high:
            candidates.append((agreed, math.inf, current))
        else:
            candidates.append((agreed, high - low, _between(low, high)))
    agreed, _, cutoff = max(candidates)
    return cutoff, agreed / len(rows)


def _between(low: float, high: float) -> float:
    middles = (round((low + high) / 2, digits) for digits in range(1, 10))
    return next((middle for middle in middles if low < middle < high), high)
