"""Follows the cases of a slice that flipped. A few broken cases are far easier to see than their effect on a mean."""

import math

import numpy as np

from evalsieve.stats.arrays import Flags, Floats, Ints
from evalsieve.stats.constants import (
    CONFIRM_PAIRS,
    FLIP,
    GAIN,
    MOST_PAIRS,
    OUTRIGHT,
    SIGNIFICANT_Z,
    STALE_PAIRS,
)
from evalsieve.stats.scores import Scores


class Flips:
    """Each array has an entry for each member of the slice."""

    def __init__(self, scores: Scores, rows: Ints) -> None:
        self._scores, self._rows = scores, rows
        # The sum and the sum of squares of the drops in pairs that were drawn after a case seemed to improve.
        self._gains = self._gain_squares = 0.0
        self.assess()

    def assess(self) -> None:
        """Sorts the cases anew, after `Scores.assess`."""
        scores, rows = self._scores, self._rows
        pairs, drop = scores.pair_drop.count[rows], scores.drop[rows]
        repeated = (pairs >= CONFIRM_PAIRS) | ((pairs > 0) & ~scores.reachable[rows])
        self.broken: Flags = repeated & (drop > OUTRIGHT)
        self._drops: Floats = np.where(repeated, scores.pair_drop.mean[rows], drop)
        self.improved: Flags = self._drops < -GAIN
        self.lost = float(self._drops[self.broken].sum())
        self.gained = -float(self._drops[self.improved].sum())
        # While base's old and new samples disagree, head is held against the new ones, and without noise the old.
        old = scores.base[rows] if scores.noisy else scores.first_base.mean[rows]
        better = np.maximum(old, scores.later_base.mean[rows])
        base = np.where(scores.base_is_known[rows] | scores.stale[rows], scores.base[rows], better)
        self.fell: Flags = (base - scores.head.mean[rows] > FLIP) & (scores.head.count[rows] > 0)

    def record(self, drops: Floats) -> None:
        """Takes a line of drops for each member, in which NaN is no pair."""
        self._gains += float(np.nansum(drops[self.improved]))
        self._gain_squares += float(np.nansum(drops[self.improved] ** 2))

    @property
    def gains_are_real(self) -> bool:
        """Whether the cases that seemed to improve went on doing so, taken together."""
        return self._gains < -SIGNIFICANT_Z * math.sqrt(self._gain_squares)

    def to_follow(self, may_block: bool, slice_rose: bool) -> Flags:
        """Returns the flips that need another pair. Amid noise, gains are only worth it if the slice rose."""
        scores, rows = self._scores, self._rows
        drawn = scores.drawn[rows]
        maybe_stale = scores.is_old[rows] & scores.base_flipped[rows] & ~scores.base_is_known[rows]
        unsure = ~scores.confirmed[rows] | maybe_stale
        unsure &= drawn < STALE_PAIRS
        follow = self.fell & (unsure | (may_block & (drawn < CONFIRM_PAIRS)))
        if slice_rose or not (scores.noisy or (follow & scores.reachable[rows]).any()):
            follow |= unsure & (scores.drop[rows] < -FLIP)
        return follow

    def to_weigh(self) -> Ints:
        """Returns the pairs that the gains and the broken cases need, before one is set against the other."""
        scores, rows = self._scores, self._rows
        drawn = scores.drawn[rows]
        gains = self.improved & (drawn < (CONFIRM_PAIRS - 1 if self.gains_are_real else MOST_PAIRS))
        partly_broken = self.broken & scores.varies[rows] & (drawn < MOST_PAIRS)
        return (drawn // 2 + 1) * (gains | partly_broken)
