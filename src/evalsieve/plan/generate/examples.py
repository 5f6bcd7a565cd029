"""Chooses the case that a draft is modelled on."""

from collections.abc import Sequence

from msgspec.structs import replace

from evalsieve.plan.coverage.hints import case_text, hints
from evalsieve.plan.coverage.variants import Removals
from evalsieve.plan.variants import runs_code
from evalsieve.project.cases import STARTER_TAG, Case

_MOST_TO_RENDER = 20


class Examples:
    def __init__(self, removals: Removals, cases: Sequence[Case]) -> None:
        """The cases are never held-out ones."""
        self._removals = removals
        self._cases = [case for case in cases if STARTER_TAG not in case.tags] or cases
        instructions = [each.text for each in removals.text.instructions]
        self._hints = hints(instructions, list(map(case_text, self._cases)))

    def nearest(self, line: int, changed_by_it: Sequence[str]) -> Case:
        """A case whose answer the line changes, or else the one most like it, if its request holds the line."""
        ranked = sorted(
            zip(self._cases, self._hints, strict=True),
            key=lambda pair: (pair[0].id not in changed_by_it, -pair[1].get(line, 0.0)),
        )
        cases = [case for case, _ in ranked[:_MOST_TO_RENDER]]
        return self._in_own_form(next((case for case in cases if self._holds(case, line)), cases[0]))

    def _in_own_form(self, case: Case) -> Case:
        """A prompt may read the input by a dataset's name for it. In a case file, that is a variable."""
        if not (case.input_column and self._removals.whole.suite.config.prompt):
            return case
        own = replace(case, input="", input_column="", vars={case.input_column: case.input, **case.vars})
        return own if self._removals.is_unchanged(self._removals.whole.request(own), case) else case

    def _holds(self, case: Case, line: int) -> bool:
        """Where code makes the request, only a run could tell."""
        if runs_code(self._removals.whole.suite):
            return True
        return not self._removals.is_unchanged(self._removals.request(case, frozenset([line])), case)
