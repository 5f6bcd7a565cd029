"""Looks for stored failures that base now passes. Those would hide a drop, since head only has to match them."""

import math

import numpy as np

from evalsieve.stats.arrays import Flags, Floats, Ints
from evalsieve.stats.constants import CONFIRM_PAIRS, FLIP, OUTRIGHT
from evalsieve.stats.scores import Scores


class Probes:
    """A probe is one fresh sample of base, on a case that failed both as stored and on head."""

    def __init__(self, scores: Scores, rows: Ints) -> None:
        self._scores, self._rows = scores, rows
        failing = (scores.first_base.mean[rows] <= FLIP) & (scores.head.mean[rows] < 1 - OUTRIGHT)
        self._failing: Flags = failing & scores.is_old[rows] & scores.screened[rows]
        self._probed: Flags = np.zeros(len(rows), dtype=bool)

    def next(self, allowed: float, lots: Floats) -> Flags:
        """Returns the members to probe: all of them, unless the suite is noisy and none has proved stale.

        Then it is one in every `allowed`, which likely meets one if they hide more than the allowed drop.
        """
        scores, rows = self._scores, self._rows
        found = self._failing & scores.stale[rows] & scores.base_flipped[rows]
        wanted = int(self._failing.sum())
        if scores.noisy and not found.any():
            wanted = math.ceil(wanted / max(allowed, 1))
        seen = self._failing & (self._probed | (scores.later_base.count[rows] > 0))
        unseen = np.flatnonzero(self._failing & ~seen)
        probes = np.zeros(len(rows), dtype=bool)
        probes[unseen[np.argsort(lots[unseen])][: max(wanted - int(seen.sum()), 0)]] = True
        self._probed |= probes & scores.reachable[rows]
        return probes

    @property
    def mostly_pass(self) -> bool:
        """Whether several of the probed cases, and at least half, pass on base now."""
        passing = int((self._probed & (self._scores.later_base.mean[self._rows] > FLIP)).sum())
        return passing >= max(CONFIRM_PAIRS, int(self._probed.sum()) / 2)
