"""What `cases generate` made. Paths start at the repository's root, lines count from 1, and secrets are redacted."""

from typing import Literal

from msgspec import Struct, field

from evalsieve.result.coverage import SearchEstimate
from evalsieve.result.model import FORMAT, Calls, Spend

# What became of a draft.
#   malformed       the reply is no valid case
#   duplicate       it repeats an earlier draft, a case of the suite, or the question of a held-out one
#   unsent          its request does not hold the line
#   unrunnable      the target or a check failed on it
#   fails_with      it fails with the line
#   passes_without  it passes without the line
Outcome = Literal["kept", "malformed", "duplicate", "unsent", "unrunnable", "fails_with", "passes_without"]


class Draft(Struct, frozen=True):
    outcome: Outcome
    problem: str = ""  # why it is malformed or unrunnable


class DraftedLine(Struct, kw_only=True):
    """One uncovered instruction."""

    path: str
    line: int
    end_line: int
    text: str
    status: Literal["kept", "none_kept", "redundant", "unfinished"] = "unfinished"
    case: str | None = None  # the id of the one that was kept
    drafts: list[Draft] = []


class Generation(Struct, kw_only=True):
    format: int = FORMAT
    verdict: Literal["pass", "error"] = "pass"
    errors: list[str] = []
    notes: list[str] = []
    suite: str
    model: str  # that drafted
    out: str | None = None  # None if no file was written
    cases: int = 0
    covered: int = 0  # the instructions that needed no draft
    lines: list[DraftedLine] = []
    next_step: str = ""  # how to add the file to the suite
    estimate: SearchEstimate | None = None  # set by a dry run
    calls: Calls = field(default_factory=Calls)
    spend: Spend = field(default_factory=Spend)
