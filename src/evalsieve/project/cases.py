"""A test case, as the rest of the program sees it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from evalsieve.attachment import Attachment, key_parts
from evalsieve.checks.base import Check
from evalsieve.project.cells import Cell
from evalsieve.providers.config import Model

Message = dict[str, Any]  # a chat message, with a `role` and a `content`

STARTER_TAG = "starter"  # on the cases that `init` writes
CRITICAL_CANNOT_FAIL = (
    "it is critical, but its checks only give scores, so it cannot fail. "
    "Give one a `min_score`, or add one that can."
)


class Filled(msgspec.Struct, frozen=True):
    """A suite's prompt as one revision renders it for a case, and the variables that it saw."""

    prompt: str | list[Message]
    vars: dict[str, Any]


class Case(msgspec.Struct, frozen=True, gc=False):
    """One input for the target, and the checks on its answer. `CaseSpec` is the form that users write."""

    id: str
    input: str | list[Message]
    checks: list[Check] = []  # the suite's, then its own
    vars: dict[str, Any] = {}
    turns: list[str] = []  # what the user says after each reply
    tool_results: dict[str, Any] = {}
    tags: list[str] = []
    critical: bool = False
    expected: str | None = None
    file: str = ""
    line: int | None = None
    inherited: int = 0  # how many of `checks` are the suite's
    trimmed: bool = False  # this run leaves out its judge
    var_files: dict[str, str] = {}  # for each of `vars` that was read from a file, its path as written
    cells: tuple[str, ...] = ()  # those of `vars` that are a spreadsheet's cells
    files: list[Attachment] = []  # the images and PDFs that go with `input`
    filled: Filled | None = None  # in a suite with `input` or `template: promptfoo`, once it is put to a side
    input_column: str = ""  # the dataset's own name for `input`, which a template may use too

    @property
    def for_code(self) -> "Case":
        """The case as the user's code gets it: where there is a rendered prompt, that is the input."""
        return (
            replace(self, input=self.filled.prompt, vars=self.filled.vars, filled=None)
            if self.filled
            else self
        )

    @property
    def question(self) -> tuple[Any, ...]:
        """The fields that the target is given. The checks and the expected answer are not among them.

        A variable's file counts by its path: an edit to it changes the target, as one to a prompt does.
        An attached file counts by its content alone.
        """
        files = {name: {"$file": path} for name, path in self.var_files.items()}
        variables = self.vars | files if files else self.vars
        return self.input, variables, self.turns, self.tool_results, *key_parts(self.files)

    @property
    def variables(self) -> dict[str, Any]:
        """The input and `vars` as a template of data sees them, with the cells marked."""
        cells = {name: Cell(self.vars[name]) for name in self.cells}
        return {self.input_column or "input": self.input, "input": self.input, **self.vars, **cells}

    @property
    def metrics(self) -> set[str]:
        """The metrics that its checks may count towards."""
        return {name for check in self.checks if (name := check.metric_name)}

    @property
    def compares(self) -> bool:
        """Whether some check holds head's answer against base's."""
        return any(check.compares for check in self.checks)

    @property
    def only_compares(self) -> bool:
        """Whether it has no check that says anything without a base."""
        return self.compares and all(check.compares for check in self.checks)

    @property
    def may_read_fields(self) -> bool:
        return any(check.field_read or check.functions for check in self.checks)

    @property
    def place(self) -> str:
        """The case's file, line and id, for error messages."""
        return place_of(self.file, self.line, self.id)


def question_key(case: Case) -> bytes:
    """Returns a key that is equal for cases that ask the same thing, whatever their ids."""
    return msgspec.json.encode(case.question, order="sorted")


def place_of(file: str, line: int | None, case_id: object) -> str:
    """Formats a location for an error message, as in "cases.yaml, line 3, case `refund`"."""
    return f"{file}{f', line {line}' if line else ''}{f', case `{case_id}`' if case_id is not None else ''}"


def with_default_vars(case: Case, defaults: Mapping[str, Any]) -> Case:
    """Returns the case with each of `defaults` that it does not set itself."""
    return replace(case, vars={**defaults, **case.vars}) if defaults.keys() - case.vars.keys() else case


def graded_alone(case: Case) -> Case:
    """Returns the case without the checks that need a base."""
    return replace(case, checks=[c for c in case.checks if not c.compares]) if case.compares else case


def without_models(checks: Sequence[Check]) -> list[Check]:
    """Returns the checks without their grading models, to tell a new judge from new criteria."""
    return [replace(check, model=None) if check.model else check for check in checks]


def judge_models(cases: Iterable[Case]) -> list[Model]:
    """Returns each model that judges any of the cases, once."""
    models = (check.model for case in cases for check in case.checks if check.is_judge and check.model)
    return list({id(model): model for model in models}.values())
