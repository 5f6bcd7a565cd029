"""The search over all cases. It yields rounds of draws, and is sent their replies."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Sequence
from itertools import islice

from evalsieve.stats.coverage.case_search import CaseSearch
from evalsieve.stats.coverage.groups import find_group
from evalsieve.stats.coverage.model import Board, CaseFacts, Draw, Lines, Reply, Steps

Rounds = Generator[list[Draw], list[Reply], None]

PROOF = 50  # a line that makes no difference gets this much evidence in at most 1 of this many tests
_SEARCHES_AT_ONCE = 4  # with more, several cases pay to find the same line
_MOST_AT_ONCE = 32
_GROUPS_IN_VAIN = 3


class Search:
    def __init__(
        self,
        size: int,
        wanted: Iterable[int],
        cases: Sequence[CaseFacts],
        proof: float = PROOF,
        is_thorough: bool = True,
    ) -> None:
        """Of `size` lines, it looks for a case that needs each of `wanted`. What it finds goes into `cases`."""
        needed = {line for facts in cases for line in facts.needs}
        groups = [group for facts in cases for group in facts.groups]
        self.board = Board(size, set(wanted) - needed, proof, groups, is_thorough)
        self._cases = [CaseSearch(self.board, facts) for facts in cases]

    def undecided(self) -> set[int]:
        """The lines that no case is known to need, and that some case has not been tried without."""
        return self.board.open & {line for case in self._cases for line in (*case.open, *case.errors)}

    def unfinished_cases(self) -> list[int]:
        return [at for at, case in enumerate(self._cases) if case.open]

    def rounds(self) -> Rounds:
        cases, order = self._cases, self._likeliest_first()
        width = min(max(_SEARCHES_AT_ONCE, len(cases) // _MOST_AT_ONCE), _MOST_AT_ONCE)
        yield from _side_by_side(((at, cases[at].recheck()) for at in order), _MOST_AT_ONCE)
        yield from _side_by_side(((at, cases[at].screen()) for at in order), width)
        yield from _side_by_side(((at, cases[at].explain()) for at in order), width)
        searched = [at for at in order if cases[at].facts.seen]
        if self.board.is_thorough:
            yield from self._groups(searched)
        alone = self._likeliest_cases()
        yield from _side_by_side(
            ((at, cases[at].finish(alone[at])) for at in order), min(4 * width, _MOST_AT_ONCE)
        )

    def _groups(self, order: Sequence[int]) -> Rounds:
        """One case at a time, since one group often explains many cases."""
        in_vain = 0

        def steps(case: CaseSearch) -> Steps:
            nonlocal in_vain
            in_vain += yield from find_group(case)

        yield from _side_by_side(
            ((at, steps(self._cases[at])) for at in order if in_vain < _GROUPS_IN_VAIN), 1
        )

    def _likeliest_first(self) -> list[int]:
        """Each line's likeliest case, then each line's second likeliest, and so on."""
        best = {}
        for at, case in enumerate(self._cases):
            hinted = ((hint, line) for line, hint in case.facts.hints.items() if line in self.board.open)
            best[at] = max(hinted, default=(0.0, -1))
        taken: Counter[int] = Counter()
        turns = {}
        for at in sorted(best, key=lambda at: -best[at][0]):
            hint, line = best[at]
            turns[at] = (not hint, taken[line])
            taken[line] += 1
        return sorted(turns, key=turns.__getitem__)

    def _likeliest_cases(self) -> dict[int, list[int]]:
        """For each case, the open lines that no other case looks likelier to need."""
        lines = defaultdict(list)
        able = [(at, case.facts.hints) for at, case in enumerate(self._cases) if not case.facts.is_failing]
        for line in sorted(self.board.open):
            if hinted := [(hints[line], -at) for at, hints in able if line in hints]:
                lines[-max(hinted)[1]].append(line)
        return lines


def _side_by_side(searches: Iterable[tuple[int, Steps]], width: int) -> Rounds:
    """Runs `width` searches at a time, in a fixed order, so that a rerun asks for the same samples."""
    waiting = iter(searches)
    asking: list[tuple[int, Steps, list[Lines]]] = []
    while True:
        started = ((at, steps, sets) for at, steps in waiting if (sets := next(steps, None)) is not None)
        asking += islice(started, width - len(asking))
        if not asking:
            return
        replies = iter((yield [Draw(at, removed) for at, _, sets in asking for removed in sets]))
        answered, asking = asking, []
        for at, steps, sets in answered:
            try:
                asking.append((at, steps, steps.send(list(islice(replies, len(sets))))))
            except StopIteration:
                continue
