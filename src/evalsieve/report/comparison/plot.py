"""Lays out the plot of quality against cost. Coordinates are percentages of its size."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from evalsieve.report import figures
from evalsieve.report.comparison import wording
from evalsieve.result.comparison import CandidateResult, Comparison

_INSET = 6  # keeps the outermost dots off the edges
_LOG_SPAN = 10  # the ratio of the highest cost to the lowest from which the axis is logarithmic
_MOST_TICKS = 4  # on the cost axis, so that their labels fit a phone

Tick = tuple[float, str]


class Point(NamedTuple):
    number: int  # the candidate's row in the table
    candidate: CandidateResult
    x: float
    y: float
    top: float  # the ends of its range
    bottom: float


class Plot(NamedTuple):
    x_title: str
    points: list[Point]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    left_out: list[str]  # for want of a price


def plot(found: Comparison) -> Plot | None:
    """Against latency, if fewer than two prices are known."""
    scored = [(number, c) for number, c in enumerate(found.candidates, 1) if c.score is not None]
    title, show = "Cost per 1,000 answers", figures.money
    values = {n: c.cost_per_1000 for n, c in scored if c.cost_per_1000 is not None}
    if len(values) < 2:
        title, show = "Median latency", wording.latency  # type: ignore[assignment]
        values = {n: c.latency_ms for n, c in scored if c.latency_ms is not None}
    if len(values) < 2:
        return None
    x, ticks, is_log = _x_axis(list(values.values()))
    shown = [(number, c) for number, c in scored if number in values]
    low, high = min(c.low or 0 for _, c in shown), max(c.high or 0 for _, c in shown)
    step = next(each for each in (0.01, 0.02, 0.05, 0.1, 0.2) if high - low <= 5 * each)
    first = math.floor(low / step)
    last = max(math.ceil(high / step - 1e-9), first + 1)

    def y(score: float | None) -> float:
        return round(100 * (last - (score or 0) / step) / (last - first), 2)

    return Plot(
        title + (" (log scale)" if is_log else ""),
        [Point(n, c, x(values[n]), y(c.score), y(c.high), y(c.low)) for n, c in reversed(shown)],
        [(x(tick), show(tick)) for tick in ticks],
        [(y(at * step), wording.score(found, at * step)) for at in range(first, last + 1)],
        [c.name for number, c in scored if number not in values],
    )


def _x_axis(values: Sequence[float]) -> tuple[Callable[[float], float], list[float], bool]:
    """Returns a value's position, the round values to mark, and whether the scale is logarithmic."""
    low, high = min(values), max(values) or 1.0
    is_log = low > 0 and high >= _LOG_SPAN * low

    def position(value: float) -> float:
        share = math.log(value / low) / math.log(high / low) if is_log else value / high
        return round(_INSET + (100 - 2 * _INSET) * share, 2)

    top = math.floor(math.log10(high))
    if is_log:
        powers = [10.0**power for power in range(math.ceil(math.log10(low)), top + 1)]
        ticks = powers if len(powers) > 1 else [p * by for p in powers for by in (0.2, 0.5, 1, 2, 5)]
        ticks = [tick for tick in ticks if low <= tick <= high]
        return position, ticks[:: math.ceil(len(ticks) / _MOST_TICKS) or 1], True
    step = next(s for by in (0.5, 1, 2, 5) if high < _MOST_TICKS * (s := by * 10.0**top))
    return position, [at * step for at in range(int(high / step) + 1)], False
