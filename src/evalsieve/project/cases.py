"""A test case, as the rest of the program sees it."""

from typing import Any

import msgspec

from evalsieve.checks.base import Check

Message = dict[str, Any]  # a chat message, with a `role` and a `content`


class Case(msgspec.Struct, frozen=True):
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

    @property
    def question(self) -> tuple[Any, ...]:
        """The fields that the target is given. The checks and the expected answer are not among them."""
        return self.input, self.vars, self.turns, self.tool_results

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
