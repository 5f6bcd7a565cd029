"""What the page shows below the verdict: the edit, and the case to read first."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from evalsieve.report import examples
from evalsieve.report.blame import guilty_parts, search_notes
from evalsieve.report.blast_radius import blast_radius
from evalsieve.report.case_order import example_cases
from evalsieve.report.figures import count
from evalsieve.report.html.markup import HTML
from evalsieve.report.sanitize import printable
from evalsieve.result.changes import FileChange, Hunk
from evalsieve.result.model import Result

_KINDS = {"-": "removed", "+": "added", " ": "kept"}
_NO_DIFF = {
    "binary": "It is not text.",
    "large": "Its diff is too large to show.",
    "secrets": "It may hold secrets, so its diff is not shown.",
}


class Line(NamedTuple):
    kind: str  # one of `_KINDS`
    number: int | None  # in head
    text: str


class Cause(NamedTuple):
    title: str  # HTML
    lines: list[Line]
    effect: str  # HTML


class File(NamedTuple):
    change: FileChange
    hunks: list[list[Line]]
    remark: str


class Edit(NamedTuple):
    causes: list[Cause]
    search_notes: list[str]  # HTML
    files: list[File]
    size: str


class Example(NamedTuple):
    title: str  # HTML
    subtitle: str  # HTML
    lines: list[examples.ExampleLine]
    anchor: str
    others: str


def edit(result: Result) -> Edit | None:
    causes = []
    for part in guilty_parts(result):
        first, (removed, added) = part.entries[0], part.sides()
        signed = [*(f"-{line}" for line in removed), *(f"+{line}" for line in added)]
        lines = list(_lines(Hunk(first.line, first.line, signed)))
        causes.append(Cause(part.title(HTML), lines, part.effect(HTML)))
    notes, files = list(search_notes(result, HTML)), list(map(_file, _likeliest_first(result)))
    return Edit(causes, notes, files, count(len(files), "changed file")) if causes or notes or files else None


def _likeliest_first(result: Result) -> list[FileChange]:
    """Sorts the files: blame's suspects, then those that reach the worst suites."""
    suspects = [place.path for search in result.blame_searches for place in search.suspects]
    rank = {path: at for at, path in enumerate(dict.fromkeys([*suspects, *blast_radius(result).changed]))}
    return sorted(result.changes, key=lambda change: rank.get(change.path, len(rank)))


def _file(change: FileChange) -> File:
    remark = _NO_DIFF[change.no_diff] if change.no_diff else ""
    if change.left_out:
        remark = f"{count(change.left_out, 'more changed line')} left out."
    return File(change, [list(_lines(hunk)) for hunk in change.hunks], remark)


def _lines(hunk: Hunk) -> Iterator[Line]:
    number = hunk.line
    for line in hunk.lines:
        kind = _KINDS.get(line[:1], "kept")
        yield Line(kind, None if kind == "removed" else number, printable(line[1:]))
        number += kind != "removed"


def example(result: Result) -> Example | None:
    if not (cases := example_cases(result)):
        return None
    suite, case = cases[0]
    worse = sum(other.status != "fixed" for _, other in cases[1:])
    return Example(
        examples.title(case, HTML),
        examples.subtitle(suite, case, HTML, "now"),
        examples.example_lines(case, sys.maxsize),  # whole, since the script folds what is unchanged
        examples.anchor(suite, case),
        count(worse, "more case") if worse else "",
    )
