"""A case and its checks, validated and with their variables filled in."""

from typing import Any

from msgspec import Struct

from evalsieve.project.config import Model

Message = dict[str, Any]


class Check(Struct, frozen=True, omit_defaults=True):
    """Equal checks score alike, given the same code behind a `python` check."""

    kind: str  # a key of `CheckSpec`
    value: Any  # for `contains`, a list of phrases of which any will do; for tools, `ToolExpectation`s
    negated: bool = False
    metric: str | None = None
    ignore_case: bool = False
    trim: bool = True
    min_score: float | None = None
    model: Model | None = None  # for `judge` and `similar`
    context: str | None = None
    file: str | None = None  # where a JSON Schema came from, relative to the config


class Case(Struct, frozen=True):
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
        """All of the case that a target sees."""
        return self.input, self.vars, self.turns, self.tool_results

    @property
    def place(self) -> str:
        return place_of(self.file, self.line, self.id)


def place_of(file: str, line: int | None, case_id: object) -> str:
    return f"{file}{f', line {line}' if line else ''}{f', case `{case_id}`' if case_id is not None else ''}"
