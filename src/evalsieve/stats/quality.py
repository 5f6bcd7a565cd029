"""Confirming and sizing drops in pass rates: which cases to draw next."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from evalsieve.stats.belief import Beliefs, estimate
from evalsieve.stats.budget import CHASE_PAIRS, CRITICAL_PAIRS
from evalsieve.stats.cases import BROKEN, SURE
from evalsieve.stats.evidence import QualityEvidence
from evalsieve.stats.findings import allowed_drop, is_beyond
from evalsieve.stats.model import Draw, QualityWatch, Screened
from evalsieve.stats.picks import to_confirm, to_size
from evalsieve.stats.prior import Flags, Floats, Ints
from evalsieve.stats.slices import Slices
from evalsieve.stats.tally import Tally, count_draw, screen_counts
from evalsieve.stats.wealth import Wealth, kelly

_CLEARLY_BEYOND, _CLEARLY_IF_MANY = 0.97, 0.99  # among many slices, some look beyond the limit by luck
_MANY = 10
# A watch is let go once its chance of being beyond its limit is below a bar. The bar is higher where base
# itself often fails, since answers there cost more calls, and it rises as the watch's budget runs out:
# three times as fast, after a few pairs, while they prove nothing.
_SAFE, _SAFE_IF_HARD, _SAFE_AT_END = 0.037, 0.33, 0.6
_WORTH_CHASING, _MORE_IF_HARD = 0.012, 0.06  # chance that a case is broken
_SMALL_SUITE = 80  # cases
_WORTH_A_PAIR = 0.5
_WORTH_CHECKING = 0.12  # a rise in a suite's pass rate
_HUNCH = 0.8


class Quality:
    def __init__(self, cases: Sequence[Screened], watches: Sequence[QualityWatch], shards: int) -> None:
        self._watches, self._sharded = watches, shards > 1
        self.slices = slices = Slices(cases, watches)
        rows = [screen_counts(cases[case], score) for case, score in slices.units]
        self._counts: Ints = np.array(rows, dtype=np.int64).reshape(-1, 6)
        self._units_of: dict[int, list[int]] = defaultdict(list)
        gated = slices.held_by(slices.blocks) & slices.movable
        for unit in np.flatnonzero(gated).tolist():
            self._units_of[slices.units[unit][0]].append(unit)
        self._gated, self._critical = gated, slices.held_by(slices.critical) & gated
        self._wealth = Wealth(len(rows), slices.repeats, int(slices.blocks.sum()), shards)
        self._bets: Floats = np.zeros(len(rows))
        self._pairs: Ints = np.zeros(len(rows), dtype=np.int64)
        self._drew_base, self._drew_head = np.zeros((2, len(rows)), dtype=bool)  # since the screen
        self._spent: Ints = np.zeros(len(watches), dtype=np.int64)
        self._assess()

    def record(self, draws: Sequence[tuple[int, Draw]]) -> None:
        for case, draw in draws:
            bets = []
            for unit in self._units_of.get(case, ()):
                row = self._counts[unit].tolist()
                bets.append((unit, self._bets[unit], count_draw(row, draw, self.slices.units[unit][1])))
                self._counts[unit] = row
                self._drew_base[unit] |= draw.base is not None
                self._drew_head[unit] |= draw.head is not None
                self._pairs[unit] += draw.base is not None and draw.head is not None
            if bets:
                self._wealth.settle(bets)
        self._wealth.update(self.slices.total(self._wealth.unit_gains))
        self._assess()

    def plan(self, reachable: Flags) -> tuple[Ints, Ints, Ints]:
        """Places the bets. Returns the pairs wanted of each case, then the cases for base or head alone."""
        slices = self.slices
        usable = self._gated & reachable[slices.case]
        wanted = self._owed * usable
        self._bets, best = self._home_bets.copy(), np.zeros(len(usable))
        missing = self._wealth.missing()
        # A watch that is only a hunch waits for the single calls, which may clear it for less.
        waits = (slices.total((self._second_look | self._retry) & usable) > 0) & (self._chance < _HUNCH)
        for watch in np.flatnonzero(self._open & ~waits).tolist():
            units = slices.members[watch]
            units = units[(usable & self._tally.measured)[units]] if len(units) else units
            kinds, chance = self._beliefs.kind[units], self._chance[watch]
            room, spent = int(slices.budget[watch] - self._spent[watch]), int(self._spent[watch])
            grid, _ = self._beliefs.grid(self._estimate.stories_if_beyond[watch])
            bets, growth = (values[kinds] for values in kelly(grid))
            better = growth > best[units]
            self._bets[units[better]], best[units[better]] = bets[better], growth[better]
            if self._wealth.real[watch]:
                grid, _ = self._beliefs.grid(self._estimate.stories[watch])
                picks = to_size(grid, kinds, spent, room)
            else:
                picks = to_confirm(growth, float(missing[watch]), float(chance), spent, room)
            self._spent[watch] += picks.sum()
            wanted[units] = np.maximum(wanted[units], picks)
        pairs = np.zeros(len(reachable), dtype=np.int64)
        np.maximum.at(pairs, slices.case, wanted)
        base, head = (np.unique(slices.case[look & usable]) for look in (self._second_look, self._retry))
        return pairs, base, head

    def evidence(self, cut_off: Flags) -> list[QualityEvidence]:
        """`cut_off` marks the cases that were wanted, or might have been, and could not be drawn."""
        slices, lost = self.slices, cut_off[self.slices.case] & self._gated
        unseen = self._second_look | (self._critical & (self._owed > 0))
        pending = self._second_look | self._retry | (self._owed > 0)
        at_worst = self._head - self._base - slices.total(unseen & lost)
        in_doubt = self._in_doubt | (is_beyond(at_worst, self._limits) & (slices.total(pending & lost) > 0))
        cut_short = in_doubt & (slices.total(lost) > 0)
        return [
            QualityEvidence(
                watch.size, watch.max_drop, watch.floor, watch.blocks, int(self._measured[at]),
                self._base_level(at), float(self._head[at]), bool(self._noisy[at]),
                bool(self._wealth.real[at]), bool(cut_short[at]), self._sums[at].round(7).tolist(),
            )
            for at, watch in enumerate(self._watches)
        ]  # fmt: skip

    def proven_alone(self) -> list[tuple[int, str]]:
        """The units that are a whole watch whose drop is real."""
        real = (self._watches[at].members for at in np.flatnonzero(self._wealth.real).tolist())
        return [members[0] for members in real if len(members) == 1]

    def _assess(self) -> None:
        slices = self.slices
        self._tally = tally = Tally(self._counts)
        self._beliefs = Beliefs(tally.counts)
        counted = (tally.measured & slices.movable)[slices.entry_unit]
        self._sums = self._beliefs.sums(
            slices.entry_unit[counted], slices.entry_watch[counted], len(self._watches)
        )
        self._measured, self._noisy = (
            slices.total(tally.measured),
            slices.total(tally.noisy & slices.movable) > 0,
        )
        self._base, self._head = slices.total(tally.base), slices.total(tally.head)
        self._hardness = (1 - self._base / np.maximum(self._measured, 1)) ** 3
        self._limits = np.array([self._limit(at) for at in range(len(self._watches))])
        self._estimate = estimate(self._sums, self._limits)
        self._assess_cases()
        self._assess_watches()

    def _limit(self, at: int) -> float:
        watch = self._watches[at]
        if watch.floor is None:
            return watch.max_drop * watch.size
        # Other shards decide where the whole slice stands to its floor, so any drop may matter.
        return 0.0 if self._sharded else allowed_drop(watch, self._base_level(at), self._measured[at])

    def _base_level(self, at: int) -> float:
        """The sum of a watch's rates on base. Under noise a plain count leans to the cases drawn again."""
        if not self._noisy[at]:
            return float(self._base[at])
        units = self.slices.members[at]
        modelled = (self._tally.measured & self.slices.movable)[units]
        level = self._beliefs.base_level(units[modelled], self._sums[at])
        return level + float(self._tally.base[units[~modelled]].sum())

    def _assess_cases(self) -> None:
        tally, slices = self._tally, self.slices
        worse = (tally.head < tally.base) & self._gated
        broken, self._home_bets = np.zeros(len(worse)), np.zeros(len(worse))
        for home in np.unique(slices.home[worse | self._critical]).tolist():
            units = slices.members[home]
            units = units[slices.home[units] == home]
            grid, _ = self._beliefs.grid(self._estimate.stories[home])
            kinds = self._beliefs.kind[units]
            broken[units], self._home_bets[units] = (grid @ BROKEN)[kinds], kelly(grid)[0][kinds]
        clean = worse & ~tally.noisy
        quiet_home = ~self._noisy[slices.home]
        # In a small suite, a case that may be broken also puts the suite itself in doubt.
        more_if_hard = _MORE_IF_HARD * (1 + _SMALL_SUITE / np.maximum(self._measured, 1))
        bar = _WORTH_CHASING + (more_if_hard * self._hardness)[slices.home]
        unproven = (broken < SURE) & ((broken > bar) | quiet_home)
        chase = clean & (unproven | (self._pairs == 0) & (broken >= SURE))
        # Most lone failures are noise, and one more call to either side shows it at half the price of a pair.
        hunch, old = chase & (broken < _WORTH_A_PAIR), tally.only_old & ~self._drew_base & self._gated
        self._retry = hunch & ~self._drew_head
        self._second_look = old & ((tally.base <= 0.5) & (tally.head == 0) | hunch & self._drew_head)
        # A rise over old samples may be the provider's doing, and may hide a drop.
        risen = self._noisy & (self._estimate.mean > _WORTH_CHECKING * self._measured)
        self._second_look |= old & (tally.head > tally.base) & risen[slices.home]
        chase &= ~self._retry & ~self._second_look
        more = np.minimum(np.maximum(self._pairs, 1), CHASE_PAIRS - self._pairs) * chase
        # Before blocking, look at the gains that could make up for the drop.
        better = (tally.head > tally.base) & ~tally.noisy & self._gated
        offset = self._wealth.real & ~is_beyond(self._estimate.mean + slices.total(better), self._limits)
        gains = (better & slices.held_by(offset & (self._estimate.beyond > 0.5))) * (2 - self._pairs)
        critical = self._critical * (CRITICAL_PAIRS - self._pairs)
        self._owed = np.maximum(np.max([more, gains, critical], axis=0), 0)

    def _assess_watches(self) -> None:
        tally, slices, real = self._tally, self.slices, self._wealth.real
        chance = self._estimate.beyond
        safe = np.where(slices.critical, _SAFE, _SAFE + np.minimum(2 * self._hardness, _SAFE_IF_HARD))
        spent = self._spent + np.where(real | slices.critical, 0, 2 * np.maximum(self._spent - 3, 0))
        safe = safe + (_SAFE_AT_END - safe) * np.minimum(spent / np.maximum(slices.budget, 1), 1)
        clear = _CLEARLY_IF_MANY if slices.blocks.sum() > _MANY else _CLEARLY_BEYOND
        looks_beyond = is_beyond(self._estimate.mean, self._limits) & (self._limits > 0)
        doubt = ((chance > safe) | looks_beyond) & ~(real & (chance > clear))
        # Where samples keep repeating themselves, the plain count is the truth and overrules the model.
        plainly_beyond = ~self._noisy & is_beyond(self._head - self._base, self._limits)
        flipped = tally.head != tally.base
        repeats = slices.total(flipped * np.minimum(self._pairs, 3))
        repeated = ~self._noisy & (repeats >= np.minimum(3 * slices.total(flipped), 24))
        doubt = np.where(plainly_beyond, ~real | (doubt & ~repeated), doubt & ~repeated)
        self._in_doubt = doubt & slices.blocks
        self._open = self._in_doubt & (self._spent < slices.budget)
        self._chance = chance
