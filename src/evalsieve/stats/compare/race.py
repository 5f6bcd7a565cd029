"""The race: each round, the leader and the rivals that are still in doubt take further draws.

It decides from the scoreboard alone. A rival that was left behind therefore comes back if the lead changes hands.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from evalsieve.stats.compare.scoreboard import Estimate, Scoreboard
from evalsieve.stats.constants import RANGE_Z, SIGNIFICANT_Z
from evalsieve.stats.model import ROUNDING, Rule

FIRST_DRAWS = 16  # enough to drop a candidate that is 50 points behind
_GROWTH = 1.3  # of the draws in each round: about 12 rounds to 400 cases, which overshoot by 15% on average
_FINAL_Z = 1.5  # to let a rival go once the gap's error is small; a mistake then costs little
_LEVEL_Z = 3.5  # to rule out that a rival is level, at any of a dozen looks
_DOUBT_SWEEPS = 2  # after these, the gate is the cheaper way to learn whether a rival is as good
_SLICE_SWEEPS = 4  # of a doubtful slice: they halve its error
_LEAST_SAVING = 0.02  # of the cost: a smaller one is within its noise, and not worth a gate


class Race:
    def __init__(self, board: Scoreboard, margin: float, most_draws: int, slices: Sequence[Rule]) -> None:
        """Scores within `margin` are tied. `slices` are the gate's rules that the score does not speak for."""
        self._board, self._margin, self._most_draws, self._slices = board, margin, most_draws, slices
        self._known_drops: dict[tuple[int, int, int, int], list[tuple[Rule, Estimate]]] = {}

    def next_round(self) -> dict[int, int]:
        """Returns how many draws each candidate should have after the round. It is empty when the race is over."""
        board, first = self._board, min(FIRST_DRAWS, self._board.cases)
        if late := [each for each in board.candidates if board.draws(each) < first]:
            return dict.fromkeys(late, first)
        leader = self.leader()
        rivals = [each for each in board.candidates if each != leader]
        racing = [each for each in rivals if self.may_be_better(leader, each)]
        racing = (
            racing or self._may_be_cheapest(leader) or [e for e in rivals if self._may_be_even(leader, e)]
        )
        wanted: dict[int, int] = {}
        for rival in racing:
            if (shared := board.shared(leader, rival)) < self._most_draws:
                wanted[rival] = self._step(shared)
                wanted[leader] = max(wanted.get(leader, 0), wanted[rival])
        return {each: draws for each, draws in wanted.items() if draws > board.draws(each)}

    def doubtful_slices(self, best: int) -> dict[int, Sequence[int]]:
        """Returns the draws of another sweep of each slice that could make a level rival the best."""
        board, wanted = self._board, defaultdict[int, set[int]](set)
        for rival in board.candidates:
            for rule in self._deciding_slices(best, rival):
                sweeps = min((len(board.pairs(case, best, rival)) for case in rule.cases), default=0)
                draws = [case + sweeps * board.cases for case in rule.cases if sweeps < _SLICE_SWEEPS]
                for each in (best, rival):
                    wanted[each].update(draw for draw in draws if draw not in board.seen[each])
        return {each: sorted(draws) for each, draws in wanted.items() if draws}

    def leader(self) -> int:
        """The highest score, and of equal ones the first."""
        return max(self._board.candidates, key=lambda each: round(self._board.score(each).mean, 9))

    def best(self) -> int:
        """The leader, unless it is tied with a rival that has no slice as weak as the leader's weakest."""
        leader, board = self.leader(), self._board
        even = [e for e in board.candidates if self.is_tied(leader, e) and self._is_more_even(e, leader)]
        return max(even, key=lambda each: board.score(each).mean, default=leader)

    def may_be_better(self, leader: int, rival: int) -> bool:
        """Whether the rival could yet beat the leader by more than the margin."""
        gap = self._board.gap(leader, rival)
        return gap.mean + self._margin < self._doubt(gap)

    def may_be_as_good(self, leader: int, rival: int) -> bool:
        """Whether the rival could yet be within the margin of the leader."""
        gap = self._board.gap(leader, rival)
        return gap.mean - self._margin < self._doubt(gap)

    def may_be_level(self, leader: int, rival: int) -> bool:
        gap = self._board.gap(leader, rival)
        return gap.mean <= _LEVEL_Z * gap.error

    def is_tied(self, leader: int, rival: int) -> bool:
        return self._board.gap(leader, rival).mean <= self._margin + ROUNDING

    def losses(self, head: int, base: int, errors: float = RANGE_Z) -> list[tuple[Rule, float]]:
        """Head's drops in the slices where they are so many errors beyond the limit, once both have run every case."""
        if self._board.shared(head, base) < self._board.cases:
            return []
        drops = self._drops(head, base)
        return [
            (r, drop.mean) for r, drop in drops if drop.mean - errors * drop.error > (r.limit or 0) + ROUNDING
        ]

    def by_cost(self, best: int) -> list[int]:
        """The candidates whose price is known, cheapest first. The best comes before those that save too little."""
        costs = {each: self._board.cost(each) for each in self._board.candidates}
        known = {each: cost for each, cost in costs.items() if cost is not None}
        if best in known:
            known[best] *= 1 - _LEAST_SAVING
        return sorted(known, key=lambda each: (known[each], each != best))

    def _doubt(self, gap: Estimate) -> float:
        """How far the gap may be off. An early look needs more errors: it is one of many, and can cost more."""
        early = math.log(max(2 * gap.error / self._margin, 1))
        return gap.error * min(math.sqrt(_FINAL_Z**2 + 2 * early), SIGNIFICANT_Z)

    def _may_be_cheapest(self, leader: int) -> list[int]:
        """The cheapest rival that may be as good. Its first sweep costs nothing extra: the gate would need it."""
        board = self._board
        for rival in self.by_cost(leader):
            if rival == leader:
                break
            if self.may_be_as_good(leader, rival):
                is_tied = self.is_tied(leader, rival)
                if board.shared(leader, rival) < board.cases * (1 if is_tied else _DOUBT_SWEEPS):
                    return [rival]
                if is_tied:
                    break
        return []

    def _may_be_even(self, leader: int, rival: int) -> bool:
        """Whether the rival may be tied with the leader, and better on the leader's weakest slice."""
        if not self._slices:
            return False
        if self._is_more_even(rival, leader):
            gap = self._board.gap(leader, rival)
            return not self.is_tied(leader, rival) and gap.mean - self._margin < SIGNIFICANT_Z * gap.error
        if not self.may_be_level(leader, rival):
            return False
        sweeps = self._board.shared(leader, rival) / self._board.cases
        return sweeps < 1 or (sweeps < _DOUBT_SWEEPS and self._is_more_even(rival, leader, errors=1))

    def _is_more_even(self, one: int, other: int, errors: float = RANGE_Z) -> bool:
        return self._worst_loss(other, one, errors) > self._worst_loss(one, other, errors)

    def _deciding_slices(self, best: int, rival: int) -> list[Rule]:
        """Those that the best may be losing to a level rival, and those of the rival's losses that excuse it.

        The largest of several losses is overstated after one sample, so an excuse needs as many as the loss.
        """
        board = self._board
        if rival == best or board.shared(best, rival) < board.cases or not self.may_be_level(best, rival):
            return []
        worst = self._worst_loss(best, rival, RANGE_Z)
        return [
            rule
            for rule, drop in self._drops(best, rival)
            if drop.high > rule.resolution_in_force or 0 < worst <= -drop.mean
        ]

    def _worst_loss(self, head: int, base: int, errors: float) -> float:
        return max((points for _, points in self.losses(head, base, errors)), default=0.0)

    def _drops(self, head: int, base: int) -> list[tuple[Rule, Estimate]]:
        """Head's drop in each slice. A round asks for it many times, and it changes only with a new draw."""
        if head < base:
            return [(rule, Estimate(-mean, error)) for rule, (mean, error) in self._drops(base, head)]
        key = head, base, len(self._board.seen[head]), len(self._board.seen[base])
        if key not in self._known_drops:
            self._known_drops[key] = [(rule, self._board.drop(rule, base, head)) for rule in self._slices]
        return self._known_drops[key]

    def _step(self, draws: int) -> int:
        """A round stops at the end of a sweep, where every case has run equally often."""
        sweep_end = (draws // self._board.cases + 1) * self._board.cases
        grown = math.ceil(draws * _GROWTH)
        return min(sweep_end if draws < self._board.cases < grown else grown, self._most_draws)
