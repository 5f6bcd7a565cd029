"""The real gate, run on simulated samples of the measured cases. It makes no call."""

import math
import random
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from evalsieve.commands.calibrate.rates import Rates
from evalsieve.sampling.pairs import STORED_SAMPLES
from evalsieve.stats.arrays import Floats, Ints
from evalsieve.stats.gate import Gate
from evalsieve.stats.model import PASSED, Draw, Observation, Rule, ScreenedCase

_POWER = 0.8
_TRIALS = 40
_FEWEST_TRIALS = 5
_OVERHEAD = 1000  # one run of the gate takes as long as this many further cases do
_WORK = 150_000  # cases to simulate for one figure, over all its trials; about a second


class GateSimulation:
    """Simulates checks of one suite. It is seeded and has no time limit, so the same samples give the same figures."""

    def __init__(self, rates: Rates, outcomes: Sequence[Sequence[Observation]], work: float) -> None:
        """`outcomes` are each case's measured samples. `work` is this suite's share of the effort."""
        self._rates, self._work = rates, work * _WORK
        self._history = [seen[:STORED_SAMPLES] for seen in outcomes]
        # A simulated sample passes or fails by its rate, and takes its scores, cost and time from a real one.
        self._failed_and_passed = [
            [
                [replace(outcome, scores={**outcome.scores, PASSED: passed}) for outcome in seen]
                for passed in (False, True)
            ]
            for seen in self._history
        ]
        self._rng, self._coins = np.random.default_rng(0), random.Random(0)

    def samples_per_case(self, rules: Sequence[Rule]) -> Floats:
        """The mean number that a harmless change draws of each case, given the stored base."""
        everyone = np.arange(len(self._history))
        trials = self._trials(len(everyone) + _OVERHEAD + 2 * sum(len(rule.members) for rule in rules), 1)
        drawn = np.zeros(len(everyone))
        for _ in range(trials):
            rates = self._rates.draw(self._rng, everyone)
            drawn += self._run_gate(everyone, rules, rates, rates)[1]
        return drawn / trials

    def detectable_drop(self, members: Ints, max_drop: float, resolution: float, slices: int) -> float | None:
        """The smallest drop, from cases that break outright, that blocks 4 times in 5."""
        size = len(members)
        rules = [Rule("drop", [(at, PASSED) for at in range(size)], size, max_drop, resolution=resolution)]
        trials = self._trials(size + _OVERHEAD, slices) if self._rates.noisy else 1
        drops = sorted(self._smallest_drop(members, rules) for _ in range(trials))
        drop = drops[min(math.ceil(_POWER * (trials + 1)), trials) - 1]  # few trials err on the high side
        return None if drop == math.inf else round(drop, 4)

    def _smallest_drop(self, members: Ints, rules: Sequence[Rule]) -> float:
        """In one trial: breaks more and more of the cases that mostly pass, and then the rest, until it blocks."""
        base = self._rates.draw(self._rng, members)
        order = np.lexsort((self._rng.random(len(base)), base < 0.5))
        drops = base[order].cumsum() / len(base)
        first = int(np.searchsorted(drops, (rules[0].limit or 0) + 1e-9))
        last = int(np.searchsorted(drops, drops[-1]))
        extra = 0
        while first <= last:
            broken = min(first + extra, last)
            head = base.copy()
            head[order[: broken + 1]] = 0
            if self._run_gate(members, rules, base, head)[0].findings()[0].status == "fail":
                return float(drops[broken])
            if broken == last:
                break
            extra += max(1, extra // 2, len(base) // 200)
        return math.inf

    def _run_gate(
        self, members: Ints, rules: Sequence[Rule], base: Floats, head: Floats
    ) -> tuple[Gate, Floats]:
        """The finished gate, and the samples that it drew of each case."""
        on_base, on_head = self._sampler(members, base), self._sampler(members, head)
        cases = [
            ScreenedCase(self._history[case], [on_head(at)], True) for at, case in enumerate(members.tolist())
        ]
        gate, drawn = Gate(cases, rules), np.ones(len(members))
        while asks := gate.next_round():
            draws = [
                Draw(
                    None if a.sides == "head" else on_base(a.case),
                    None if a.sides == "base" else on_head(a.case),
                )
                for a in asks
            ]
            gate.record(list(zip(asks, draws, strict=True)))
            np.add.at(drawn, [ask.case for ask in asks], [1 + (ask.sides == "pair") for ask in asks])
        return gate, drawn

    def _sampler(self, members: Ints, rates: Floats) -> Callable[[int], Observation]:
        cases, chances, coins = members.tolist(), rates.tolist(), self._coins
        return lambda at: coins.choice(self._failed_and_passed[cases[at]][coins.random() < chances[at]])

    def _trials(self, effort: int, slices: int) -> int:
        return max(_FEWEST_TRIALS, min(_TRIALS, int(self._work / slices / effort)))
