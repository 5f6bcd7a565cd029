"""How each slice has moved over the recorded runs."""

from typing import Literal

from msgspec import Struct

SliceKind = Literal["suite", "tag", "holdout"]
Cause = Literal["provider", "repository", "judge"]
Falls = list[tuple[str | None, float]]  # each tag, or None for the suite, and its change


class Run(Struct):
    created: str
    commit: str
    edited: bool  # the working tree differed from the commit


class Point(Struct, omit_defaults=True):
    """One slice in one run."""

    quality: float  # the share of its cases that passed
    cost: float | None  # the mean per answer
    in_tokens: bool
    latency_ms: float | None  # the median
    means: dict[str, float] = {}  # of each graded metric


class Series(Struct):
    kind: SliceKind
    name: str
    points: list[Point | None]  # one for each run; None where the run did not have the slice


class Change(Struct):
    run: int  # the first with the new one, as an index into `History.runs`
    kind: Literal["model", "judge", "evals"]
    before: str = ""
    after: str = ""


class Suspect(Struct):
    """A commit that reached the suite."""

    commit: str
    subject: str
    through: str  # a changed file, or the reason


class Drop(Struct):
    """A fall beyond noise, on the cases that two runs asked and scored alike."""

    run: int
    since: int
    cause: Cause
    slices: Falls
    commits: list[Suspect] | None = None  # None: this clone cannot list the commits in between
    metric: str | None = None  # the mean that fell; None for the pass rate


class SuiteHistory(Struct):
    name: str
    series: list[Series]
    changes: list[Change]
    drops: list[Drop]


class History(Struct, kw_only=True):
    format: int = 1
    project: str
    runs: list[Run]  # oldest first
    suites: list[SuiteHistory]
    notes: list[str] = []
