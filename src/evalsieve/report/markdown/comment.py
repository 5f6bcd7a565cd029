"""The comment's parts in order, with as much detail as the size limit leaves room for."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from evalsieve.report import blast, slices
from evalsieve.report.figures import count
from evalsieve.report.inert import for_terminal
from evalsieve.report.markdown.links import Links
from evalsieve.report.markdown.syntax import VOICE, bullets, code, fenced, folded, paragraph
from evalsieve.report.markdown.tables import MARKS, example, slice_table
from evalsieve.report.remarks import every_edit, footer, problems, remarks
from evalsieve.report.summary import Found, failures_and_fixes, headline, summary_line, tone
from evalsieve.report.words import listed
from evalsieve.result.model import Result

_OPEN_ROWS = 8
_OPEN_REMARKS = 8
_OPEN_ERRORS = 5
_NO_LINKS = Links()


class Room(NamedTuple):
    """How much of each part is shown."""

    failing_rows: int
    listed: int = 0  # items in each list; with 0, only what blocks is shown
    examples: int = 0
    folded_examples: int = 0
    width: int = 120  # characters of each text


def render_markdown(result: Result, links: Links = _NO_LINKS, limit: int = 65_536) -> str:
    """At most `limit` code points. The verdict and the failing slices are the last to be left out."""
    comment = _Comment(result, links)
    for room in _rooms(comment.failing):
        text = for_terminal("\n\n".join(filter(None, comment.blocks(room)))) + "\n"
        if len(text) <= limit:
            return text
    title = for_terminal(comment.title)
    # A title is cut before its first name, never inside the code span that keeps the name inert.
    return title if len(title) <= limit else title.partition("`")[0].rstrip(": ")[: max(limit, 0)]


def _rooms(failing: int) -> Iterator[Room]:
    yield Room(failing, listed=100, examples=5, folded_examples=20, width=400)
    yield Room(failing, listed=40, examples=5, folded_examples=5, width=400)
    yield Room(failing, listed=15, examples=5, width=300)
    yield Room(failing, listed=5, examples=3, width=200)
    yield Room(failing, listed=2, examples=1)
    yield Room(failing)
    while failing := failing * 3 // 4:
        yield Room(failing)


def _wrapped(message: str) -> str:
    """A fence scrolls sideways, which would hide the fix at the end of a long line."""
    return "\n".join(textwrap.fill(line, 100, break_on_hyphens=False) for line in message.split("\n"))


class _Comment:
    def __init__(self, result: Result, links: Links) -> None:
        self.result = result
        self.links = links
        self.compared = result.command == "check"
        self.title = f"### {MARKS[tone(result)]} {headline(result, VOICE)}"
        self.rows = [row for row in slices.rows(result) if row.state != "error" or row.slice.head is not None]
        self.failing = sum(row.state == "fail" for row in self.rows)
        self.cases = failures_and_fixes(result)
        self.remarks = [f"**{topic}:** {text}" for topic, text in remarks(result, self.rows, VOICE)]
        self.edits = every_edit(result, VOICE)

    def blocks(self, room: Room) -> Iterator[str]:
        open_rows, other_rows = self._split_rows(room)
        open_cases, other_cases = self._split_cases(room)
        yield self.title
        yield paragraph(summary_line(self.result, VOICE))
        yield from self._problems(room)
        yield slice_table(open_rows, self.compared)
        if self.failing > room.failing_rows:
            yield f"{count(self.failing - room.failing_rows, 'more failing slice')} left out."
        yield from self._remarks(room)
        if room.listed and (radius := blast.blast_radius(self.result, VOICE)):
            yield "**Blast radius.** " + " ".join(radius)
        yield from (example(*found, self.links, room.width) for found in open_cases)
        yield self._other_examples(other_cases, bool(open_cases), room)
        if room.listed:
            yield self._details(other_rows, bool(open_rows), room)
        if small_print := " · ".join(filter(None, [footer(self.result, VOICE), *self.links.to_report()])):
            yield f"<sub>{small_print}</sub>"

    def _problems(self, room: Room) -> Iterator[str]:
        if self.result.verdict == "error" and self.failing:
            yield "Some evals have no verdict. Of those that have one, the slices marked ❌ block."
        elif self.result.verdict == "error":
            yield "There is no verdict. This does not mean that anything got worse."
        found = problems(self.result)
        shown = found[: min(max(room.listed, 1), _OPEN_ERRORS)]
        for suite, message in shown:
            yield "" if suite is None else f"**Could not run** {code(suite)}:"
            yield fenced(_wrapped(message[: 10 * room.width]), 5 * room.width)
        if len(found) > len(shown):
            yield f"{count(len(found) - len(shown), 'more error')} left out."

    def _remarks(self, room: Room) -> Iterator[str]:
        shown = self.remarks[: room.listed]
        yield bullets(shown[:_OPEN_REMARKS])
        yield folded("More notes", bullets(shown[_OPEN_REMARKS:]))
        if left := len(self.remarks) - len(shown):
            yield f"{count(left, 'note')} left out."

    def _split_rows(self, room: Room) -> tuple[list[slices.Row], list[slices.Row]]:
        quiet = self.result.verdict == "pass" and self.compared
        shown = max(self.failing, _OPEN_ROWS) if room.listed else room.failing_rows
        # A few passing rows give a failing one its scale; after several failing rows they only bury them.
        passing_until = 0 if quiet else _OPEN_ROWS // 2 if self.compared else _OPEN_ROWS
        opened: list[slices.Row] = []
        others: list[slices.Row] = []
        for index, row in enumerate(self.rows):
            overfits = row.kind == "holdout" and row.suite.overfitting and room.listed > 0
            until = (
                shown if row.notable or (row.kind == "holdout" and not quiet) else min(shown, passing_until)
            )
            is_open = overfits or index < until
            (opened if is_open else others).append(row)
        return opened, others

    def _split_cases(self, room: Room) -> tuple[list[Found], list[Found]]:
        """A passing comment folds its fixes, unless a reviewer must confirm having read them."""
        quiet = self.result.verdict == "pass" and self.result.review == "optional"
        worse = sum(case.status != "fixed" for _, case in self.cases)
        shown = min(room.examples, min(worse, 3) if quiet else 3)
        return self.cases[:shown], self.cases[shown:]

    def _other_examples(self, cases: list[Found], more: bool, room: Room) -> str:
        if not cases:
            return ""
        fixed = sum(case.status == "fixed" for _, case in cases)
        tally = ((len(cases) - fixed, "failing case"), (fixed, "fixed case"))
        label = " and ".join(count(n, f"more {noun}" if more else noun) for n, noun in tally if n)
        shown = [example(*found, self.links, room.width) for found in cases[: room.folded_examples]]
        if not shown:
            return f"{label} left out; the HTML report has every case."
        if left := len(cases) - len(shown):
            shown.append(f"{count(left, 'more case')} left out; the HTML report has every case.")
        return folded(label, "\n\n".join(shown))

    def _details(self, rows: list[slices.Row], more: bool, room: Room) -> str:
        parts = {}
        if rows:
            label = count(len(rows), "more slice" if more else "slice")
            parts[label] = slice_table(rows[: room.listed], self.compared)
            if left := len(rows[room.listed :]):
                parts[label] += f"\n\n{count(left, 'more slice')} left out."
        chains, total = blast.chains(self.result, VOICE, room.listed)
        if chains:
            parts["what the change reaches"] = "From each changed file:\n\n" + bullets(chains, total)
        if self.edits:
            edits = bullets(self.edits[: room.listed], len(self.edits))
            parts["every edit to the evals"] = f"Edits:\n\n{edits}"
        return folded(listed(list(parts)).capitalize(), "\n\n".join(parts.values()))
