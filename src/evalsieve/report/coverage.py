"""Words what `coverage` found, and marks the prompt line by line for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import click

from evalsieve.report.figures import count, money
from evalsieve.report.formatter import PLAIN, Formatter, listed
from evalsieve.report.generate_command import generate_command
from evalsieve.report.plain import usage, wrapped
from evalsieve.report.sanitize import for_terminal
from evalsieve.result.coverage import Coverage, InstructionCoverage, SearchEstimate, ShownLine

# By status, or else by reason: the mark, its colour, and what it means.
KINDS = {
    "covered": ("+", "green", "a case notices"),
    "unchecked": ("!", "red", "the answers change, and no check notices"),
    "no_effect": ("-", "yellow", "nothing changes on these cases"),
    "unclear": ("~", "yellow", "no check notices, and it is unclear whether the answers change"),
    "unsent": ("-", "yellow", "no case's request holds it"),
    "redundant": ("=", "yellow", "another line makes up for it"),
    "undecided": ("?", "magenta", "not decided"),
}
_TOLD_BY_THE_MARK = ("no_effect", "unclear", "undecided")  # most lines of a long prompt are one of these


class Row(NamedTuple):
    """A line, or the part of it that goes with one instruction."""

    number: str  # empty after a line's first row
    pieces: list[tuple[str, bool]]  # its text, and whether each piece is the instruction's
    found: InstructionCoverage | None
    is_last: bool  # of its instruction's rows


def kind_of(found: InstructionCoverage) -> str:
    return found.reason or found.status


def remark(found: InstructionCoverage, fmt: Formatter) -> str:
    if found.cases:
        return f"noticed by {fmt.names(found.cases, 3)}"
    if found.same_as:
        places = [
            f"line {each.line}" if each.path == found.path else fmt.name(f"{each.path}:{each.line}")
            for each in found.same_as
        ]
        return (
            f"{fmt.names(found.seen_in)} notices only if this goes together with {listed(places)}; keep one"
        )
    if found.seen_in:
        return f"the answer to {fmt.names(found.seen_in, 3)} changes, and no check notices"
    return KINDS[kind_of(found)][2]


def headline(coverage: Coverage) -> str:
    if coverage.estimate:
        return f"Dry run, nothing examined: {describe_search(coverage.estimate)}"
    statuses = Counter(found.status for found in coverage.instructions)
    covered = f"{statuses['covered']:,} of {count(statuses.total(), 'instruction')} covered"
    if coverage.verdict == "pass":
        return covered
    return (
        f"Could not finish: {covered}, {statuses['undecided']:,} undecided" if statuses else "Could not run"
    )


def describe_search(estimate: SearchEstimate) -> str:
    calls = " to ".join(dict.fromkeys(f"{calls:,}" for calls in estimate.calls))
    cost = " to ".join(dict.fromkeys(map(money, estimate.cost))) if estimate.cost else "cost unknown"
    return f"about {calls} calls ({cost}) for {count(estimate.instructions, 'instruction')}"


def tally(coverage: Coverage) -> list[tuple[str, int]]:
    kinds = Counter(map(kind_of, coverage.instructions))
    return [(kind, kinds[kind]) for kind in KINDS if kinds[kind]]


def advice(coverage: Coverage, fmt: Formatter) -> Iterator[str]:
    yield from map(fmt.prose, coverage.notes)
    for suite in coverage.suites:
        if suite.failing:
            yield (
                f"{count(len(suite.failing), 'case')} of {fmt.name(suite.name)} cannot notice anything, "
                f"for failing with the whole prompt: {fmt.names(suite.failing)}."
            )
    if lacking := [each for each in coverage.instructions if each.reason not in (None, "redundant")]:
        command = fmt.command(generate_command(lacking[0].suite))
        yield f"An uncovered line may still matter, to inputs that no case has. To draft such cases: {command}"


def render_coverage(coverage: Coverage, width: int, color: bool = False) -> str:
    def styled(text: str, **style: str | bool) -> str:
        return click.style(for_terminal(text), **style) if color else for_terminal(text)  # type: ignore[arg-type]

    sections = []
    has_findings = any(found.status != "undecided" for found in coverage.instructions)
    for path, lines in coverage.files.items() if has_findings else ():
        rows = (row for line in lines for row in rows_of(line, coverage.instructions))
        shown = [each for row in rows for each in _terminal_rows(row, width)]
        sections.append(
            [styled(PLAIN.name(path), bold=True), *(styled(text, **style) for text, style in shown)]
        )
    sections.append([styled(row) for text in advice(coverage, PLAIN) for row in wrapped(text, width)])
    sections.append(
        [styled(row, fg="yellow") for e in coverage.errors for row in f"Error in {e}".splitlines()]
    )
    legend = [styled(f"{KINDS[k][0]} {n:>3}  {KINDS[k][2]}", fg=KINDS[k][1]) for k, n in tally(coverage)]
    spent = [] if coverage.estimate else [styled(usage(coverage.calls, coverage.spend), dim=True)]
    sections.append([styled(headline(coverage), bold=True), *legend, *spent])
    return "\n\n".join("\n".join(section) for section in sections if section) + "\n"


def rows_of(line: ShownLine, instructions: Sequence[InstructionCoverage]) -> Iterator[Row]:
    """A line with several instructions gets a row for each, so that each stands next to its remark."""
    parts: list[tuple[list[tuple[str, bool]], InstructionCoverage | None]] = [([], None)]
    for text, at in line.pieces:
        if at is not None and parts[-1][1]:
            parts.append(([], None))
        pieces, found = parts[-1]
        parts[-1] = ([*pieces, (text, at is not None)], found if at is None else instructions[at])
    for at, (pieces, found) in enumerate(parts):
        yield Row(
            "" if at else str(line.number), pieces, found, bool(found and found.end_line == line.number)
        )


def _terminal_rows(row: Row, width: int) -> Iterator[tuple[str, dict[str, str | bool]]]:
    mark, colour, _ = KINDS[kind_of(row.found)] if row.found else (" ", "", "")
    for text in wrapped("".join(text for text, _ in row.pieces), width, f"{row.number:>4} {mark} "):
        yield text.rstrip(), {"fg": colour} if row.found else {"dim": True}
    if row.found and row.is_last and kind_of(row.found) not in _TOLD_BY_THE_MARK:
        for text in wrapped(remark(row.found, PLAIN), width, " " * 9 + "^ "):
            yield text, {"dim": True}
