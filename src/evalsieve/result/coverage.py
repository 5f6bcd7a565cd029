"""What `coverage` found. Paths start at the repository's root, lines count from 1, and secrets are redacted."""

from typing import Literal

from msgspec import Struct, field

from evalsieve.result.blame import Place
from evalsieve.result.model import FORMAT, Calls, Spend

# Why no case notices, the most telling first.
#   redundant  a case notices only when other lines go too
#   unchecked  the answers change, and no check notices
#   unclear    whether the answers change could not be told from their noise
#   no_effect  nothing changes on these cases, beyond noise
#   unsent     no case's request holds it
Reason = Literal["redundant", "unchecked", "unclear", "no_effect", "unsent"]


class InstructionCoverage(Struct, kw_only=True):
    path: str
    line: int
    end_line: int
    text: str
    status: Literal["covered", "uncovered", "undecided"]
    suite: str
    cases: list[str] = []  # that were confirmed to notice; the search stops at the first
    reason: Reason | None = None
    seen_in: list[str] = []  # the cases behind `unchecked` or `redundant`
    same_as: list[Place] = []  # with `redundant`, the other lines


class LineCoverage(Struct):
    """A line is covered if any instruction on it is. One that is undecided has no entry."""

    path: str
    line: int
    status: Literal["covered", "uncovered"]
    cases: list[str]
    reason: Reason | None = None
    partly: bool = False  # it is covered, but not every instruction on it is


class ShownLine(Struct):
    number: int
    pieces: list[tuple[str, int | None]]  # its text, each part with the position of its instruction


class SuiteCoverage(Struct):
    name: str
    cases: int
    failing: list[str] = []  # with the whole prompt, so that they can notice nothing


class SearchEstimate(Struct):
    """From a steady suite to a flaky one."""

    instructions: int
    calls: tuple[int, int]
    cost: tuple[float, float] | None


class Coverage(Struct, kw_only=True):
    format: int = FORMAT
    verdict: Literal["pass", "error"]  # uncovered lines fail nothing
    errors: list[str] = []
    notes: list[str] = []
    lines: list[LineCoverage] = []
    instructions: list[InstructionCoverage] = []
    files: dict[str, list[ShownLine]] = {}
    suites: list[SuiteCoverage] = []
    estimate: SearchEstimate | None = None  # set by a dry run
    calls: Calls = field(default_factory=Calls)
    spend: Spend = field(default_factory=Spend)
