"""What the search that follows a block found. Paths start at the repository's root, and lines are head's, from 1."""

from typing import Literal

from msgspec import Struct

BlameOutcome = Literal["named", "narrowed", "spread", "unfinished", "skipped"]


class Place(Struct, frozen=True):
    path: str
    line: int
    end_line: int


class Sentence(Struct, frozen=True):
    """A changed sentence of a line. The side that lacks it has an empty text."""

    removed: str
    added: str


class Recovery(Struct, frozen=True):
    """A figure of a culprit's first case, with the culprit and without, from the samples that confirmed it."""

    measure: Literal["pass_rate", "mean", "cost", "tokens", "latency"]  # the last three are for one answer
    head: float
    undone: float
    base: float  # from the check's samples of the same cases
    samples: int  # on each side
    metric: str | None = None  # whose rate or mean it is; None for the cases' own passes


class Culprit(Struct, frozen=True, kw_only=True):
    """A part of the diff whose undoing was confirmed to help. Secrets in its text are redacted.

    Where the part only deletes lines, `line` is the one before them, or else the one after.
    Where it is a whole file (added, deleted, renamed or binary), `line` is 1.
    """

    path: str
    line: int
    end_line: int
    cases: list[str]  # the ids of those that do better without it
    suite: str
    removed: list[str] = []  # the diff's `-` lines, without that sign or line ends
    added: list[str] = []  # its `+` lines
    undo: str | None = None  # replaces `line` to `end_line`, line ends included; None if no text can
    sentence: Sentence | None = None  # if the rest of the line's edit is harmless
    file: Literal["edited", "added", "deleted", "renamed", "binary"] = "edited"
    # together: it hurts only with the suite's other culprits, so undoing any one helps.
    # each: so do they on their own, and the cases recover only if all are undone.
    company: Literal["alone", "together", "each"] = "alone"
    restores: Recovery


class BlameSearch(Struct, frozen=True, kw_only=True):
    """How the search went in one blocked suite.

    named       its culprits are in the result's `blame`
    narrowed    the cause probably lies in `suspects`, but no line was confirmed
    spread      no one part explains it
    unfinished  it ended before it had narrowed anything
    skipped     there is nothing to search
    """

    suite: str
    outcome: BlameOutcome
    reason: str | None = None  # a sentence on why it went no further
    suspects: list[Place] = []
    parts: int = 0  # of the diff that reach the suite
    cases: list[str] = []  # the ids of those that it searched on
    unexplained: list[str] = []  # those of them for which no cause is confirmed
    calls: int = 0  # made by this run, and counted in the result's too
