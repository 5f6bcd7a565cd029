"""The summary line below the headline: the slices affected, and how metrics, cost and latency moved."""

from collections.abc import Iterator

from evalsieve.report import figures
from evalsieve.report.formatter import Formatter
from evalsieve.report.means import fallen_in_tags
from evalsieve.report.pairwise import preference
from evalsieve.report.sanitize import one_line
from evalsieve.report.slices import rows, suite_rows
from evalsieve.result.model import (
    Movement,
    Result,
    SliceResult,
)
from evalsieve.stats.model import ROUNDING

_NOTICED_SHARE = 0.05  # of cost or latency
_NOTICED_MS = 50


def summary_line(result: Result, fmt: Formatter, only_moved: bool = False) -> str:
    """Returns the line below the headline: slices affected, and changes in metrics, cost and latency."""
    counted = [
        row
        for suite in result.suites
        for row in suite_rows(suite)
        if row.kind == ("tag" if suite.slices else "suite")
    ]
    overalls = [(suite.name, suite.overall) for suite in result.suites if suite.overall]
    parts = list(_movements(overalls + fallen_in_tags(rows(result)), fmt, only_moved))
    if result.command == "check" and any(slice_.head is not None for _, slice_ in overalls):
        reached = sum(row.reached for row in counted)
        parts.insert(0, f"{reached:,} of {figures.count(len(counted), 'slice')} affected")
    if uncosted := [name for name, slice_ in overalls if slice_.base is not None and slice_.cost is None]:
        parts.append(f"cost not gated in {fmt.names(uncosted, 2)} (no tokens were recorded or reported)")
    return " · ".join(parts)


def _movements(overalls: list[tuple[str, SliceResult]], fmt: Formatter, only_moved: bool) -> Iterator[str]:
    """Describes each figure's largest change in any suite, since an average over suites would hide it."""
    by_figure: dict[tuple[str, str], list[tuple[str, Movement]]] = {}
    for suite, overall in overalls:
        for key, movement in slice_figures(overall):
            if movement.head is not None and (not only_moved or has_moved(key[0], movement)):
                by_figure.setdefault(key, []).append((suite, movement))
    metrics = [key for key in by_figure if key[0] == "metric"]
    for kind, name in [*metrics[:6], *(key for key in by_figure if key[0] != "metric")]:
        suite, movement = max(by_figure[kind, name], key=lambda pair: abs(pair[1].change or 0))
        if name == "refusals" and not (movement.base or movement.head):
            continue
        text = describe_movement(kind, fmt.prose(one_line(name, 40)), movement)
        matters = abs(movement.change or 0) >= (0.005 if kind == "metric" else 0.1)
        having = [each for _, each in overalls if (kind, name) in dict(slice_figures(each))]
        several = len(having) > 1 and (movement.base is None or matters)
        yield f"{text} in {fmt.name(suite)}" if several else text


def has_moved(kind: str, movement: Movement) -> bool:
    """Whether a figure changed by enough to be read. One with no base counts, unless it is 0."""
    if movement.base is None:
        return movement.mean or bool(movement.head)
    difference = abs((movement.head or 0) - movement.base)
    if kind == "metric":
        return difference > ROUNDING
    if kind == "latency" and difference < _NOTICED_MS:
        return False
    return abs(movement.change or 0) >= min(_NOTICED_SHARE, movement.limit or 1)


def slice_figures(slice_: SliceResult) -> list[tuple[tuple[str, str], Movement]]:
    """Returns a slice's metrics, cost and latency, each as ((kind, name), movement)."""
    found = [(("metric", name), movement) for name, movement in slice_.metrics.items()]
    resources = (("cost", slice_.cost), ("latency", slice_.latency))
    return found + [((kind, kind), movement) for kind, movement in resources if movement]


def describe_movement(kind: str, name: str, movement: Movement) -> str:
    """Describes one figure's change, as in "cost +30%", or its value if there is no base."""
    base, head, change = movement.base, movement.head or 0.0, movement.change
    if kind == "latency":
        if base is None:
            return f"latency {head:,.0f} ms"
        return f"latency {figures.milliseconds(head - base)}" + (
            " (recorded base)" if movement.recorded else ""
        )
    if movement.ties is not None:
        return f"{name}: {preference(movement)}"
    if movement.mean:
        if base is None:
            return f"{name} {figures.score(head)}"
        return f"{name} {figures.scores(base, head)} ({figures.score_change(change)})"
    if kind == "metric":
        if base is None:
            return f"{name} {figures.percent(head)}"
        return f"{name} {figures.difference(head - base if change is None else change)}"
    if base is None or change is None:
        return f"{head:,.0f} tokens per answer" if movement.in_tokens else f"{figures.money(head)} per answer"
    moved = figures.relative(change)
    return f"tokens {moved} (cost unknown)" if movement.in_tokens else f"cost {moved}"
