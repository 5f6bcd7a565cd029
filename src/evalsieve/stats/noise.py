"""Whether scores fell between two fixed sets of samples of the same cases. It informs, and never blocks."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

_RISK = 0.01  # of a false alarm
_STEADY_SAMPLES = 3
_TILTS = [0.005 * 1.3**step for step in range(32)]  # at which the Chernoff bound is tried


class CaseScores(NamedTuple):
    """One case's scores, before and after. Neither is empty. A pass is 1 and a failure 0."""

    before: Sequence[float]
    after: Sequence[float]

    @property
    def change(self) -> float:
        return fmean(self.after) - fmean(self.before)

    @property
    def is_steady(self) -> bool:
        """Several samples each time, and they all agree."""
        return all(len(side) >= _STEADY_SAMPLES and min(side) == max(side) for side in self)


def fell_beyond_noise(cases: Sequence[CaseScores], steady: bool = False) -> bool:
    """A permutation test within each case, whose p-value is bounded from above by Chernoff's inequality.

    In a `steady` suite there is no noise to allow for, so any fall counts.
    """
    if sum(case.change for case in cases) > -1e-9:
        return False
    if steady:
        return True
    kinds = Counter(CaseScores(tuple(sorted(case.before)), tuple(sorted(case.after))) for case in cases)
    widest = max(max(*case.before, *case.after) - min(*case.before, *case.after) for case in kinds)
    best = 0.0
    for tilt in _TILTS:
        bound = sum(count * _log_moment(case, tilt / widest) for case, count in kinds.items())
        if bound > best:  # it is convex in the tilt, so its minimum is behind us
            break
        best = bound
    return best < math.log(_RISK)


def _log_moment(case: CaseScores, tilt: float) -> float:
    """log E[exp(tilt × (the later samples' sum − that sum if the case's samples were dealt anew))]."""
    scores, later = (*case.before, *case.after), len(case.after)
    lowest = min(scores)
    sums = [1.0] + [0.0] * later  # over all ways to pick 0, 1, 2… of the scores, of their weights' product
    for score in scores:
        weight = math.exp(-tilt * (score - lowest))
        for picked in range(later, 0, -1):
            sums[picked] += sums[picked - 1] * weight
    mean = max(sums[later], 1e-250) / math.comb(len(scores), later)
    return math.log(mean) + tilt * sum(score - lowest for score in case.after)
