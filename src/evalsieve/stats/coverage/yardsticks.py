"""What makes a sample good: scoring as the whole prompt's samples do, or saying what they say."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import NamedTuple, Self

LEAST_DROP = 0.05
_NOISE_WIDTHS = 2
_STEADY = 0.7  # if this share of answers repeat exactly, any difference is worth a look
_USUAL = 0.85  # otherwise, this share of the differences between a case's own answers counts as noise


class Standard(NamedTuple):
    """Set before any variant's sample is graded, so that it favours neither side of a pair."""

    must_pass: bool
    floors: Mapping[str, float]  # by graded metric

    @classmethod
    def of(cls, passes: Sequence[bool], scores: Mapping[str, Sequence[float]]) -> Self:
        """A case that fails can still notice by a score, if that has room to fall."""
        floors = {}
        for metric, values in scores.items():
            noise = _NOISE_WIDTHS * stdev(values) if len(values) > 1 else 0.0
            mean = fmean(values)
            if mean >= LEAST_DROP:
                floors[metric] = max(mean - max(noise, LEAST_DROP), mean / 2)
        return cls(any(passes) or not floors, floors)

    def is_met(self, passed: bool, scores: Mapping[str, float]) -> bool:
        holds = all(scores.get(metric, floor) >= floor for metric, floor in self.floors.items())
        return holds and (passed or not self.must_pass)


def usual_difference(distances: Sequence[float]) -> float:
    """How far an answer may lie from another to the same request, given such distances."""
    if not distances or distances.count(0) >= _STEADY * len(distances):
        return 0.0
    return sorted(distances)[int(_USUAL * len(distances))]
