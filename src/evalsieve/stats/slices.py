"""The quality watches as arrays, so that all of them are summed in one pass."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from evalsieve.stats.budget import quality_pairs
from evalsieve.stats.model import QualityWatch, Screened
from evalsieve.stats.prior import Flags, Floats, Ints


class Slices:
    def __init__(self, cases: Sequence[Screened], watches: Sequence[QualityWatch]) -> None:
        index: dict[tuple[int, str], int] = {}
        members = [[index.setdefault(member, len(index)) for member in watch.members] for watch in watches]
        lengths = [len(units) for units in members]
        self.units = list(index)
        self.members: list[Ints] = [np.array(units, dtype=np.int64) for units in members]
        self.case: Ints = np.array([case for case, _ in self.units], dtype=np.int64)
        self.movable: Flags = np.array([not cases[case].identical for case, _ in self.units], dtype=bool)
        self.blocks: Flags = np.array([watch.blocks for watch in watches], dtype=bool)
        self.critical: Flags = np.array([watch.critical and watch.blocks for watch in watches], dtype=bool)
        self.budget: Ints = np.array([quality_pairs(length) for length in lengths], dtype=np.int64)
        self.repeats: Ints = np.array([_most_repeats(watch) for watch in watches], dtype=np.int64)
        # One entry for each member of each watch.
        self.entry_unit: Ints = np.concatenate([np.zeros(0, np.int64), *self.members])
        self.entry_watch: Ints = np.repeat(np.arange(len(watches)), lengths)
        self.home: Ints = np.zeros(len(self.units), dtype=np.int64)  # a unit's largest watch: its suite
        for position in np.argsort(lengths, kind="stable"):
            self.home[self.members[position]] = position

    def total(self, per_unit: Floats | Flags | Ints) -> Floats:
        """Sums over each watch."""
        sums = np.bincount(self.entry_watch, per_unit[self.entry_unit], minlength=len(self.members))
        return np.asarray(sums, dtype=float)

    def held_by(self, watches: Flags) -> Flags:
        """The units that are in any of these watches."""
        held = np.zeros(len(self.units), dtype=bool)
        held[self.entry_unit[watches[self.entry_watch]]] = True
        return held


def _most_repeats(watch: QualityWatch) -> int:
    return max(Counter([case for case, _ in watch.members]).values(), default=1)
