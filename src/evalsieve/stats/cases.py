"""What happened to each case."""

from typing import Literal

import numpy as np

from evalsieve.stats.belief import Beliefs, story_weights
from evalsieve.stats.model import CaseFinding
from evalsieve.stats.prior import CHANGE, Flags, Ints
from evalsieve.stats.tally import Tally

BROKEN = (CHANGE < -0.25).astype(float)
SURE = 0.97  # sampling a broken case stops here
_LIKELY = np.array([[0.93], [0.8], [0.94]])  # enough to call it broken, mended, or stale on base
_MENDED = (CHANGE > 0.25).astype(float)
_STATUSES: tuple[Literal["regressed", "drifted", "fixed", "flaky", "same"], ...] = (
    "regressed", "drifted", "fixed", "flaky", "same",
)  # fmt: skip
_FINDINGS = tuple(CaseFinding(status, stale) for status in _STATUSES for stale in (False, True))


def case_findings(
    tally: Tally, movable: Flags, suite: Ints, paired: Flags, blamed: Flags
) -> list[CaseFinding]:
    """In a suite that has shown no noise the counts speak for themselves; elsewhere a claim must be likely.

    `paired` cases had a fresh pair. `blamed` ones make up a failing watch on their own.
    """
    beliefs, counted = Beliefs(tally.counts), tally.measured & movable
    suites, suite = np.unique(suite, return_inverse=True)
    sums = beliefs.sums(np.flatnonzero(counted), suite[counted], len(suites))
    stories = story_weights(sums)
    moved = counted & ((tally.head != tally.base) | tally.contradicted)
    likely = np.zeros((3, len(suite)), dtype=bool)
    for position in np.unique(suite[moved]).tolist():
        rows = np.flatnonzero((suite == position) & moved)
        grid, stale = beliefs.grid(stories[position])
        chances = np.stack([grid @ BROKEN, grid @ _MENDED, stale])[:, beliefs.kind[rows]]
        likely[:, rows] = chances > _LIKELY
    quiet = np.bincount(suite, tally.noisy & movable, minlength=len(suites))[suite] == 0
    broken, mended, stale_base = (likely | quiet) & moved
    stale_base &= tally.contradicted
    conditions = [
        (broken & (paired | quiet) | blamed) & (tally.head < tally.base),
        stale_base & (tally.base < 0.5) & ~(mended & (tally.head > tally.base)),
        mended & (tally.head > tally.base),
        tally.noisy | (moved & ~stale_base),
    ]
    status = np.select(conditions, range(len(conditions)), len(conditions))
    return [_FINDINGS[code] for code in (2 * status + stale_base).tolist()]
