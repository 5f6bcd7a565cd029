"""Whether pass rates fell between two fixed sets of samples of the same cases. It informs, and never blocks."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

_RISK = 0.01  # of a false alarm
_STEADY_SAMPLES = 3
_TILTS = [0.005 * 1.3**step for step in range(32)]  # at which the Chernoff bound is tried


class PassCounts(NamedTuple):
    """One case, before and after."""

    passed_before: int
    samples_before: int
    passed_after: int
    samples_after: int

    @property
    def change(self) -> float:
        return self.passed_after / self.samples_after - self.passed_before / self.samples_before

    @property
    def is_steady(self) -> bool:
        """Several samples each time, and they all agree."""
        sides = ((self.passed_before, self.samples_before), (self.passed_after, self.samples_after))
        return all(samples >= _STEADY_SAMPLES and passed in (0, samples) for passed, samples in sides)


def fell_beyond_noise(cases: Iterable[PassCounts], steady: bool = False) -> bool:
    """A permutation test within each case, whose p-value is bounded from above by Chernoff's inequality.

    In a `steady` suite there is no noise to allow for, so any fall counts.
    """
    kinds = Counter(cases)
    if steady:
        return sum(case.change * count for case, count in kinds.items()) < -1e-9
    shuffled = [(_reshuffled(case), count) for case, count in kinds.items()]
    return any(
        sum(
            count * math.log(sum(p * math.exp(min(-tilt * gain, 700)) for gain, p in ways))
            for ways, count in shuffled
        )
        < math.log(_RISK)
        for tilt in _TILTS
    )


def _reshuffled(case: PassCounts) -> list[tuple[int, float]]:
    """If the case's samples were dealt anew: how many more of the later ones might pass, with each chance."""
    samples, passed = case.samples_before + case.samples_after, case.passed_before + case.passed_after
    deals = math.comb(samples, case.samples_after)
    return [
        (
            later - case.passed_after,
            math.comb(passed, later) * math.comb(samples - passed, case.samples_after - later) / deals,
        )
        for later in range(max(0, passed - case.samples_before), min(passed, case.samples_after) + 1)
    ]
