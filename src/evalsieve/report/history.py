"""The history in words, and as plots for a terminal."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalsieve.report import figures
from evalsieve.report.inert import one_line
from evalsieve.report.plain import page
from evalsieve.report.words import PLAIN, Voice, listed
from evalsieve.result.history import Change, Drop, History, Run, Series, SuiteHistory

_BARS = "▁▂▃▄▅▆▇█"
_MARKS = {"model": "M", "judge": "J", "evals": "E"}
_COMMITS_NAMED = 10
LEGEND = "! a drop beyond noise, M a model change, J a judge change, E edited evals"


class Trace(NamedTuple):
    """One figure of one slice, over the runs."""

    title: str
    heights: list[float | None]  # from 0 to 1
    labels: list[str]


def traces(series: Series) -> list[Trace]:
    """Quality is drawn from 0 to 100%; cost and latency from 0 to their highest."""
    points = series.points
    in_tokens = next((point.in_tokens for point in reversed(points) if point), False)
    quality = [p.quality if p else None for p in points]
    cost = [p.cost if p and p.in_tokens == in_tokens else None for p in points]
    latency = [p.latency_ms if p else None for p in points]

    def labels(values: list[float | None], unit: str | None) -> list[str]:
        return [
            figures.MISSING if v is None else f"{v:,.0f} {unit}" if unit else figures.money(v) for v in values
        ]

    return [
        Trace("Quality", quality, [figures.percent(rate) for rate in quality]),
        Trace("Cost", _scaled(cost), labels(cost, "tokens" if in_tokens else None)),
        Trace("Latency", _scaled(latency), labels(latency, "ms")),
    ]


def _scaled(values: list[float | None]) -> list[float | None]:
    top = max(filter(None, values), default=1.0)
    return [None if value is None else value / top for value in values]


def label(suite: SuiteHistory, series: Series) -> str:
    suffix = {"suite": "", "tag": f" / {series.name}", "holdout": ", held out"}[series.kind]
    return one_line(suite.name + suffix, 60)


def when(run: Run) -> str:
    return f"{run.created[:16].replace('T', ' ')} {run.commit[:7]}{'+edits' if run.edited else ''}"


def marks(suite: SuiteHistory, runs: int) -> list[str]:
    """What happened at each run, as the letters of `LEGEND`."""
    found = [""] * runs
    for run in {drop.run for drop in suite.drops}:
        found[run] = "!"
    for change in suite.changes:
        found[change.run] += _MARKS[change.kind]
    return found


def events(history: History, suite: SuiteHistory, voice: Voice) -> list[tuple[str, str]]:
    """When each change and drop happened, and a sentence on it. The newest come last."""
    found = [(change.run, _change(change, voice)) for change in suite.changes]
    found += [(drop.run, drop_in_words(history, suite, drop, voice)) for drop in suite.drops]
    return [(when(history.runs[run]), text) for run, text in sorted(found, key=lambda event: event[0])]


def _change(change: Change, voice: Voice) -> str:
    if change.kind == "evals":
        return "Cases or checks were edited."
    if change.before == change.after:
        return f"The {change.kind}'s settings changed."
    before, after = (voice.name(name) if name else "none" for name in (change.before, change.after))
    return f"The {change.kind} changed from {before} to {after}."


def drop_in_words(history: History, suite: SuiteHistory, drop: Drop, voice: Voice) -> str:
    worst = sorted(drop.slices, key=lambda piece: piece[1])
    falls = [
        f"{voice.name(suite.name if tag is None else f'{suite.name} / {tag}')} fell {figures.in_points(change)}"
        for tag, change in worst[:4]
    ]
    fell = listed(falls, len(worst))
    if drop.cause == "provider":
        return f"{fell}. Provider drift: the repository sent the same requests as before."
    cause = (
        "A repository change" if drop.cause == "repository" else "The judge changed, which may be the cause"
    )
    earlier, later = history.runs[drop.since], history.runs[drop.run]
    edits = " The working tree had uncommitted edits." if earlier.edited or later.edited else ""
    span = voice.name(f"{earlier.commit[:7]}..{later.commit[:7]}")
    if drop.commits is None:
        return f"{fell}. {cause}. This clone cannot list {span}; try `git fetch --unshallow`.{edits}"
    if not drop.commits:
        return f"{fell}. {cause}. No commit in between reached the suite.{edits}"
    commits = [
        f"{voice.name(one.commit[:7])} “{voice.prose(one_line(one.subject, 72))}” ({voice.prose(one.through)})"
        for one in drop.commits[:_COMMITS_NAMED]
    ]
    return f"{fell}. {cause}. The suite was reached by {listed(commits, len(drop.commits))}.{edits}"


def render_history(history: History, by_slice: bool = False) -> str:
    """With `by_slice`, each slice's runs are listed, and not just each suite's."""
    sections = [section for suite in history.suites for section in _sections(history, suite, by_slice)]
    last = [f"{figures.count(len(history.runs), 'run')}, oldest first. Marks: {LEGEND}."]
    sections.append([*(last if history.runs else []), *(f"Note: {note}" for note in history.notes)])
    return page(sections)


def _sections(history: History, suite: SuiteHistory, by_slice: bool) -> Iterator[list[str]]:
    marked = marks(suite, len(history.runs))
    for series in suite.series if by_slice else suite.series[:1]:
        figures_of = traces(series)
        rows = [
            [when(run), *(trace.labels[at] for trace in figures_of), marked[at]]
            for at, run in enumerate(history.runs)
            if series.points[at]
        ]
        yield _grid([[label(suite, series), *(trace.title for trace in figures_of), ""], *rows])
    plots = [["", "Quality", "", "Cost", "", "Latency", ""]]
    for series in suite.series:
        cells = (cell for trace in traces(series) for cell in (_bars(trace.heights), trace.labels[-1]))
        plots.append([label(suite, series), *cells])
    yield _grid([*plots, ["", "".join(mark[:1] or " " for mark in marked), *[""] * 5]])
    yield [f"{moment}  {text}" for moment, text in events(history, suite, PLAIN)]


def _bars(heights: Sequence[float | None]) -> str:
    return "".join(" " if h is None else _BARS[round(min(max(h, 0), 1) * (len(_BARS) - 1))] for h in heights)


def _grid(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return [line for line in lines if line]
