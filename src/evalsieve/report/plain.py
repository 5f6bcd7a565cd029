"""Plain-text tables and paragraphs, for commands such as `calibrate` and `history`."""

import textwrap
from collections.abc import Iterable, Sequence

from evalsieve.answer import total_cost
from evalsieve.report.figures import count, money
from evalsieve.report.sanitize import for_terminal
from evalsieve.result.model import Calls, Spend


def table(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Lays out rows as lines: the first `left` columns are left-aligned, and the others right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])])
        for row in rows
    ]


def wrapped(text: str, width: int, first: str = "") -> list[str]:
    """Wraps text into lines with a hanging indent. `first` is the prefix of the first line."""
    rest = " " * (len(first) or 2)
    lines = textwrap.wrap(
        text, max(width, 40), initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
    return lines or [first]


def page(sections: Iterable[Sequence[str]]) -> str:
    """Joins the non-empty sections with blank lines, and sanitizes every line for a terminal."""
    return (
        "\n\n".join("\n".join(for_terminal(line).rstrip() for line in part) for part in sections if part)
        + "\n"
    )


def cost(usd: float | None) -> str:
    return "cost unknown" if usd is None else money(usd)


def describe_calls(calls: Calls, judge_apart: bool = False) -> str:
    """Formats calls as "12 calls (2 to the judge), 3 reused"."""
    shares = [f"{calls.judge:,} to the judge"] if judge_apart and calls.judge else []
    shares += [f"{calls.unrecorded:,} to your code, with no model call recorded"] if calls.unrecorded else []
    text = count(calls.made, "call") + (f" ({', '.join(shares)})" if shares else "")
    return f"{text}, {calls.reused:,} reused" if calls.reused else text


def usage(calls: Calls, spend: Spend) -> str:
    """Formats calls and spend as "12 calls, 3 reused, $0.04"."""
    spent = f", {cost(total_cost([spend.target, spend.judge]))}" if calls.made else ""
    return describe_calls(calls) + spent
