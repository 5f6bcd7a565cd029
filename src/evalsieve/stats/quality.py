"""Confirming and sizing drops in pass rates: which cases to draw next."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from evalsieve.stats.allocation import to_confirm, to_size
from evalsieve.stats.budget import CHASE_PAIRS, CRITICAL_PAIRS
from evalsieve.stats.cases import BROKEN, SURE
from evalsieve.stats.counts import Counts, count_draw, screen_counts
from evalsieve.stats.e_process import EProcess, kelly
from evalsieve.stats.evidence import QualityEvidence
from evalsieve.stats.findings import allowed_drop, is_beyond
from evalsieve.stats.membership import Membership
from evalsieve.stats.model import Draw, Rule, ScoreKey, ScreenedCase
from evalsieve.stats.posterior import Posterior, estimate
from evalsieve.stats.prior import Flags, Floats, Ints

_CLEARLY_BEYOND, _CLEARLY_IF_MANY = 0.97, 0.99  # among many slices, some look beyond the limit by luck
_MANY = 10
# A rule is let go once its chance of being beyond its limit is below a bar. The bar is higher where base
# itself often fails, since answers there cost more calls, and it rises as the rule's budget runs out:
# three times as fast, after a few pairs, while they prove nothing.
_SAFE, _SAFE_IF_HARD, _SAFE_AT_END = 0.037, 0.33, 0.6
_WORTH_CHASING, _MORE_IF_HARD = 0.012, 0.06  # chance that a case is broken
_SMALL_SUITE = 80  # cases
_WORTH_A_PAIR = 0.5
_WORTH_CHECKING = 0.12  # a rise in a suite's pass rate
_LIKELY_BEYOND = 0.8


class QualityTests:
    def __init__(self, cases: Sequence[ScreenedCase], rules: Sequence[Rule], risk_share: float) -> None:
        self._rules = rules
        self.membership = membership = Membership(cases, rules)
        rows = [screen_counts(cases[case], score) for case, score in membership.units]
        self._table: Ints = np.array(rows, dtype=np.int64).reshape(-1, 6)
        self._units_of: dict[int, list[int]] = defaultdict(list)
        gated = membership.held_by(membership.blocks) & membership.movable
        for unit in np.flatnonzero(gated).tolist():
            self._units_of[membership.units[unit][0]].append(unit)
        self._gated, self._critical = gated, membership.held_by(membership.critical) & gated
        self._e_process = EProcess(len(rows), membership.repeats, int(membership.blocks.sum()), risk_share)
        self._bets: Floats = np.zeros(len(rows))
        self._pairs: Ints = np.zeros(len(rows), dtype=np.int64)
        self._drew_base, self._drew_head = np.zeros((2, len(rows)), dtype=bool)  # since the screen
        self._spent: Ints = np.zeros(len(rules), dtype=np.int64)
        self._assess()

    def record(self, draws: Sequence[tuple[int, Draw]]) -> None:
        for case, draw in draws:
            bets = []
            for unit in self._units_of.get(case, ()):
                row = self._table[unit].tolist()
                bets.append((unit, self._bets[unit], count_draw(row, draw, self.membership.units[unit][1])))
                self._table[unit] = row
                self._drew_base[unit] |= draw.base is not None
                self._drew_head[unit] |= draw.head is not None
                self._pairs[unit] += draw.base is not None and draw.head is not None
            if bets:
                self._e_process.settle(bets)
        self._e_process.update(self.membership.total(self._e_process.unit_gains))
        self._assess()

    def plan(self, reachable: Flags) -> tuple[Ints, Ints, Ints]:
        """Places the bets. Returns the pairs wanted of each case, then the cases for base or head alone."""
        membership = self.membership
        usable = self._gated & reachable[membership.case]
        wanted = self._owed * usable
        self._bets, best = self._home_bets.copy(), np.zeros(len(usable))
        missing = self._e_process.missing()
        # A rule that is only suspected waits for the single calls, which may clear it for less.
        waits = (membership.total((self._second_look | self._retry) & usable) > 0) & (
            self._chance < _LIKELY_BEYOND
        )
        for rule in np.flatnonzero(self._open & ~waits).tolist():
            units = membership.members[rule]
            units = units[(usable & self._counts.measured)[units]] if len(units) else units
            kinds, chance = self._posterior.kind[units], self._chance[rule]
            room, spent = int(membership.budget[rule] - self._spent[rule]), int(self._spent[rule])
            grid, _ = self._posterior.grid(self._estimate.components_if_beyond[rule])
            bets, growth = (values[kinds] for values in kelly(grid))
            better = growth > best[units]
            self._bets[units[better]], best[units[better]] = bets[better], growth[better]
            if self._e_process.proven[rule]:
                grid, _ = self._posterior.grid(self._estimate.components[rule])
                picks = to_size(grid, kinds, spent, room)
            else:
                picks = to_confirm(growth, float(missing[rule]), float(chance), spent, room)
            self._spent[rule] += picks.sum()
            wanted[units] = np.maximum(wanted[units], picks)
        pairs = np.zeros(len(reachable), dtype=np.int64)
        np.maximum.at(pairs, membership.case, wanted)
        base, head = (np.unique(membership.case[look & usable]) for look in (self._second_look, self._retry))
        return pairs, base, head

    def evidence(self, cut_off: Flags) -> list[QualityEvidence]:
        """`cut_off` marks the cases that were wanted, or might have been, and could not be drawn."""
        membership, lost = self.membership, cut_off[self.membership.case] & self._gated
        unseen = self._second_look | (self._critical & (self._owed > 0))
        pending = self._second_look | self._retry | (self._owed > 0)
        at_worst = self._head - self._base - membership.total(unseen & lost)
        in_doubt = self._in_doubt | (
            is_beyond(at_worst, self._limits) & (membership.total(pending & lost) > 0)
        )
        cut_short = in_doubt & (membership.total(lost) > 0)
        return [
            QualityEvidence(
                int(self._measured[at]),
                self._base_level(at), float(self._head[at]), bool(self._noisy[at]),
                bool(self._e_process.proven[at]), bool(cut_short[at]), self._sums[at].round(7).tolist(),
            )
            for at in range(len(self._rules))
        ]  # fmt: skip

    def proven_alone(self) -> list[tuple[int, ScoreKey]]:
        """The units that are a whole rule whose drop is proven."""
        proven = (self._rules[at].members for at in np.flatnonzero(self._e_process.proven).tolist())
        return [members[0] for members in proven if len(members) == 1]

    def _assess(self) -> None:
        membership = self.membership
        self._counts = counts = Counts(self._table)
        self._posterior = Posterior(counts.table)
        counted = (counts.measured & membership.movable)[membership.entry_unit]
        self._sums = self._posterior.sums(
            membership.entry_unit[counted], membership.entry_rule[counted], len(self._rules)
        )
        self._measured, self._noisy = (
            membership.total(counts.measured),
            membership.total(counts.noisy & membership.movable) > 0,
        )
        self._base, self._head = membership.total(counts.base), membership.total(counts.head)
        self._hardness = (1 - self._base / np.maximum(self._measured, 1)) ** 3
        self._limits = np.array([self._limit(at) for at in range(len(self._rules))])
        self._estimate = estimate(self._sums, self._limits)
        self._assess_cases()
        self._assess_rules()

    def _limit(self, at: int) -> float:
        rule = self._rules[at]
        if rule.floor is None:
            return allowed_drop(rule, rule.size * rule.share, 0, 0)
        if rule.share < 1:  # cases elsewhere decide how the slice stands to its floor, so any drop may matter
            return 0.0
        return allowed_drop(rule, rule.size, self._base_level(at), self._measured[at])

    def _base_level(self, at: int) -> float:
        """The sum of a rule's rates on base. Under noise a plain count leans to the cases drawn again."""
        if not self._noisy[at]:
            return float(self._base[at])
        units = self.membership.members[at]
        modelled = (self._counts.measured & self.membership.movable)[units]
        level = self._posterior.base_level(units[modelled], self._sums[at])
        return level + float(self._counts.base[units[~modelled]].sum())

    def _assess_cases(self) -> None:
        counts, membership = self._counts, self.membership
        worse = (counts.head < counts.base) & self._gated
        broken, self._home_bets = np.zeros(len(worse)), np.zeros(len(worse))
        for home in np.unique(membership.home[worse | self._critical]).tolist():
            units = membership.members[home]
            units = units[membership.home[units] == home]
            grid, _ = self._posterior.grid(self._estimate.components[home])
            kinds = self._posterior.kind[units]
            broken[units], self._home_bets[units] = (grid @ BROKEN)[kinds], kelly(grid)[0][kinds]
        clean = worse & ~counts.noisy
        quiet_home = ~self._noisy[membership.home]
        # In a small suite, a case that may be broken also puts the suite itself in doubt.
        more_if_hard = _MORE_IF_HARD * (1 + _SMALL_SUITE / np.maximum(self._measured, 1))
        bar = _WORTH_CHASING + (more_if_hard * self._hardness)[membership.home]
        unproven = (broken < SURE) & ((broken > bar) | quiet_home)
        chase = clean & (unproven | (self._pairs == 0) & (broken >= SURE))
        # Most lone failures are noise, and one more call to either side shows it at half the price of a pair.
        unlikely, old = chase & (broken < _WORTH_A_PAIR), counts.only_old & ~self._drew_base & self._gated
        self._retry = unlikely & ~self._drew_head
        self._second_look = old & ((counts.base <= 0.5) & (counts.head == 0) | unlikely & self._drew_head)
        # A rise over old samples may be the provider's doing, and may hide a drop.
        risen = self._noisy & (self._estimate.mean > _WORTH_CHECKING * self._measured)
        self._second_look |= old & (counts.head > counts.base) & risen[membership.home]
        chase &= ~self._retry & ~self._second_look
        more = np.minimum(np.maximum(self._pairs, 1), CHASE_PAIRS - self._pairs) * chase
        # Before blocking, look at the gains that could make up for the drop.
        better = (counts.head > counts.base) & ~counts.noisy & self._gated
        offset = self._e_process.proven & ~is_beyond(
            self._estimate.mean + membership.total(better), self._limits
        )
        gains = (better & membership.held_by(offset & (self._estimate.beyond > 0.5))) * (2 - self._pairs)
        critical = self._critical * (CRITICAL_PAIRS - self._pairs)
        self._owed = np.maximum(np.max([more, gains, critical], axis=0), 0)

    def _assess_rules(self) -> None:
        counts, membership, proven = self._counts, self.membership, self._e_process.proven
        chance = self._estimate.beyond
        safe = np.where(membership.critical, _SAFE, _SAFE + np.minimum(2 * self._hardness, _SAFE_IF_HARD))
        spent = self._spent + np.where(proven | membership.critical, 0, 2 * np.maximum(self._spent - 3, 0))
        safe = safe + (_SAFE_AT_END - safe) * np.minimum(spent / np.maximum(membership.budget, 1), 1)
        clear = _CLEARLY_IF_MANY if membership.blocks.sum() > _MANY else _CLEARLY_BEYOND
        looks_beyond = is_beyond(self._estimate.mean, self._limits) & (self._limits > 0)
        doubt = ((chance > safe) | looks_beyond) & ~(proven & (chance > clear))
        # Where samples keep repeating themselves, the plain count is the truth and overrules the model.
        plainly_beyond = ~self._noisy & is_beyond(self._head - self._base, self._limits)
        flipped = counts.head != counts.base
        repeats = membership.total(flipped * np.minimum(self._pairs, 3))
        repeated = ~self._noisy & (repeats >= np.minimum(3 * membership.total(flipped), 24))
        doubt = np.where(plainly_beyond, ~proven | (doubt & ~repeated), doubt & ~repeated)
        self._in_doubt = doubt & membership.blocks
        self._open = self._in_doubt & (self._spent < membership.budget)
        self._chance = chance
