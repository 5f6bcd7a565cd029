"""Lays out the history's charts, worst slice first. Coordinates are percentages of a chart's size."""

from collections import defaultdict
from typing import NamedTuple

from evalsieve.report.figures import count
from evalsieve.report.history import Plot, events, mean_names, mean_plots, plots, run_label, series_label
from evalsieve.report.html.markup import HTML
from evalsieve.result.history import History, Series, SuiteHistory

_NOISE = 0.1  # cost or latency that stays within this share of its highest value has not moved


class Dot(NamedTuple):
    x: float
    y: float
    title: str
    dropped: bool


class Chart(NamedTuple):
    title: str
    dots: list[Dot]
    latest: str
    top: str  # the label at the top of the y-axis, which starts at 0


class Trend(NamedTuple):
    """One slice's charts."""

    label: str
    charts: list[Chart]
    is_alarming: bool  # it has just dropped, or it mostly fails
    is_flat: bool
    quality: float  # in the latest run


class Panel(NamedTuple):
    """The charts and events of one suite."""

    shown: list[Trend]
    folded: list[Trend]
    fold_title: str
    dates: tuple[str, str]  # the ends of the x-axis
    change_markers: list[float]  # x of each run at which the model, judge or evals changed
    events: list[tuple[str, str]]  # the text is HTML


def panels(history: History) -> list[Panel]:
    found = [_panel(history, suite) for suite in history.suites if suite.series and history.runs]
    return sorted(found, key=lambda panel: not any(trend.is_alarming for trend in panel.shown))


def _panel(history: History, suite: SuiteHistory) -> Panel:
    trends = [_trend(history, suite, series) for series in suite.series]
    trends.sort(key=lambda trend: (not trend.is_alarming, trend.quality))
    flat = [trend for trend in trends if trend.is_flat]
    first, last = (run.created for run in (history.runs[0], history.runs[-1]))
    precision = 16 if first[:10] == last[:10] else 10  # runs of one day are told apart by their time
    return Panel(
        [trend for trend in trends if not trend.is_flat],
        flat,
        f"{count(len(flat), 'slice')} did not move",
        (first[:precision].replace("T", " "), last[11 if precision == 16 else 0 : precision]),
        [_x(history, run) for run in sorted({change.run for change in suite.changes})],
        events(history, suite, HTML),
    )


def _trend(history: History, suite: SuiteHistory, series: Series) -> Trend:
    tag = series.name if series.kind == "tag" else None
    drops: dict[str | None, set[int]] = defaultdict(set)  # by metric
    for drop in suite.drops:
        if series.kind != "holdout" and tag in dict(drop.slices):
            drops[drop.metric].add(drop.run)
    quality, *resources = plots(series)
    means = zip(mean_names(suite), mean_plots(suite, series), strict=True)
    others = [(plot, drops[name]) for name, plot in means if _spread(plot) > 0 or _is_shown(series, plot)]
    others += [(plot, set()) for plot in resources if _spread(plot) > _NOISE]
    charts = [_chart(history, quality._replace(title="Pass rate"), drops[None])]
    charts += [_chart(history, plot, runs) for plot, runs in others]
    latest = 1.0 if quality.heights[-1] is None else quality.heights[-1]
    is_alarming = latest < 0.5 or any(len(history.runs) - 1 in runs for runs in drops.values())
    is_flat = series.kind != "suite" and not (is_alarming or others or _spread(quality))
    return Trend(series_label(suite, series), charts, is_alarming, is_flat, latest)


def _is_shown(series: Series, mean: Plot) -> bool:
    return series.kind == "suite" and any(height is not None for height in mean.heights)


def _spread(plot: Plot) -> float:
    heights = [height for height in plot.heights if height is not None]
    return max(heights, default=0) - min(heights, default=0)


def _chart(history: History, plot: Plot, drops: set[int]) -> Chart:
    dots = [
        Dot(
            _x(history, run),
            round(100 - 100 * height, 1),
            f"{run_label(history.runs[run])}: {plot.labels[run]}",
            run in drops,
        )
        for run, height in enumerate(plot.heights)
        if height is not None
    ]
    return Chart(plot.title, dots, plot.labels[-1], plot.top)


def _x(history: History, run: int) -> float:
    return round(100 * run / max(len(history.runs) - 1, 1), 1)
