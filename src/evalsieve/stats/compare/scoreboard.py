"""The candidates' samples, and the figures that they give.

All candidates take the same draws in the same order. Draw `d` is sample `d // cases` of case `d % cases`, and the
cases are numbered at random, so the first draws of any two candidates are a paired random sample of the suite.
"""

import math
from collections.abc import Iterable
from itertools import count, takewhile
from statistics import median
from typing import NamedTuple

import numpy as np

from evalsieve.stats.arrays import Floats, Ints
from evalsieve.stats.constants import RANGE_Z, UNSEEN_FLIPS
from evalsieve.stats.model import Observation, Rule, ScoreKey

SCORE = ScoreKey("metric")  # the one figure that candidates are ranked by
_PRIOR_REPEATS = 10  # until a suite has had about this many repeats, its spread counts as sampling noise


class Estimate(NamedTuple):
    mean: float
    error: float  # one standard error

    @property
    def high(self) -> float:
        """The upper end of its 95% range."""
        return self.mean + RANGE_Z * self.error


class Scoreboard:
    def __init__(self, cases: int, candidates: Iterable[int]) -> None:
        self.cases = cases
        self.seen: dict[int, dict[int, Observation]] = {candidate: {} for candidate in candidates}  # by draw
        self._scores: dict[int, list[float]] = {candidate: [] for candidate in self.seen}

    @property
    def candidates(self) -> list[int]:
        return list(self.seen)

    def remove(self, candidate: int) -> None:
        del self.seen[candidate], self._scores[candidate]

    def extend(self, candidate: int, draws: int) -> None:
        """Counts the first `draws` towards the figures, up to one that is missing.

        Samples that were picked for their case are only in `seen`, since they would bias a mean.
        """
        seen, scores = self.seen[candidate], self._scores[candidate]
        while len(scores) < draws and len(scores) in seen:
            scores.append(seen[len(scores)].scores[SCORE])

    def draws(self, candidate: int) -> int:
        return len(self._scores[candidate])

    def shared(self, one: int, other: int) -> int:
        return min(self.draws(one), self.draws(other))

    def crashed(self, candidate: int) -> set[int]:
        """The cases whose first sample ended in an error."""
        seen = self.seen[candidate]
        return {draw for draw in seen if draw < self.cases and seen[draw].latency_ms is None}

    def gap(self, leader: int, rival: int) -> Estimate:
        """How far the rival is behind, on the draws that both have taken."""
        shared = self.shared(leader, rival)
        return self._mean(self._first(leader, shared) - self._first(rival, shared))

    def pairs(self, case: int, one: int, other: int) -> list[int]:
        """The draws of a case that both have, counted or not."""
        first, second = self.seen[one], self.seen[other]
        return list(takewhile(lambda draw: draw in first and draw in second, count(case, self.cases)))

    def drop(self, rule: Rule, base: int, head: int) -> Estimate:
        """How far head is behind in a slice, on all the draws that both have."""
        before, now = self.seen[base], self.seen[head]
        drops = [
            (case, before[draw].scores[key] - now[draw].scores[key])
            for case, key in rule.members
            for draw in self.pairs(case, base, head)
            if key in before[draw].scores and key in now[draw].scores
        ]
        cases, values = zip(*drops or [(0, 0.0)], strict=True)
        return _case_mean(np.array(values), np.unique(cases, return_inverse=True)[1], share=1)

    def score(self, candidate: int) -> Estimate:
        """The mean over the whole suite. Where only some cases ran, it is corrected for how hard those were.

        That is a regression estimate, on the scores of the candidate with the most draws.
        """
        draws, anchor = self.draws(candidate), self._anchor
        own = self._first(candidate, draws)
        if draws >= min(self.cases, self.draws(anchor)):
            return self._mean(own)
        beside, whole = self._first(anchor, draws), self._mean(self._first(anchor, self.draws(anchor)))
        slope = min(max(float((own - own.mean()) @ beside) / (draws * float(beside.var()) + 1), 0), 1)
        rest = self._mean(own - slope * beside)
        mean = min(max(rest.mean + slope * whole.mean, 0), 1)
        return Estimate(mean, math.hypot(rest.error, slope * whole.error))

    def range(self, candidate: int) -> tuple[float, float]:
        """The score's 95% range."""
        mean, error = self.score(candidate)
        return max(mean - RANGE_Z * error, 0.0), min(mean + RANGE_Z * error, 1.0)

    def cost(self, candidate: int) -> float | None:
        return self._per_answer(candidate, "cost")

    def tokens(self, candidate: int) -> float | None:
        return self._per_answer(candidate, "tokens")

    def latency_ms(self, candidate: int) -> float | None:
        """The median."""
        times = [
            seen.latency_ms for seen in self._answered(candidate).values() if seen.latency_ms is not None
        ]
        return median(times) if times else None

    @property
    def _anchor(self) -> int:
        return max(self.candidates, key=self.draws)

    def _first(self, candidate: int, draws: int) -> Floats:
        return np.array(self._scores[candidate][:draws])

    def _answered(self, candidate: int) -> dict[int, Observation]:
        """The counted draws that did not crash."""
        seen = self.seen[candidate]
        return {
            draw: seen[draw] for draw in range(self.draws(candidate)) if seen[draw].latency_ms is not None
        }

    def _per_answer(self, candidate: int, field: str) -> float | None:
        """The mean, scaled like the score for the cases that ran. None if any is unknown."""
        own, anchors = self._amounts(candidate, field), self._amounts(self._anchor, field)
        if not own:
            return None
        beside = [anchors[draw] for draw in own if draw in anchors]
        scale = np.mean(list(anchors.values())) / np.mean(beside) if sum(beside) else 1.0
        return float(np.mean(list(own.values())) * (scale if self.draws(candidate) < self.cases else 1))

    def _amounts(self, candidate: int, field: str) -> dict[int, float]:
        amounts = {draw: getattr(seen, field) for draw, seen in self._answered(candidate).items()}
        return {} if None in amounts.values() else amounts

    def _mean(self, values: Floats) -> Estimate:
        draws = len(values)
        mean, error = _case_mean(values, np.arange(draws) % self.cases, share=min(draws / self.cases, 1))
        return Estimate(mean, math.sqrt(error**2 + UNSEEN_FLIPS / draws**2))


def _case_mean(values: Floats, case: Ints, share: float) -> Estimate:
    """Every case weighs the same. The error is from the model's noise, and from running only a `share` of them."""
    counts = np.bincount(case)
    means, size = np.bincount(case, values) / counts, len(counts)
    spread = float(values.var()) * len(values) / max(len(values) - 1, 1)
    within = float(((values - means[case]) ** 2).sum())
    noise = (within + _PRIOR_REPEATS * spread) / (len(values) - size + _PRIOR_REPEATS)
    variance = ((1 - share) * spread + share * noise * float((1 / counts).mean())) / size
    return Estimate(float(means.mean()), math.sqrt(variance))
