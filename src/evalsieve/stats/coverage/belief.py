"""The probability of each explanation of one case's samples: it needs one line, several together, or none."""

from collections.abc import Mapping, Sequence

import numpy as np

from evalsieve.stats.arrays import Floats
from evalsieve.stats.coverage.model import WHOLE, Lines

# A case that needs a line: its rate of good samples with the line and without it, and the prior of those rates.
_WITH, _WITHOUT, _NEEDS_PRIOR = np.array(
    [
        (0.995, 0.005, 0.42),
        (0.85, 0.02, 0.02),
        (0.6, 0.02, 0.02),
        (0.8, 0.22, 0.025),
        (0.98, 0.35, 0.015),
    ]
).T
# A case that needs none: its rate, and the prior.
_RATES, _NONE_PRIOR = np.array(
    [(0.995, 0.33), (0.85, 0.025), (0.68, 0.025), (0.5, 0.025), (0.25, 0.015), (0.005, 0.05)]
).T
_GROUP_PRIOR = 0.03
_SECOND_NEED = 0.3  # how likely it is, next to a first
_NARROWED = 0.85
_STEADY = 0.995
_HINTED = 0.7  # the share of the prior that goes to the hinted lines, at most


class Belief:
    def __init__(
        self, size: int, hints: Mapping[int, float], seen: Sequence[tuple[Lines, bool]], needs_another: bool
    ) -> None:
        """`needs_another` says that the case is known to need a line, which `seen` always keeps."""
        goods, bads = np.zeros((2, size, 1))  # among the samples without each line
        for removed, is_good in seen:
            (goods if is_good else bads)[list(removed)] += 1
        good = sum(is_good for _, is_good in seen)
        bad = len(seen) - good
        needs = _prior(size, hints)[:, None] * _NEEDS_PRIOR * (_SECOND_NEED if needs_another else 1)
        needs *= _likelihood(_WITH, good - goods, bad - bads) * _likelihood(_WITHOUT, goods, bads)
        none = _NONE_PRIOR * _likelihood(_RATES, good, bad)
        # Only the smallest set that was bad stands for the explanation that several lines matter together.
        self.suspects = min((removed for removed, is_good in seen if not is_good), key=len, default=WHOLE)
        group = 0.0
        if len(self.suspects) > 1:
            fitting = sum(is_good != (self.suspects <= removed) for removed, is_good in seen)
            group = _GROUP_PRIOR * (len(self.suspects) / size) ** 2
            group *= _STEADY**fitting * (1 - _STEADY) ** (len(seen) - fitting)
        total = needs.sum() + none.sum() + group
        self._needs, self._none, self.group = needs / total, none / total, float(group / total)
        self.lines: Floats = self._needs.sum(axis=1)  # the probability that it needs each
        self.steady = float(self._needs[:, 0].sum() + self._none[0] + self.group)  # that it has no noise

    def rates(self, line: int) -> tuple[float, float]:
        """The expected rates with the line and without it, if the case needs it."""
        weights = self._needs[line] / self.lines[line]
        return float(weights @ _WITH), float(weights @ _WITHOUT)

    def most_telling(self, lines: Sequence[int]) -> list[int]:
        """Which of these lines to remove so that a sample says most. It may be none."""
        suspects = [line for line in lines if line in self.suspects]
        if self.lines[suspects].sum() > _NARROWED * self.lines[list(lines)].sum():
            lines = suspects  # removing others as well could hide the effect
        ranked = sorted(lines, key=lambda line: -self.lines[line])
        removed = np.vstack([np.zeros(len(_WITH)), self._needs[ranked].cumsum(axis=0)])
        kept = self._needs.sum(axis=0) - removed
        holds_group = np.cumsum([0, *(line in self.suspects for line in ranked)]) == len(self.suspects)
        good = removed @ _WITHOUT + kept @ _WITH + self._none @ _RATES
        good += self.group * np.where(holds_group, 1 - _STEADY, _STEADY)
        information = _entropy(good) - removed @ _entropy(_WITHOUT) - kept @ _entropy(_WITH)
        return ranked[: int(information.argmax())]


def _prior(size: int, hints: Mapping[int, float]) -> Floats:
    weights = np.zeros(size)
    weights[list(hints)] = list(hints.values())
    trust = _HINTED * weights.max()
    prior: Floats = (1 - trust) / size + trust * weights / (weights.sum() or 1)
    return prior


def _likelihood(rates: Floats, good: Floats | int, bad: Floats | int) -> Floats:
    return rates**good * (1 - rates) ** bad


def _entropy(rates: Floats) -> Floats:
    return -rates * np.log(rates) - (1 - rates) * np.log(1 - rates)
