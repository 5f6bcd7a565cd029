"""From a few samples of each case to its probable pass rate, and to the floors that those rates support."""

import math

import numpy as np

from evalsieve.stats.arrays import Floats, Ints

_GRID = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1])
_PSEUDO_CASES = 0.2  # imagined cases at each rate, so that a small suite rules none out
_SETTLED = 0.02

SAMPLE_COUNTS = (1, 3, 5, 7, 9, 11, 13, 15)


class Rates:
    """The posterior of each case's pass rate, by empirical Bayes.

    The prior is fitted to the suite, since six passes out of six mean less in a flaky suite than in a steady one.
    """

    def __init__(self, passes: Ints, samples: int) -> None:
        self.passes = passes
        self.noisy = bool(((passes > 0) & (passes < samples)).any())
        seen = np.arange(samples + 1)[:, None]
        likelihood = _GRID**seen * (1 - _GRID) ** (samples - seen)
        prior = np.ones(len(_GRID)) if self.noisy else np.isin(_GRID, (0, 1)) + 1e-300
        cases = np.bincount(passes, minlength=samples + 1)
        for _ in range(50 if self.noisy else 1):
            weights = likelihood * prior
            self._weights = weights / np.maximum(weights.sum(1, keepdims=True), 1e-320)
            prior = cases @ self._weights + _PSEUDO_CASES

    def draw(self, rng: np.random.Generator, members: Ints) -> Floats:
        """One plausible set of true rates."""
        below = self._weights.cumsum(1)[self.passes[members], :-1]
        return np.asarray(_GRID[(rng.random((len(members), 1)) > below).sum(1)])

    def floor(self, members: Ints, votes: int, risk: float) -> float:
        """The share of cases that win a majority of `votes` new samples, in all but `risk` of runs."""
        wins = sum(
            math.comb(votes, k) * _GRID**k * (1 - _GRID) ** (votes - k)
            for k in range(votes // 2 + 1, votes + 1)
        )
        kinds, cases = np.unique(self.passes[members], return_counts=True)
        chances, size = (self._weights @ wins)[kinds, None], len(members)
        # The exact distribution of the number of winners, from its characteristic function.
        turns = np.exp(-2j * np.pi * np.arange(size + 1) / (size + 1))
        spread = np.fft.ifft(((1 - chances + chances * turns) ** cases[:, None]).prod(0)).real
        return int(np.argmax(spread.cumsum() > risk)) / size


def settling_point(floors: dict[int, float]) -> int | None:
    """The fewest samples at which four more move the floor by at most two points."""
    for votes in SAMPLE_COUNTS[:-2]:
        if all(abs(floors[votes + more] - floors[votes]) <= _SETTLED + 1e-9 for more in (2, 4)):
            return votes
    return None


def threshold(floor: float) -> float | None:
    """Rounds a floor down to two decimals. None if that leaves 0."""
    return math.floor(floor * 100 + 1e-9) / 100 or None
