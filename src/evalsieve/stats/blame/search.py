"""The search on all of a suite's broken cases: the clearest first, and then those that its cause does not explain."""

from collections.abc import Sequence

from evalsieve.stats.blame.case_search import CaseSearch, Steps
from evalsieve.stats.blame.model import (
    HEAD,
    SAMPLES_FOR_A_FURTHER_CAUSE,
    SAMPLES_FOR_OTHER_CASES,
    Draw,
    Explanation,
    Finding,
    Part,
    Symptom,
    Variants,
)

_MOST_UNEXPLAINED = 2  # cases, before the search gives up
_FOR_A_CASE, _FOR_A_DOUBTFUL_CASE = 200, 20  # the most samples


class Search:
    """Drive `steps`, and stop whenever the budget ends: `findings` and `unsolved` always hold."""

    def __init__(
        self,
        diff: Part,
        symptoms: Sequence[Symptom],
        variants: Variants,
        max_calls: int | None = None,
    ) -> None:
        """`max_calls` is given if the user asked for the search. Otherwise it spends little once it has a cause."""
        self._diff, self._symptoms, self._variants = diff, symptoms, variants
        self._spare = max((max_calls or 0) // 5, SAMPLES_FOR_OTHER_CASES)  # for cases with a known cause
        self._for_a_further_cause = _FOR_A_CASE if max_calls else SAMPLES_FOR_A_FURTHER_CAUSE
        self._searches: list[CaseSearch] = []
        self._same_request: list[tuple[int, Explanation]] = []
        self._hints: list[Explanation] = []
        self._current: CaseSearch | None = None
        self.causes: list[Explanation] = []  # of the cases that it has finished with

    def try_first(self, explanation: Explanation) -> None:
        """Takes in a cause that was confirmed elsewhere, even in the middle of a case."""
        if explanation not in (*self._hints, *self.causes):
            self._hints.append(explanation)
            if self._current:
                self._current.try_first(explanation)

    @property
    def findings(self) -> list[Finding]:
        explained = [(search.index, search.found) for search in self._searches if search.found]
        findings: dict[Explanation, Finding] = {}
        for index, explanation in explained + self._same_request:
            findings.setdefault(explanation, Finding(explanation, [])).symptoms.append(index)
        return list(findings.values())

    @property
    def searched(self) -> list[int]:
        return [search.index for search in self._searches]

    @property
    def unsolved(self) -> list[CaseSearch]:
        """Beside a finding, a case that may never have been worse is not counted, nor one that it seems to explain."""
        return [
            search
            for search in self._searches
            if not (search.found or search.seems_favoured)
            and (self._symptoms[search.index].confirmed or not self.findings)
        ]

    def steps(self) -> Steps:
        for index in range(len(self._symptoms)):
            same = (each for each in self.causes if self._variants.kind(index, each.edits) == "base")
            if explanation := next(same, None):
                self._same_request.append((index, explanation))
            elif self._spare > 0 and len(self.unsolved) < _MOST_UNEXPLAINED:
                yield from self._take_up(index, self.causes)
                self._current, self.causes = None, [finding.explanation for finding in self.findings]

    def _take_up(self, index: int, known: Sequence[Explanation]) -> Steps:
        """A case that the check did not confirm may just be flaky, so it must first fail on head again."""
        symptom = self._symptoms[index]
        if not symptom.confirmed:
            self._spare -= bool(known)
            if (yield [Draw(index, HEAD)])[0] is not False:
                return
        is_worth_it = symptom.confirmed and not self.unsolved
        further = self._for_a_further_cause if is_worth_it else _FOR_A_DOUBTFUL_CASE
        search = self._current = CaseSearch(index, symptom, self._diff, self._variants, known)
        self._searches.append(search)
        for hint in (each for each in self._hints if each not in known):
            search.try_first(hint)
        yield from search.steps(further if known else _FOR_A_CASE)
        if search.found in known or (known and not search.found and search not in self.unsolved):
            self._spare -= search.drawn
