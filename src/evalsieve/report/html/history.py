"""The history's plots, as the coordinates of small SVG charts."""

from typing import NamedTuple

from evalsieve.report.history import Trace, events, label, traces, when
from evalsieve.report.words import Voice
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
    """One suite."""

    rows: list[tuple[str, list[Chart]]]
    rules: list[float]  # where the model, the judge or the evals changed
    events: list[tuple[str, str]]


def panels(history: History, voice: Voice) -> list[Panel]:
    return [_panel(history, suite, voice) for suite in history.suites]


def _panel(history: History, suite: SuiteHistory, voice: Voice) -> Panel:
    rows = []
    for series in suite.series:
        tag = series.name if series.kind == "tag" else None
        drops = {d.run for d in suite.drops if series.kind != "holdout" and tag in dict(d.slices)}
        quality, *others = traces(series)
        charts = [_chart(history, quality, drops), *(_chart(history, trace, set()) for trace in others)]
        rows.append((label(suite, series), charts))
    rules = [_x(history, run) for run in sorted({change.run for change in suite.changes})]
    return Panel(rows, rules, events(history, suite, voice))


def _chart(history: History, trace: Trace, drops: set[int]) -> Chart:
    dots = [
        Dot(
            _x(history, run),
            round(_HEIGHT - _MARGIN - height * (_HEIGHT - 2 * _MARGIN), 1),
            f"{when(history.runs[run])}: {trace.labels[run]}",
            run in drops,
        )
        for run, height in enumerate(trace.heights)
        if height is not None
    ]
    return Chart(dots, trace.labels[-1])


def _x(history: History, run: int) -> float:
    return round(_MARGIN + run / max(len(history.runs) - 1, 1) * (_WIDTH - 2 * _MARGIN), 1)
