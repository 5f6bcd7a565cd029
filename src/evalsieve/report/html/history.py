"""Computes the coordinates of the history's small SVG charts."""

from collections import defaultdict
from typing import NamedTuple

from evalsieve.report.formatter import Formatter
from evalsieve.report.history import Plot, events, mean_names, mean_plots, plots, run_label, series_label
from evalsieve.result.history import History, SuiteHistory

_WIDTH, _HEIGHT, _MARGIN = 200, 40, 5


class Dot(NamedTuple):
    x: float
    y: float
    title: str
    dropped: bool


class Chart(NamedTuple):
    dots: list[Dot]
    latest: str


class Panel(NamedTuple):
    """The charts and events of one suite."""

    rows: list[tuple[str, list[Chart]]]
    change_markers: list[float]  # x of each run at which the model, judge or evals changed
    events: list[tuple[str, str]]
    means: list[str]  # the titles of the charts after the first three


def panels(history: History, fmt: Formatter) -> list[Panel]:
    return [_panel(history, suite, fmt) for suite in history.suites]


def _panel(history: History, suite: SuiteHistory, fmt: Formatter) -> Panel:
    rows = []
    for series in suite.series:
        tag = series.name if series.kind == "tag" else None
        drops: dict[str | None, set[int]] = defaultdict(set)  # by metric
        for drop in suite.drops:
            if series.kind != "holdout" and tag in dict(drop.slices):
                drops[drop.metric].add(drop.run)
        quality, *others = plots(series)
        charts = [_chart(history, quality, drops[None]), *(_chart(history, plot, set()) for plot in others)]
        means = zip(mean_names(suite), mean_plots(suite, series), strict=True)
        charts += [_chart(history, plot, drops[name]) for name, plot in means]
        rows.append((series_label(suite, series), charts))
    change_markers = [_x(history, run) for run in sorted({change.run for change in suite.changes})]
    return Panel(rows, change_markers, events(history, suite, fmt), mean_names(suite))


def _chart(history: History, plot: Plot, drops: set[int]) -> Chart:
    dots = [
        Dot(
            _x(history, run),
            round(_HEIGHT - _MARGIN - height * (_HEIGHT - 2 * _MARGIN), 1),
            f"{run_label(history.runs[run])}: {plot.labels[run]}",
            run in drops,
        )
        for run, height in enumerate(plot.heights)
        if height is not None
    ]
    return Chart(dots, plot.labels[-1])


def _x(history: History, run: int) -> float:
    return round(_MARGIN + run / max(len(history.runs) - 1, 1) * (_WIDTH - 2 * _MARGIN), 1)
