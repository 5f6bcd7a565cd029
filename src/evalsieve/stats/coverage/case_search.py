"""The search in one case: which of the open lines does it need?"""

from collections import defaultdict
from collections.abc import Generator, Iterable

from evalsieve.stats.blame.confirmation import Confirmation
from evalsieve.stats.coverage.belief import Belief
from evalsieve.stats.coverage.model import WHOLE, Board, CaseFacts, Lines, Reply, Steps

_DOUBT = 0.03  # the search ends once a need for an open line is less likely than this
_LIKELY = 0.6  # from here on, a line is put to the test
_NOISY = 0.3  # a case that is less likely than this to be steady waits for the others
_MOST_SAMPLES = 70  # since the last line that was found


class CaseSearch:
    def __init__(self, board: Board, facts: CaseFacts) -> None:
        self.board, self.facts = board, facts
        self.errors: set[int] = set()  # the lines without which it does not run
        self._explained = set(facts.needs)  # samples without one of these say nothing about the others
        self._most_at_once = board.size
        self._confirmations: dict[int, Confirmation] = defaultdict(Confirmation)
        self._samples = 0

    @property
    def open(self) -> list[int]:
        """The lines that it may yet turn out to need."""
        facts = self.facts
        if facts.is_failing:
            return []
        return sorted(self.board.open - facts.cleared - facts.unreached - self.errors)

    def recheck(self) -> Steps:
        """One pair of samples upholds what was confirmed before an edit. Otherwise the line stays open."""
        for line in sorted(self.facts.recheck & self.board.open):
            if (yield from self.ask([WHOLE, frozenset([line])])) == ["good", "bad"]:
                self._found(line)
        self.facts.recheck.clear()

    def screen(self) -> Steps:
        """Removes all open lines at once, and searches only if something goes wrong.

        It stops at the first sign of noise, since a steady case may yet find the same line for less.
        """
        lines = self.open
        if not self.board.is_thorough:
            lines = [line for line in lines if not self._was_good_without(line, set())]
        if not any(is_good and gone.issuperset(lines) for gone, is_good in self.facts.seen):
            yield from self.ask(self.parts(lines))
        yield from self.explain(is_patient=False)

    def explain(self, is_patient: bool = True) -> Steps:
        """Searches, if the lines that it is known to need leave a bad sample unexplained."""
        if not all(is_good for _, is_good in self._relevant()):
            yield from self._search(is_patient)

    def finish(self, alone: Iterable[int]) -> Steps:
        """Removes each open line while its neighbours stay, and each of `alone` by itself.

        An exception to a rule matters only while the rule is there, so removing both would hide it.
        """
        lines = self.open
        due = [line for line in lines if not self._was_good_without(line, {line - 1, line + 1})]
        if self.facts.needs or not self.board.is_thorough:  # a search for a line has already tried many sets
            due = []
        has_neighbours = any(line + 1 in due for line in due)
        halves = [due[::2], due[1::2]] if has_neighbours else [due]
        wanted = [part for half in halves for part in self.parts(half)]
        wanted += [frozenset([line]) for line in alone if line in lines]
        yield from self.ask([each for each in dict.fromkeys(wanted) if (each, True) not in self.facts.seen])
        yield from self._search()
        self.facts.cleared.update(self.open)

    def ask(self, sets: list[Lines]) -> Generator[list[Lines], list[Reply], list[Reply]]:
        replies = (yield sets) if sets else []
        for removed, reply in zip(sets, replies, strict=True):
            self._samples += 1
            if reply == "same":
                self.facts.unreached |= removed
            elif reply != "error":
                self.facts.seen.append((removed, reply == "good"))
            elif len(removed) > 1:
                self._most_at_once = min(self._most_at_once, (len(removed) + 1) // 2)
            else:
                self.errors |= removed or set(self.open)
        return replies

    def parts(self, lines: Iterable[int]) -> list[Lines]:
        """Splits lines into the fewest sets that can run, and that hold no group of lines which say the same."""
        parts: list[set[int]] = []
        for line in lines:
            twins = [group - {line} for group in self.board.groups if line in group]
            fitting = (p for p in parts if len(p) < self._most_at_once and not any(t <= p for t in twins))
            if part := next(fitting, None):
                part.add(line)
            else:
                parts.append({line})
        return list(map(frozenset, parts))

    def belief(self) -> Belief:
        return Belief(self.board.size, self.facts.hints, self._relevant(), bool(self._explained))

    def _search(self, is_patient: bool = True) -> Steps:
        while lines := self.open:
            belief = self.belief()
            if (belief.steady < _NOISY and not is_patient) or self._is_hopeless():
                return
            likeliest = int(belief.lines.argmax())
            is_likely = belief.lines[likeliest] > _LIKELY
            if is_likely and likeliest not in lines and likeliest not in self._explained:
                self._explained.add(likeliest)
            elif belief.suspects and not self._wholes():
                yield from self.ask([WHOLE])
            elif self._samples >= _MOST_SAMPLES or belief.lines[lines].sum() < _DOUBT:
                if self._wholes() and not any(self._wholes()):
                    self.facts.is_failing = True
                elif untried := [line for line in lines if not self._was_tried(line)]:
                    yield from self.ask(self.parts(untried))
                    continue
                return
            elif is_likely and likeliest in lines:
                yield from self._confirm(likeliest, belief)
            else:
                yield from self.ask(self.parts(belief.most_telling(lines))[:1] or [WHOLE])

    def _confirm(self, line: int, belief: Belief) -> Steps:
        """Draws one fresh pair, or waits for the case that is already testing this line."""
        if self.board.confirming.setdefault(line, self.facts) is not self.facts:
            yield []
            return
        replies = yield from self.ask([WHOLE, frozenset([line])])
        del self.board.confirming[line]
        if set(replies) <= {"good", "bad"}:
            confirmation = self._confirmations[line]
            confirmation.add((replies[0] == "good", replies[1] == "good"), belief.rates(line))
            if confirmation.evidence >= self.board.proof:
                self._found(line)

    def _found(self, line: int) -> None:
        self.facts.needs.add(line)
        self._explained.add(line)
        self.board.open.discard(line)
        self._samples = 0

    def _is_hopeless(self) -> bool:
        """A quick search gives up on a case that is mostly bad with the whole prompt."""
        wholes = self._wholes()
        return not self.board.is_thorough and wholes.count(False) > max(wholes.count(True), 1)

    def _wholes(self) -> list[bool]:
        return [is_good for removed, is_good in self.facts.seen if not removed]

    def _relevant(self) -> list[tuple[Lines, bool]]:
        return [each for each in self.facts.seen if self._explained.isdisjoint(each[0])]

    def _was_tried(self, line: int) -> bool:
        """A bad sample without many lines may be due to another of them, so it does not count."""
        if self._samples >= _MOST_SAMPLES:
            return any(line in removed for removed, _ in self._relevant())
        return self._was_good_without(line, set()) or (frozenset([line]), False) in self.facts.seen

    def _was_good_without(self, line: int, kept: set[int]) -> bool:
        return any(is_good and line in gone and kept.isdisjoint(gone) for gone, is_good in self.facts.seen)
