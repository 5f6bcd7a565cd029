"""Cost and latency under heavy tails."""

import random

import numpy as np

from benchmarks.gate.world import Run, drive
from evalsieve.stats.gate import Gate
from evalsieve.stats.model import PASSED, Observation, Rule, ScreenedCase

TAILS = {
    "mild": lambda rng: rng.lognormvariate(0, 0.25),
    "lognormal": lambda rng: rng.lognormvariate(0, 0.8),
    "pareto": lambda rng: rng.paretovariate(1.5),
}


def resource_run(
    rng: np.random.Generator, kind: str, tail: str, size: int, rise: float, stored: float = 1
) -> Run:
    """Head is `rise` times base, and the stored samples `stored` times. Five overlapping rules."""
    coins, scales = random.Random(int(rng.integers(2**62))), rng.lognormal(0, 0.5, size).tolist()

    def side(factor):
        def sample(case):
            value = scales[case] * factor * TAILS[tail](coins)
            return Observation({}, cost=value / 1000, latency_ms=value * 1000)

        return sample

    old, base, head = side(stored), side(1), side(rise)
    slices = [
        list(range(size)),
        *(rng.choice(size, (size + 1) // 2, replace=False).tolist() for _ in range(4)),
    ]
    gate = Gate(
        [ScreenedCase([old(case)], [head(case)], True) for case in range(size)],
        [Rule(kind, [(case, PASSED) for case in cases], len(cases), 0.5) for cases in slices],
    )
    calls, rounds = drive(gate, base, head)
    findings = gate.findings()
    return Run(any(finding.status == "fail" for finding in findings), size + calls, rounds, findings)
