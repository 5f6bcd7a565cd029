"""Whether graded scores fell between two fixed sets of samples of the same cases. It informs, and never blocks."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

_RISK = 0.01  # of a false alarm
_STEADY_SAMPLES = 3
_ROUNDING = 1e-9


class CaseScores(NamedTuple):
    """One case's scores, before and after. Neither list is empty."""

    before: Sequence[float]
    after: Sequence[float]

    @property
    def change(self) -> float:
        return fmean(self.after) - fmean(self.before)

    @property
    def is_steady(self) -> bool:
        """Several samples each time, and they all agree."""
        return all(len(side) >= _STEADY_SAMPLES and min(side) == max(side) for side in self)


def scores_fell_beyond_noise(cases: Sequence[CaseScores], steady: bool = False) -> bool:
    """A sign-flip test on the samples in pairs, whose p-value is bounded from above by Hoeffding's inequality.

    In a `steady` suite there is no noise to allow for, so any fall counts.
    """
    if sum(case.change for case in cases) > -_ROUNDING:
        return False
    falls = [before - after for case in cases for before, after in zip(*case, strict=False)]
    return steady or sum(falls) > math.sqrt(-2 * math.log(_RISK)) * math.hypot(*falls)
