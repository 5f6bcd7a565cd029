"""A slice's means on base and head, and the variance of their difference."""

import math
from typing import NamedTuple

import numpy as np

from evalsieve.stats.arrays import Floats, Ints
from evalsieve.stats.constants import DRIFT_Z, RANGE_Z, STALE_PAIRS, UNSEEN_FLIPS
from evalsieve.stats.model import ROUNDING
from evalsieve.stats.scores import Moments, Scores


class Totals(NamedTuple):
    """Sums over the cases' means. `QualityEvidence` describes the fields."""

    measured: int
    base: float
    head: float
    variance: float
    unseen_variance: float
    squared_drops: float
    untied: int
    clear_losses: int


class SliceMeans:
    """Averages each case over the screen and the slice's sweeps, and then weighs every case the same.

    Pairs that were drawn because a case looked worse would bias the means, so they are left out.
    """

    def __init__(self, scores: Scores, rows: Ints) -> None:
        self._scores, self._rows = scores, rows
        self._base, self._drop = Moments(len(rows)), Moments(len(rows))

    def add_sweep(self, base: Floats, head: Floats) -> None:
        """Takes each member's scores, or NaN if it was not drawn."""
        self._base.add(base[:, None])
        self._drop.add((base - head)[:, None])

    def has_drifted(self) -> bool:
        """Whether base's scores in the sweeps differ from its stored ones by more than chance."""
        scores, rows = self._scores, self._rows
        both = scores.is_old[rows] & scores.screened[rows] & (self._base.count > 0)
        gaps = (scores.screen_base[rows] - self._base.mean)[both]
        error = math.sqrt(gaps @ gaps + self._base.variance[both].sum() / 2)
        return bool(abs(gaps.sum()) > DRIFT_Z * error + 1e-9)

    def totals(self) -> Totals:
        scores, rows, swept = self._scores, self._rows, self._drop
        stale, unswept = scores.stale[rows], swept.count == 0
        fresh_drop = scores.pair_drop.mean[rows]
        # A stale case loses its screen. Until a sweep comes, the mean of its other fresh pairs stands in.
        has_first = np.where(stale, unswept, scores.screened[rows])
        first_base = np.where(stale, scores.pair_base.mean[rows], scores.screen_base[rows]) * has_first
        first_drop = np.where(stale, fresh_drop, scores.screen_drop[rows]) * has_first
        count, total = swept.count + has_first, swept.total + first_drop
        divisor = np.maximum(count, 1)
        base, drop = (self._base.total + first_base) / divisor, total / divisor

        spread = np.maximum(swept.squares + first_drop**2 - total * drop, 0) / np.maximum(count - 1, 1)
        # One pair shows no spread, so it is held against the case's other pairs, or else against no change.
        others = fresh_drop * (scores.pairs[rows] > 1)
        variance = np.where(count == 1, (drop - others) ** 2, spread / divisor)
        counts = count[scores.movable[rows] & (count > 0)]
        unseen = UNSEEN_FLIPS * float(np.mean(counts**-2.0)) if len(counts) else 0.0
        return Totals(
            int((count > 0).sum()),
            float(base.sum()),
            float((base - drop).sum()),
            float(variance.sum()),
            unseen,
            float(drop @ drop),
            int((np.abs(drop) > ROUNDING).sum()),
            int(((count > STALE_PAIRS) & (drop > RANGE_Z * np.sqrt(variance) + ROUNDING)).sum()),
        )
