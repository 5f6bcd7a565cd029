"""Renders a result for a terminal or CI log: failures first, and the verdict last, where it stays in view."""

from collections.abc import Iterator, Sequence

import click

from evalsieve.report import examples, plain, slices
from evalsieve.report.blame import guilty_parts, search_notes
from evalsieve.report.blast_radius import describe_blast_radius
from evalsieve.report.case_order import example_cases
from evalsieve.report.crashes import shared_errors
from evalsieve.report.figures import count
from evalsieve.report.footer import footer
from evalsieve.report.formatter import PLAIN
from evalsieve.report.headline import display_status, headline
from evalsieve.report.means import with_mean_rows
from evalsieve.report.notes import notes, run_errors
from evalsieve.report.sanitize import for_terminal, one_line, shortened
from evalsieve.report.summary import summary_line
from evalsieve.result.model import Result, Side

StyledLine = tuple[str, str | None]  # text and style: a colour, "dim" or "bold"

_MAX_EXAMPLES = 10
_MAX_ROWS = 40
_MAX_NOTES = 30
_MAX_CULPRITS = 10
_DIFF_LINES = 12
_TEXT_WIDTH = 400
_DIFF_STYLES = {"-": "red", "+": "green"}
_VERDICT_STYLES = {"pass": "green", "fail": "red", "error": "yellow", "estimate": "bold"}
_ROW_STYLES = {
    "fail": ("FAIL", "red"),
    "error": ("ERROR", "yellow"),
    "accepted": ("accepted", "yellow"),
    "close": ("close", "yellow"),
    "unfinished": ("unfinished", "yellow"),
    "low": ("low", "yellow"),
    "pass": ("ok", None),
    "ungated": ("", None),
    "holdout": ("", "dim"),
}
_CASE_STYLES = {"failed": ("FAIL", "red"), "error": ("ERROR", "yellow"), "ungraded": ("–", "dim")}


def render_terminal(result: Result, *, color: bool, width: int, next_steps: Sequence[str] = ()) -> str:
    table = slices.rows(result)
    sections = [
        *_examples(result, width),
        *(_case_lists(result) if result.command == "run" else ()),
        list(_table(with_mean_rows(table), result.command == "check")),
        list(_notes(result, table, width)),
        list(_errors(result)),
        *_blame(result, width),
        [(line, None) for line in next_steps],
        list(_verdict(result)),
    ]
    return (
        "\n\n".join("\n".join(_styled(line, color) for line in lines) for lines in sections if lines) + "\n"
    )


def _styled(line: StyledLine, color: bool) -> str:
    """Sanitizes and colours a line. This must follow wrapping, which can move `::` to the start of a line."""
    text, style = for_terminal(line[0]).rstrip(), line[1]
    if not color or style is None:
        return text
    return click.style(
        text, dim=style == "dim", bold=style == "bold", fg=None if style in ("dim", "bold") else style
    )


def _wrapped(text: str, style: str | None, width: int, first: str = "") -> Iterator[StyledLine]:
    return ((line, style) for line in plain.wrapped(text, width, first))


def _examples(result: Result, width: int) -> Iterator[list[StyledLine]]:
    cases = example_cases(result)
    for suite, case in cases[:_MAX_EXAMPLES]:
        lines: list[StyledLine] = [(examples.plain_heading(suite, case), "bold")]
        if case.file:
            lines.append((f"  {one_line(case.file, 300)}" + (f":{case.line}" if case.line else ""), "dim"))
        for label, text, passed, annotation, _ in examples.example_lines(case, _TEXT_WIDTH):
            shown = (
                f"{one_line(text, _TEXT_WIDTH, ' ↵ ')} {f'({annotation})' if annotation else ''}".strip()
                or "(empty)"
            )
            style = None if passed is None else "green" if passed else "red"
            lines += _wrapped(shown, style, width, f"  {label:<14}")
        yield lines
    if cases[_MAX_EXAMPLES:]:
        yield [
            (f"{count(len(cases) - _MAX_EXAMPLES, 'more case')} left out; --html shows every answer.", "dim")
        ]


