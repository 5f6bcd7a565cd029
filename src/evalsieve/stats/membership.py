"""Which scores each quality rule holds, as arrays, so that all rules are summed in one pass.

A unit is one score of one case.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from evalsieve.stats.budget import quality_pairs
from evalsieve.stats.model import Rule, ScoreKey, ScreenedCase
from evalsieve.stats.prior import Flags, Floats, Ints


class Membership:
    def __init__(self, cases: Sequence[ScreenedCase], rules: Sequence[Rule]) -> None:
        index: dict[tuple[int, ScoreKey], int] = {}
        members = [[index.setdefault(member, len(index)) for member in rule.members] for rule in rules]
        lengths = [len(units) for units in members]
        self.units = list(index)
        self.members: list[Ints] = [np.array(units, dtype=np.int64) for units in members]
        self.case: Ints = np.array([case for case, _ in self.units], dtype=np.int64)
        self.movable: Flags = np.array([not cases[case].identical for case, _ in self.units], dtype=bool)
        self.blocks: Flags = np.array([rule.blocks for rule in rules], dtype=bool)
        self.critical: Flags = np.array(
            [rule.kind == "critical" and rule.blocks for rule in rules], dtype=bool
        )
        self.budget: Ints = np.array([quality_pairs(length) for length in lengths], dtype=np.int64)
        self.repeats: Ints = np.array([_most_repeats(rule) for rule in rules], dtype=np.int64)
        # One entry for each member of each rule.
        self.entry_unit: Ints = np.concatenate([np.zeros(0, np.int64), *self.members])
        self.entry_rule: Ints = np.repeat(np.arange(len(rules)), lengths)
        self.home: Ints = np.zeros(len(self.units), dtype=np.int64)  # a unit's largest rule: its suite
        for position in np.argsort(lengths, kind="stable"):
            self.home[self.members[position]] = position

    def total(self, per_unit: Floats | Flags | Ints) -> Floats:
        """Sums over each rule."""
        sums = np.bincount(self.entry_rule, per_unit[self.entry_unit], minlength=len(self.members))
        return np.asarray(sums, dtype=float)

    def held_by(self, rules: Flags) -> Flags:
        """The units that are in any of these rules."""
        held = np.zeros(len(self.units), dtype=bool)
        held[self.entry_unit[rules[self.entry_rule]]] = True
        return held


def _most_repeats(rule: Rule) -> int:
    return max(Counter([case for case, _ in rule.members]).values(), default=1)
