"""The usual alternative to the gate: a fixed number of samples, and a significance test."""

import math

import numpy as np

from benchmarks.gate.world import MAX_DROP, Rng, Run, World
from evalsieve.stats.model import Finding

SAMPLES = 3
_Z = 2.33  # one-sided, at 1%


def three_samples(rng: Rng, world: World) -> Run:
    """Holds three samples of head against three stored ones of base, with a paired z-test on the whole suite."""
    cases = np.arange(len(world.head))
    base, head = (
        side[cases, rng.integers(side.shape[1], size=(SAMPLES, len(cases)))]
        for side in (world.stored, world.head)
    )
    changes = head - base
    change, error = changes.mean(), math.sqrt(SAMPLES * changes.var(0, ddof=1).sum() + 1) / changes.size
    blocked = -change > max(MAX_DROP, _Z * error)
    status = "fail" if blocked else "pass"
    finding = Finding(status, base.mean(), head.mean(), change, change - 2 * error, change + 2 * error)
    return Run(blocked, SAMPLES * len(cases), 0, [finding])