def _case_lists(result: Result) -> Iterator[list[StyledLine]]:
    """Yields a section for each suite, with a line for each case."""
    for suite in result.suites:
        if suite.cases:
            lines: list[StyledLine] = [(PLAIN.name(suite.name), "bold")]
            longest = max(case.head.samples for case in suite.cases)
            for case in sorted(suite.cases, key=lambda case: case.status not in _CASE_STYLES):
                word, style = _CASE_STYLES.get(case.status, ("ok", None))
                marks, scores = _sample_marks(case.head), examples.case_scores(case, PLAIN)
                lines.append((f"  {word:<5} {marks:<{longest}}  {PLAIN.name(case.id)}  {scores}", style))
            yield lines


def _sample_marks(side: Side) -> str:
    """Returns one character for each sample: "." if it passed, "x" if it failed."""
    if len(side.records) != side.samples:
        return "." * side.passed + "x" * (side.samples - side.passed)
    return "".join(["." if sample.passed else "x" for sample in side.records])


def _table(rows: list[slices.Row], compared: bool) -> Iterator[StyledLine]:
    if not rows:
        return
    shown = [row for at, row in enumerate(rows) if at < _MAX_ROWS or row.state == "fail"]
    grid = [["", "Slice", *slices.columns(compared, "Now", rows)]]
    grid += [[_ROW_STYLES[row.state][0], row.label(), *row.cells(compared)] for row in shown]
    styles = ["dim", *(_ROW_STYLES[row.state][1] for row in shown)]
    yield from zip(plain.table(grid, left=2), styles, strict=True)
    if len(rows) > len(shown):
        yield f"{count(len(rows) - len(shown), 'more slice')} left out.", "dim"


def _notes(result: Result, table: list[slices.Row], width: int) -> Iterator[StyledLine]:
    found = notes(result, table, PLAIN)
    for topic, text in found[:_MAX_NOTES]:
        yield from _wrapped(f"{topic}: {text}", "red" if topic == "Blocks" else None, width)
    if found[_MAX_NOTES:]:
        yield f"{count(len(found) - _MAX_NOTES, 'more note')} left out.", "dim"
    if radius := describe_blast_radius(result, PLAIN):
        yield from _wrapped("Blast radius: " + " ".join(radius), None, width)


def _errors(result: Result) -> Iterator[StyledLine]:
    for error in shared_errors(result)[:_MAX_EXAMPLES]:
        yield from ((line, "red") for line in f"{error.title(PLAIN)}:\n{error.message}".splitlines())
    for suite, message in run_errors(result):
        where = "" if suite is None else f" in {PLAIN.name(suite)}"
        yield from ((line, "yellow") for line in f"Error{where}: {message}".splitlines())


def _blame(result: Result, width: int) -> Iterator[list[StyledLine]]:
    for part in guilty_parts(result)[:_MAX_CULPRITS]:
        diff = [
            (f"  {shortened(line, _TEXT_WIDTH)}", _DIFF_STYLES.get(line[0]))
            for line in part.diff(_DIFF_LINES, _TEXT_WIDTH)
        ]
        yield [
            (f"Blame: {part.title(PLAIN)}", "bold"),
            *diff,
            *_wrapped(part.effect(PLAIN), None, width, "  "),
        ]
    yield [line for text in search_notes(result, PLAIN) for line in _wrapped(f"Blame: {text}", None, width)]


def _verdict(result: Result) -> Iterator[StyledLine]:
    yield headline(result), _VERDICT_STYLES[display_status(result)]
    lines: list[StyledLine] = [(summary_line(result, PLAIN), None), (footer(result, PLAIN), "dim")]
    yield from (line for line in lines if line[0])
