"""Looks for stored scores that base now beats. Those would hide a drop, since head only has to match them."""

import math

import numpy as np

from evalsieve.stats.arrays import Flags, Floats, Ints
from evalsieve.stats.constants import (
    BEYOND_Z,
    CONFIRM_PAIRS,
    DRIFT_Z,
    FALSE_PASS_RISK,
    FLIP,
    OUTRIGHT,
    RANGE_Z,
    SIGNIFICANT_Z,
)
from evalsieve.stats.scores import Scores
from evalsieve.stats.standing import Standing


class Probes:
    """A probe is one fresh sample of base. Each array has an entry for each member of the slice."""

    def __init__(self, scores: Scores, rows: Ints, resolution: float, uniforms: Floats) -> None:
        self._scores, self._rows, self._resolution = scores, rows, resolution
        stored, old = scores.first_base.mean[rows], scores.is_old[rows] & scores.screened[rows]
        self._failing: Flags = old & (stored <= FLIP) & (scores.head.mean[rows] < 1 - OUTRIGHT)
        self._graded = bool(scores.graded[rows].any())
        drops = scores.screen_drop[rows][old]
        self._gains = -float(drops[drops < 0].sum())
        self._many_gains = not self._graded and self._gains > SIGNIFICANT_Z * math.sqrt(drops @ drops)
        # Priority sampling: the more that base could have gained on a case, the sooner it is probed.
        self._room: Floats = (1 - stored) * old
        self._priority: Floats = self._room / (1 - uniforms)
        self._order: Ints = np.argsort(-self._priority)[: np.count_nonzero(self._room)]
        self._probed: Flags = np.zeros(len(rows), dtype=bool)

    def next(self, standing: Standing) -> Flags:
        """Returns the members to probe."""
        probes = np.zeros(len(self._rows), dtype=bool)
        probes[self._failures_to_probe(standing.allowed)] = True
        probes[self._search_scores(standing)[0]] = True
        return probes

    def mark(self, probed: Flags) -> None:
        """Keeps these members from being probed again, even if their probes give no score."""
        self._probed |= probed

    def base_rose(self, standing: Standing) -> bool:
        """Whether base may be so far above its stored scores that a sweep must check them."""
        if self._search_scores(standing)[1]:
            return True
        probed = self._probed & self._failing
        passing = int((probed & (self._scores.later_base.mean[self._rows] > FLIP)).sum())
        mostly_pass = passing >= max(CONFIRM_PAIRS, int(probed.sum()) / 2)
        # What head seems to have gained may be the provider's doing, and then it offsets nothing.
        head_rose = self._gains > 0 and standing.drop < -DRIFT_Z * standing.error
        rests_on_gains = self._many_gains and standing.drop + self._gains >= self._resolution * standing.size
        # Without noise, each such case is followed instead.
        return self._scores.noisy and (mostly_pass or head_rose or rests_on_gains)

    @property
    def _seen(self) -> Flags:
        return self._probed | (self._scores.later_base.count[self._rows] > 0)

    def _failures_to_probe(self, allowed: float) -> Ints:
        """Returns which to probe of the cases that fail both as stored and on head.

        That is all of them, unless the suite is noisy and none has proved stale. Then one in every `allowed`
        is probed, which likely finds a stale one if together they hide more than the allowed drop.
        """
        scores, rows = self._scores, self._rows
        found = self._failing & scores.stale[rows] & scores.base_flipped[rows]
        wanted = int(self._failing.sum())
        if scores.noisy and not found.any():
            wanted = math.ceil(wanted / max(allowed, 1))
        unseen = self._order[(self._failing & ~self._seen)[self._order]]
        return unseen[: max(wanted - int((self._failing & self._seen).sum()), 0)]

    def _search_scores(self, standing: Standing) -> tuple[Ints, bool]:
        """For graded scores: the members still to probe, and whether base's mean seems to have risen.

        It starts with enough to meet a rise of the resolution, and doubles them while that is in doubt.
        """
        order = self._order
        room = float(self._room.sum())  # the most that base can have risen
        to_detect = self._resolution * standing.size
        if not self._graded or room <= standing.allowed:
            return order[:0], False
        count = (
            math.ceil(math.log(FALSE_PASS_RISK) / math.log(1 - to_detect / room)) if to_detect < room else 1
        )
        while not len(unseen := order[:count][~self._seen[order[:count]]]):
            rises = self._weighted_rises(count)
            rise, error = rises.sum(), np.linalg.norm(rises)
            # Only noise makes a probe fall, so the falls say how far to trust the rises.
            looks_higher = rise - RANGE_Z * np.linalg.norm(np.minimum(rises, 0)) > standing.allowed
            if rise <= 0 or not (looks_higher or standing.drop + rise + BEYOND_Z * error >= to_detect):
                break
            if rise > DRIFT_Z * error or count >= len(order):
                return unseen, True
            count *= 2
        return unseen, False

    def _weighted_rises(self, count: int) -> Floats:
        """Returns base's rise in the first `count` probes, weighted to add up to its rise in the whole slice."""
        scores, first = self._scores, self._order[:count]
        rows, cutoff = self._rows[first], self._priority[self._order[count : count + 1]].sum()
        rises = (scores.later_base.mean - scores.first_base.mean)[rows] * (scores.later_base.count[rows] > 0)
        return np.asarray(rises * np.maximum(cutoff / self._room[first], 1))
