"""Fields of candidates whose true scores are known, and the product's race and gate run against them."""

import random
from dataclasses import dataclass, field

import numpy as np

from benchmarks.gate.referee import from_tenths, table
from benchmarks.gate.world import MAX_DROP, Rng, drive
from evalsieve.stats.compare.scoreboard import SCORE, Scoreboard
from evalsieve.stats.compare.selection import Check, Selection
from evalsieve.stats.gate import Gate
from evalsieve.stats.model import PASSED, Observation, Rule, ScreenedCase

LOPSIDED = 1  # in the fields that have such a candidate
# Whom it loses a slice to: the current one, which is level with it or behind it overall, or a third, level candidate.
RIVALS = ("level", "behind", "third")


@dataclass
class Field:
    """A candidate has a row of equally likely scores for each case. The first is the current configuration."""

    candidates: list[np.ndarray]
    costs: list[float | None]
    tags: list[np.ndarray] = field(default_factory=list)

    @property
    def truth(self) -> np.ndarray:
        return np.array([candidate.mean() for candidate in self.candidates])


def setups(profile: str) -> list[np.ndarray]:
    if profile == "graded":
        scores = (table("wildbench_scores.csv") - 1) / 9  # a model's two judges stand in for repeated samples
        return [scores[at : at + 2].T for at in range(0, len(scores), 2)]
    return [from_tenths(row) for row in table("livecodebench_execution.csv")]


def random_field(
    rng: Rng, pool: list[np.ndarray], size: int, cases: int, prices: str, tags: int = 0
) -> Field:
    """`prices` are unknown, random, or rise with the true score."""
    rows = rng.choice(len(pool[0]), cases, replace=False)
    candidates = [pool[at][rows] for at in rng.choice(len(pool), size, replace=False)]
    costs = {
        "unknown": [None] * size,
        "random": rng.lognormal(0, 1, size).tolist(),
        "rising": [float(np.exp(8 * each.mean())) for each in candidates],
    }[prices]
    return Field(candidates, costs, np.array_split(rng.permutation(cases), tags) if tags else [])


def near_ties(rng: Rng, pool: list[np.ndarray], size: int, cases: int, prices: str) -> Field:
    """Setups that are next to each other in the ranking."""
    ranked, start = sorted(pool, key=np.mean), rng.integers(len(pool) - size + 1)
    return random_field(rng, ranked[start : start + size], size, cases, prices)


def lopsided_field(
    rng: Rng, pool: list[np.ndarray], cases: int, rival: str, slices: int = 10, loss: float = 0.4
) -> Field:
    """The cheapest candidate drops by `loss` in one slice, and wins that back across the others."""
    good = [each for each in pool if 0.6 < each.mean() < 0.85]
    strong = good[rng.integers(len(good))][rng.choice(len(pool[0]), cases, replace=False)]
    tags, means, lopsided = np.array_split(rng.permutation(cases), slices), strong.mean(1), strong.copy()
    passing = tags[0][np.argsort(-means[tags[0]], kind="stable")]
    lost = passing[: np.searchsorted(np.cumsum(means[passing]), loss * len(passing)) + 1]
    others = rng.permutation(np.concatenate(tags[1:]))
    won = others[: np.searchsorted(np.cumsum(1 - means[others]), means[lost].sum()) + 1]
    if loss:
        lopsided[lost], lopsided[won] = 0, 1
    if rival == "third":
        return Field([strong * (rng.random((cases, 1)) < 0.5), lopsided, strong], [2.0, 1.0, 3.0], tags)
    if rival == "behind":
        strong[others[-len(others) // 5 :]] = 0
    return Field([strong, lopsided], [2.0, 1.0], tags)


class Run:
    """One `compare` on an empty store. It counts every call, the gate's too."""

    def __init__(self, rng: Rng, world: Field) -> None:
        self._world, self._coins = world, random.Random(int(rng.integers(2**62)))
        self.calls = self.gate_calls = 0
        cases = len(world.candidates[0])
        whole, *slices = (
            Rule("drop", [(case, PASSED) for case in rows.tolist()], len(rows), MAX_DROP)
            for rows in (np.arange(cases), *world.tags)
        )
        self.board = board = Scoreboard(cases, range(len(world.candidates)))
        self.selection = Selection(board, MAX_DROP, [whole, *slices], slices)
        for step in self.selection.steps():
            if isinstance(step, Check):
                before = self.calls
                self._check(step)
                self.gate_calls += self.calls - before
                continue
            for candidate, draws in step.wanted.items():
                for draw in draws:
                    self._stored(candidate, draw)

    def _sample(self, candidate: int, case: int) -> Observation:
        self.calls += 1
        scores = self._world.candidates[candidate]
        score = scores.item(case, int(self._coins.random() * scores.shape[1]))
        return Observation({SCORE: score, PASSED: score}, self._world.costs[candidate], latency_ms=1)

    def _stored(self, candidate: int, draw: int) -> Observation:
        seen = self.board.seen[candidate]
        if draw not in seen:
            seen[draw] = self._sample(candidate, draw % self.board.cases)
        return seen[draw]

    def _check(self, check: Check) -> None:
        base, head, cases = check.base, check.head, check.cases
        screen = [ScreenedCase([self._stored(base, case)], [self._stored(head, case)]) for case in cases]
        indices = {case: at for at, case in enumerate(cases)}
        gate = Gate(screen, [rule.restricted_to(indices) for rule in check.rules])
        drive(gate, lambda at: self._sample(base, cases[at]), lambda at: self._sample(head, cases[at]))
        statuses = {finding.status for finding in gate.findings()}
        worst = "fail" if "fail" in statuses else "pass" if statuses == {"pass"} else "too_close"
        self.selection.verdicts[base, head] = worst
