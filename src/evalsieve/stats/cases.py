"""What happened to each case."""

from typing import Literal

import numpy as np

from evalsieve.stats.counts import Counts
from evalsieve.stats.model import CaseFinding
from evalsieve.stats.posterior import Posterior, component_weights
from evalsieve.stats.prior import CHANGE, Flags, Ints

BROKEN = (CHANGE < -0.25).astype(float)
SURE = 0.97  # sampling a broken case stops here
_LIKELY = np.array([[0.93], [0.8], [0.94]])  # enough to call it broken, fixed, or stale on base
_FIXED = (CHANGE > 0.25).astype(float)
_STATUSES: tuple[Literal["regressed", "drifted", "fixed", "flaky", "same"], ...] = (
    "regressed", "drifted", "fixed", "flaky", "same",
)  # fmt: skip
_FINDINGS = tuple(CaseFinding(status, stale) for status in _STATUSES for stale in (False, True))


def case_findings(
    counts: Counts, movable: Flags, suite: Ints, paired: Flags, blamed: Flags
) -> list[CaseFinding]:
    """In a suite that has shown no noise the counts speak for themselves; elsewhere a claim must be likely.

    `paired` cases had a fresh pair. `blamed` ones make up a failing rule on their own.
    """
    posterior, counted = Posterior(counts.table), counts.measured & movable
    suites, suite = np.unique(suite, return_inverse=True)
    sums = posterior.sums(np.flatnonzero(counted), suite[counted], len(suites))
    components = component_weights(sums)
    moved = counted & ((counts.head != counts.base) | counts.contradicted)
    likely = np.zeros((3, len(suite)), dtype=bool)
    for position in np.unique(suite[moved]).tolist():
        rows = np.flatnonzero((suite == position) & moved)
        grid, stale = posterior.grid(components[position])
        chances = np.stack([grid @ BROKEN, grid @ _FIXED, stale])[:, posterior.kind[rows]]
        likely[:, rows] = chances > _LIKELY
    quiet = np.bincount(suite, counts.noisy & movable, minlength=len(suites))[suite] == 0
    broken, fixed, stale_base = (likely | quiet) & moved
    stale_base &= counts.contradicted
    conditions = [
        (broken & (paired | quiet) | blamed) & (counts.head < counts.base),
        stale_base & (counts.base < 0.5) & ~(fixed & (counts.head > counts.base)),
        fixed & (counts.head > counts.base),
        counts.noisy | (moved & ~stale_base),
    ]
    status = np.select(conditions, range(len(conditions)), len(conditions))
    return [_FINDINGS[code] for code in (2 * status + stale_base).tolist()]
