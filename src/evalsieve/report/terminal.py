"""The result for a terminal or a CI log: failures first, and the verdict last, where the eye ends."""

from collections.abc import Iterator

import click

from evalsieve.report import examples, slices
from evalsieve.report.blast import blast_radius
from evalsieve.report.figures import count
from evalsieve.report.inert import for_terminal, one_line
from evalsieve.report.plain import wrapped
from evalsieve.report.remarks import footer, problems, remarks
from evalsieve.report.summary import failures_and_fixes, headline, summary_line, tone
from evalsieve.report.words import PLAIN
from evalsieve.result.model import Result, Side

Line = tuple[str, str | None]  # text, and its colour; "dim" and "bold" count as colours

_EXAMPLES = 10
_ROWS = 40
_REMARKS = 30
_TEXT_WIDTH = 400
_TONES = {"pass": "green", "fail": "red", "error": "yellow", "estimate": "bold"}
_STATES = {
    "fail": ("FAIL", "red"),
    "error": ("ERROR", "yellow"),
    "accepted": ("accepted", "yellow"),
    "close": ("close", "yellow"),
    "low": ("low", "yellow"),
    "pass": ("ok", None),
    "ungated": ("", None),
    "holdout": ("", "dim"),
}
_CASES = {"failed": ("FAIL", "red"), "error": ("ERROR", "yellow")}


def render_terminal(result: Result, *, color: bool, width: int) -> str:
    table = slices.rows(result)
    sections = [
        *_examples(result, width),
        *(_traces(result) if result.command == "run" else ()),
        list(_table(table, result.command == "check")),
        list(_remarks(result, table, width)),
        list(_problems(result)),
        list(_verdict(result)),
    ]
    return "\n\n".join("\n".join(_paint(line, color) for line in lines) for lines in sections if lines) + "\n"


def _paint(line: Line, color: bool) -> str:
    """Made inert last, since wrapping decides what starts a line."""
    text, style = for_terminal(line[0]).rstrip(), line[1]
    if not color or style is None:
        return text
    return click.style(
        text, dim=style == "dim", bold=style == "bold", fg=None if style in ("dim", "bold") else style
    )


def _wrapped(text: str, style: str | None, width: int, first: str = "") -> Iterator[Line]:
    return ((line, style) for line in wrapped(text, width, first))


def _examples(result: Result, width: int) -> Iterator[list[Line]]:
    cases = failures_and_fixes(result)
    for suite, case in cases[:_EXAMPLES]:
        title = f"{examples.title(case, PLAIN)} {examples.circumstances(suite, case, PLAIN, 'now')}"
        lines: list[Line] = [(title, "bold")]
        if case.file:
            lines.append((f"  {one_line(case.file, 300)}" + (f":{case.line}" if case.line else ""), "dim"))
        for label, text, passed, aside in examples.example_lines(case, _TEXT_WIDTH):
            shown = (
                f"{one_line(text, _TEXT_WIDTH, ' ↵ ')} {f'({aside})' if aside else ''}".strip() or "(empty)"
            )
            style = None if passed is None else "green" if passed else "red"
            lines += _wrapped(shown, style, width, f"  {label:<14}")
        yield lines
    if cases[_EXAMPLES:]:
        yield [(f"{count(len(cases) - _EXAMPLES, 'more case')} left out; --html shows every answer.", "dim")]


def _traces(result: Result) -> Iterator[list[Line]]:
    for suite in result.suites:
        if suite.cases:
            lines: list[Line] = [(PLAIN.name(suite.name), "bold")]
            longest = max(case.head.samples for case in suite.cases)
            for case in sorted(suite.cases, key=lambda case: case.status not in _CASES):
                word, style = _CASES.get(case.status, ("ok", None))
                lines.append((f"  {word:<5} {_trace(case.head):<{longest}}  {PLAIN.name(case.id)}", style))
            yield lines


def _trace(side: Side) -> str:
    if len(side.records) != side.samples:
        return "." * side.passed + "x" * (side.samples - side.passed)
    return "".join(["." if sample.passed else "x" for sample in side.records])


def _table(rows: list[slices.Row], compared: bool) -> Iterator[Line]:
    if not rows:
        return
    shown = rows[: max(_ROWS, sum(row.state == "fail" for row in rows))]
    grid = [["", "Slice", *slices.columns(compared, "Now")]]
    grid += [[_STATES[row.state][0], row.label(), *row.cells(compared)] for row in shown]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    for cells, style in zip(grid, ["dim", *(_STATES[row.state][1] for row in shown)], strict=True):
        yield (
            "  ".join(c.ljust(widths[i]) if i < 2 else c.rjust(widths[i]) for i, c in enumerate(cells)),
            style,
        )
    if len(rows) > len(shown):
        yield f"{count(len(rows) - len(shown), 'more slice')} left out.", "dim"


def _remarks(result: Result, table: list[slices.Row], width: int) -> Iterator[Line]:
    found = remarks(result, table, PLAIN)
    for topic, text in found[:_REMARKS]:
        yield from _wrapped(f"{topic}: {text}", "red" if topic == "Blocks" else None, width)
    if found[_REMARKS:]:
        yield f"{count(len(found) - _REMARKS, 'more note')} left out.", "dim"
    if radius := blast_radius(result, PLAIN):
        yield from _wrapped("Blast radius: " + " ".join(radius), None, width)


def _problems(result: Result) -> Iterator[Line]:
    for suite, message in problems(result):
        where = "" if suite is None else f" in {PLAIN.name(suite)}"
        yield from ((line, "yellow") for line in f"Error{where}: {message}".splitlines())


def _verdict(result: Result) -> Iterator[Line]:
    yield headline(result), _TONES[tone(result)]
    lines: list[Line] = [(summary_line(result, PLAIN), None), (footer(result, PLAIN), "dim")]
    yield from (line for line in lines if line[0])
