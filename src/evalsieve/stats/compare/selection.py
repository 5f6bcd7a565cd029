"""Names the best candidate, and the cheapest that is as good. It yields what it needs, and makes no call itself."""

from collections.abc import Generator, Iterable, Sequence
from typing import NamedTuple

from evalsieve.stats.budget import most_sweeps
from evalsieve.stats.compare.race import Race
from evalsieve.stats.compare.scoreboard import Scoreboard
from evalsieve.stats.model import ROUNDING, Rule, Status

CURRENT = 0  # the candidate that the config has now
_LEAST_MARGIN = 0.01  # with a `max_drop` of 0, no number of draws could show a tie


class Draws(NamedTuple):
    """Asks for these draws of each candidate, to be put in the scoreboard's `seen`."""

    wanted: dict[int, Sequence[int]]


class Check(NamedTuple):
    """Asks for the gate's verdict on going from one candidate to another, to be put in `verdicts`."""

    base: int
    head: int
    rules: Sequence[Rule]
    cases: Sequence[int]  # those of the rules, and those that head crashed on; none that base crashed on


Steps = Generator[Draws | Check, None, None]


class Selection:
    def __init__(
        self, board: Scoreboard, max_drop: float, rules: Sequence[Rule], slices: Sequence[Rule]
    ) -> None:
        """`rules` are the gate's on quality, and `slices` those of them that the score does not speak for."""
        self.board, self._rules, self._slices = board, rules, slices
        self.margin = max(max_drop, _LEAST_MARGIN)
        self.most_draws = board.cases * most_sweeps(Rule("drop", (), board.cases, self.margin))
        self.race = Race(board, self.margin, self.most_draws, slices)
        self.verdicts: dict[tuple[int, int], Status] = {}  # by base and head
        self.best: int | None = None
        self.cheapest: int | None = None

    def steps(self) -> Steps:
        """Start it anew after taking a candidate off the scoreboard. Nothing is asked for twice."""
        self.best = self.cheapest = None
        self.best = best = yield from self._find_best()
        yield from self._find_losses(best)
        for candidate in self.race.by_cost(best):
            if candidate != best:
                if not self.race.may_be_as_good(best, candidate):
                    continue
                yield from self._check(best, candidate, self._rules)
                if self.verdicts[best, candidate] != "pass":
                    continue
                yield from self._find_losses(candidate)
            if self.verdicts.get((CURRENT, candidate), "pass") == "pass":
                self.cheapest = candidate
                return

    def _find_best(self) -> Generator[Draws, None, int]:
        board = self.board
        while True:
            if not (wanted := self.race.next_round()):
                best = self.race.best()
                if not self._slices or best == CURRENT:
                    return best
                if board.draws(best) >= board.cases:
                    if not (doubts := self.race.doubtful_slices(best)):
                        return best
                    yield Draws(doubts)
                    continue
                wanted = {best: board.cases}  # its slices need them anyway, and they may change the lead
            yield Draws({each: range(board.draws(each), draws) for each, draws in wanted.items()})
            for each, draws in wanted.items():
                board.extend(each, draws)

    def _find_losses(self, head: int) -> Steps:
        """Holds a candidate against the current configuration: by the whole gate, unless it is clearly ahead."""
        if head == CURRENT or CURRENT not in self.board.candidates or (CURRENT, head) in self.verdicts:
            return
        if not self.race.is_tied(CURRENT, head) or (self._slices and self.race.may_be_level(head, CURRENT)):
            yield from self._check(CURRENT, head, self._rules)
        else:
            yield from self._check_suspects(head)

    def _check_suspects(self, head: int) -> Steps:
        """The gate on the critical cases, the candidate's crashes and the slices in which it may be worse.

        The current one first runs only where the candidate lost points, since no other case can show a drop.
        """
        yield from self._screen(head, (case for rule in self._slices for case in rule.cases))
        seen, crashed = self.board.seen[head], self.board.crashed(head)
        members = (member for rule in self._slices for member in rule.members)
        lost = {case for case, key in members if seen[case].scores.get(key, 1) < 1}
        yield from self._screen(CURRENT, lost | crashed)
        suspects = [rule for rule in self._slices if self._looks_worse(rule, head)]
        yield from self._screen(CURRENT, (case for rule in suspects for case in rule.cases))
        rules = [
            rule
            for rule in self._slices
            if rule.kind == "critical" or (rule in suspects and not self._is_cleared(rule, head))
        ]
        if rules or crashed - self.board.crashed(CURRENT):
            yield from self._check(CURRENT, head, rules)

    def _is_cleared(self, rule: Rule, head: int) -> bool:
        """Lucky gains can hide a loss, so a slice that looks level is not enough: its range must rule one out."""
        drop = self.board.drop(rule, CURRENT, head)
        return not (self._looks_worse(rule, head) or drop.high > rule.resolution_in_force)

    def _looks_worse(self, rule: Rule, head: int) -> bool:
        before, now = self.board.seen[CURRENT], self.board.seen[head]
        drop = sum(
            before[case].scores[key] - now[case].scores[key]
            for case, key in rule.members
            if case in before and key in before[case].scores and key in now[case].scores
        )
        return drop > (0 if rule.floor else rule.limit or 0) * rule.size + ROUNDING

    def _screen(self, candidate: int, cases: Iterable[int]) -> Steps:
        if missing := sorted(set(cases) - self.board.seen[candidate].keys()):
            yield Draws({candidate: missing})

    def _check(self, base: int, head: int, rules: Sequence[Rule]) -> Steps:
        if (base, head) not in self.verdicts:
            yield from self._screen(base, (case for rule in rules for case in rule.cases))
            cases = {case for rule in rules for case in rule.cases} | self.board.crashed(head)
            yield Check(base, head, rules, sorted(cases - self.board.crashed(base)))
