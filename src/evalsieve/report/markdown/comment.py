"""The comment's parts in order, with as much detail as the size limit leaves room for."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Struct

from evalsieve.report import blast, examples, slices
from evalsieve.report.figures import count
from evalsieve.report.inert import for_terminal
from evalsieve.report.markdown.syntax import VOICE, bullets, code, fenced, folded, table
from evalsieve.report.remarks import edit_in_words, footer, problems, remarks
from evalsieve.report.summary import Found, failures_and_fixes, headline, summary_line
from evalsieve.result.model import CaseResult, Result, SuiteResult

_OPEN_ROWS = 8
_OPEN_REMARKS = 8
_MARKS = {
    "fail": "❌",
    "error": "⚠️",
    "accepted": "☑️",
    "close": "❔",
    "low": "🔸",
    "pass": "✅",
    "holdout": "➖",
}


class Links(Struct, frozen=True):
    source: str | None = None  # `/<path>#L<line>` is added
    report: str | None = None  # the HTML report; a case's anchor is added


class Room(NamedTuple):
    """How much of each part is shown."""

    failing_rows: int
    listed: int  # items in each list
    examples: int
    folded_examples: int
    width: int  # characters of each text


def render_markdown(result: Result, links: Links = Links(), limit: int = 65_536) -> str:  # noqa: B008
    """At most `limit` code points. The verdict and the failing slices are the last to be left out."""
    comment = _Comment(result, links)
    for room in _rooms(sum(row.state == "fail" for row in comment.rows)):
        text = for_terminal("\n\n".join(filter(None, comment.blocks(room)))) + "\n"
        if len(text) <= limit:
            return text
    title = for_terminal(comment.title())
    return (title if len(title) <= limit else title.partition(":")[0])[: max(limit, 0)]


def _rooms(failing: int) -> Iterator[Room]:
    for rest in (
        (100, 5, 20, 400),
        (40, 5, 5, 400),
        (15, 5, 0, 300),
        (5, 3, 0, 200),
        (2, 1, 0, 120),
        (0, 0, 0, 120),
    ):
        yield Room(failing, *rest)
    while failing:
        failing = failing * 3 // 4
        yield Room(failing, 0, 0, 0, 120)


class _Comment:
    def __init__(self, result: Result, links: Links) -> None:
        self.result = result
        self.links = links
        self.rows = slices.rows(result)
        self.cases = failures_and_fixes(result)
        self.remarks = remarks(result, self.rows, VOICE)

    def title(self) -> str:
        result = self.result
        mark = _MARKS[result.verdict]
        if result.verdict == "pass" and any(suite.status == "unchecked" for suite in result.suites):
            mark = _MARKS["error"]
        elif result.verdict == "pass" and result.estimate:
            mark = "🧮"
        return f"### {mark} {headline(result, VOICE)}"

    def blocks(self, room: Room) -> Iterator[str]:
        open_rows, other_rows = self._split_rows(room)
        open_cases, other_cases = self._split_cases(room)
        yield self.title()
        if room.listed:
            yield _paragraph(summary_line(self.result, VOICE))
        yield from self._problems(room)
        yield self._table(open_rows)
        if hidden := sum(row.state == "fail" for row in other_rows):
            yield f"{count(hidden, 'more failing slice')} left out for lack of room."
        said = [f"**{topic}:** {text}" for topic, text in self.remarks[: room.listed]]
        yield bullets(said[:_OPEN_REMARKS], 0 if said[_OPEN_REMARKS:] else len(self.remarks))
        yield folded(
            "More notes",
            (said[_OPEN_REMARKS:] and bullets(said[_OPEN_REMARKS:], len(self.remarks) - _OPEN_REMARKS)) or "",
        )
        if room.listed and (radius := blast.blast_radius(self.result, VOICE)):
            yield "**Blast radius.** " + " ".join(radius)
        yield from (self._example(suite, case, room) for suite, case in open_cases)
        yield self._other_examples(other_cases, bool(open_cases), room)
        if room.listed:
            yield folded(*self._details(other_rows, bool(open_rows), room))
        report = f" · [full report]({_url(self.links.report)})" if self.links.report else ""
        yield f"<sub>{footer(self.result, VOICE)}{report}</sub>"

    def _problems(self, room: Room) -> Iterator[str]:
        found = problems(self.result)
        if self.result.verdict == "error":
            worse = any(row.state == "fail" for row in self.rows)
            yield (
                "Some evals have no verdict, and others got worse."
                if worse
                else "There is no verdict: this does not say that anything got worse."
            )
        shown = found[: min(max(room.listed, 1), 5)]
        for suite, message in shown:
            yield "" if suite is None else f"**Could not run** {code(suite)}:"
            yield fenced(message, 5 * room.width)
        if len(found) > len(shown):
            yield f"{count(len(found) - len(shown), 'more error')} left out."

    def _split_rows(self, room: Room) -> tuple[list[slices.Row], list[slices.Row]]:
        failing = sum(row.state == "fail" for row in self.rows)
        quiet = self.result.verdict == "pass" and self.result.command == "check"
        shown = min(failing, room.failing_rows) if failing >= _OPEN_ROWS or not room.listed else _OPEN_ROWS
        opened, others = [], []
        for index, row in enumerate(self.rows):
            overfits = row.kind == "holdout" and row.suite.overfitting and room.listed > 0
            is_open = overfits or (index < shown and (row.notable or not quiet))
            (opened if is_open else others).append(row)
        return opened, others

    def _split_cases(self, room: Room) -> tuple[list[Found], list[Found]]:
        """A passing comment folds its fixes, unless a reviewer must confirm having read them."""
        quiet = self.result.verdict == "pass" and self.result.review == "optional"
        worse = sum(case.status != "fixed" for _, case in self.cases)
        shown = min(room.examples, worse, 3) if quiet else min(room.examples, max(worse, 3))
        return self.cases[:shown], self.cases[shown:]

    def _table(self, rows: list[slices.Row]) -> str:
        if not rows:
            return ""
        compared = self.result.command == "check"
        header = slices.columns(compared, "This PR")
        body = []
        for row in rows:
            cells = row.cells(compared)
            if row.state == "fail":
                cells[-2] = f"**{cells[-2]}**"
            body.append([_MARKS[row.state], row.label(VOICE), *cells])
        return table(["", "Slice", *header], "|---|---|" + "--:|" * len(header), body)

    def _example(self, suite: SuiteResult, case: CaseResult, room: Room) -> str:
        about = [examples.circumstances(suite, case, VOICE, "this PR"), *self._case_links(suite, case)]
        first, *rest = (_cells(line, room.width) for line in examples.example_lines(case, room.width))
        return f"**{examples.title(case, VOICE)}** {' · '.join(about)}\n\n{table(first, '|:--|:--|', rest)}"

    def _case_links(self, suite: SuiteResult, case: CaseResult) -> Iterator[str]:
        # An old form's place is in base, which `source` does not point at.
        if self.links.source and case.file and not case.old_form and ".." not in case.file.split("/"):
            path = quote(case.file, errors="replace") + (f"#L{case.line}" if case.line else "")
            yield f"[case]({_url(self.links.source.rstrip('/'))}/{path})"
        if self.links.report:
            yield f"[full record]({_url(self.links.report.partition('#')[0])}#{examples.anchor(suite, case)})"

    def _other_examples(self, cases: list[Found], more: bool, room: Room) -> str:
        if not cases:
            return ""
        fixed = sum(case.status == "fixed" for _, case in cases)
        tally = ((len(cases) - fixed, "failing case"), (fixed, "fixed case"))
        label = " and ".join(
            count(number, ("more " if more else "") + noun) for number, noun in tally if number
        )
        shown = [self._example(suite, case, room) for suite, case in cases[: room.folded_examples]]
        if not shown:
            return f"{label} left out; the full report has every case."
        if left := len(cases) - len(shown):
            shown.append(f"{count(left, 'more case')} left out; the full report has every case.")
        return folded(label, "\n\n".join(shown))

    def _details(self, rows: list[slices.Row], more: bool, room: Room) -> tuple[str, str]:
        parts = {}
        if rows:
            left = (
                f"\n\n{count(len(rows) - room.listed, 'more slice')} left out." if rows[room.listed :] else ""
            )
            parts[count(len(rows), "more slice" if more else "slice")] = (
                self._table(rows[: room.listed]) + left
            )
        chains, total = blast.chains(self.result, VOICE, room.listed)
        if chains:
            parts["what the change reaches"] = "**What the change reaches**\n\n" + bullets(chains, total)
        if any(len(suite.edits) > 6 for suite in self.result.suites):
            edits = [(suite.name, edit) for suite in self.result.suites for edit in suite.edits]
            said = [f"{code(name)}: {edit_in_words(edit, VOICE)}" for name, edit in edits[: room.listed]]
            parts["edits to the evals"] = "**Edits to the evals**\n\n" + bullets(said, len(edits))
        return ", ".join(parts).capitalize(), "\n\n".join(parts.values())


def _paragraph(text: str) -> str:
    """A line that may start with a metric's name, such as "1.", which would start a list."""
    first = text.partition(" ")[0]
    return f"Figures: {text}" if first.endswith((".", ")")) or first.startswith("``") else text


def _cells(line: examples.Line, width: int) -> list[str]:
    mark = "" if line.passed is None else "✅ " if line.passed else "❌ "
    aside = line.aside or ("" if line.text.strip() else "empty")
    text = [code(line.text, width) if line.text.strip() else "", f"*({aside})*" if aside else ""]
    return [(mark + line.label).replace(" ", "&nbsp;"), " ".join(filter(None, text))]


def _url(url: str) -> str:
    return quote(url, safe="/:?&=%#@+,;~", errors="replace")
