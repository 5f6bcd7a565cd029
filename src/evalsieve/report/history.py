"""Renders the history of runs for a terminal. The HTML report shares its plots and sentences."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalsieve.report import figures
from evalsieve.report.formatter import PLAIN, Formatter, listed
from evalsieve.report.plain import page, table
from evalsieve.report.sanitize import one_line
from evalsieve.result.history import Change, Drop, History, Run, Series, SuiteHistory

_BARS = "▁▂▃▄▅▆▇█"
_MARKS = {"model": "M", "judge": "J", "evals": "E"}
_MAX_COMMITS = 10
LEGEND = "! a drop beyond noise, M a model change, J a judge change, E edited evals"


class Plot(NamedTuple):
    """The quality, cost, latency or a mean score of one slice, with a value for each run."""

    title: str
    heights: list[float | None]  # from 0 to 1
    labels: list[str]
    top: str  # the label of height 1


def plots(series: Series) -> list[Plot]:
    """Returns a slice's three plots. Quality is scaled from 0 to 100%, the others from 0 to their maximum."""
    points = series.points
    in_tokens = next((point.in_tokens for point in reversed(points) if point), False)
    quality = [p.quality if p else None for p in points]
    cost = [p.cost if p and p.in_tokens == in_tokens else None for p in points]
    latency = [p.latency_ms if p else None for p in points]

    def labels(values: list[float | None], unit: str | None) -> list[str]:
        return [
            figures.MISSING if v is None else f"{v:,.0f} {unit}" if unit else figures.money(v) for v in values
        ]

    def scaled(title: str, values: list[float | None], unit: str | None) -> Plot:
        top = max(filter(None, values), default=1.0)
        heights = [None if value is None else value / top for value in values]
        return Plot(title, heights, labels(values, unit), labels([top], unit)[0])

    return [
        Plot("Quality", quality, [figures.percent(rate) for rate in quality], "100%"),
        scaled("Cost", cost, "tokens" if in_tokens else None),
        scaled("Latency", latency, "ms"),
    ]


def mean_names(suite: SuiteHistory) -> list[str]:
    return sorted(
        {name for series in suite.series for point in series.points if point for name in point.means}
    )


def mean_plots(suite: SuiteHistory, series: Series) -> list[Plot]:
    """Returns a slice's plot of each of the suite's means, scaled from 0 to 1."""
    means = {name: [p.means.get(name) if p else None for p in series.points] for name in mean_names(suite)}
    return [
        Plot(one_line(name, 30), values, list(map(figures.score, values)), "1")
        for name, values in means.items()
    ]


def series_label(suite: SuiteHistory, series: Series) -> str:
    suffix = {"suite": "", "tag": f" / {series.name}", "holdout": ", held out"}[series.kind]
    return one_line(suite.name + suffix, 60)


def run_label(run: Run) -> str:
    """Returns a run's time and short commit."""
    return f"{run.created[:16].replace('T', ' ')} {run.commit[:7]}{'+edits' if run.edited else ''}"


def marks(suite: SuiteHistory, runs: int) -> list[str]:
    """Returns the `LEGEND` letters that apply to each run."""
    found = [""] * runs
    for run in {drop.run for drop in suite.drops}:
        found[run] = "!"
    for change in suite.changes:
        found[change.run] += _MARKS[change.kind]
    return found


def events(history: History, suite: SuiteHistory, fmt: Formatter) -> list[tuple[str, str]]:
    """Returns (run label, description) for each change and drop, oldest first."""
    found = [(change.run, _change(change, fmt)) for change in suite.changes]
    found += [(drop.run, describe_drop(history, suite, drop, fmt)) for drop in suite.drops]
    return [(run_label(history.runs[run]), text) for run, text in sorted(found, key=lambda event: event[0])]


def _change(change: Change, fmt: Formatter) -> str:
    if change.kind == "evals":
        return "Cases or checks were edited."
    if change.before == change.after:
        return f"The {change.kind}'s settings changed."
    before, after = (fmt.name(name) if name else "none" for name in (change.before, change.after))
    return f"The {change.kind} changed from {before} to {after}."


def describe_drop(history: History, suite: SuiteHistory, drop: Drop, fmt: Formatter) -> str:
    """Describes which slices fell, and the likely cause: provider drift, the judge, or certain commits."""
    worst = sorted(drop.slices, key=lambda tag_and_change: tag_and_change[1])
    places = [(fmt.name(suite.name if tag is None else f"{suite.name} / {tag}"), by) for tag, by in worst[:4]]
    falls = [
        f"{fmt.name(drop.metric)} fell {figures.score(-change)} in {where}"
        if drop.metric
        else f"{where} fell {figures.in_points(change)}"
        for where, change in places
    ]
    fell = listed(falls, len(worst))
    if drop.cause == "provider":
        return f"{fell}. Provider drift: the repository sent the same requests as before."
    cause = (
        "A repository change" if drop.cause == "repository" else "The judge changed, which may be the cause"
    )
    earlier, later = history.runs[drop.since], history.runs[drop.run]
    edits = " The working tree had uncommitted edits." if earlier.edited or later.edited else ""
    span = fmt.name(f"{earlier.commit[:7]}..{later.commit[:7]}")
    if drop.commits is None:
        return f"{fell}. {cause}. This clone cannot list {span}; try `git fetch --unshallow`.{edits}"
    if not drop.commits:
        return f"{fell}. {cause}. No commit in between reached the suite.{edits}"
    commits = [
        f"{fmt.name(one.commit[:7])} “{fmt.prose(one_line(one.subject, 72))}” ({fmt.prose(one.through)})"
        for one in drop.commits[:_MAX_COMMITS]
    ]
    return f"{fell}. {cause}. The suite was reached by {listed(commits, len(drop.commits))}.{edits}"


def render_history(history: History, by_slice: bool = False) -> str:
    """Renders a table of runs for each suite, or for each slice if `by_slice` is set."""
    sections = [section for suite in history.suites for section in _sections(history, suite, by_slice)]
    last = [f"{figures.count(len(history.runs), 'run')}, oldest first. Marks: {LEGEND}."]
    sections.append([*(last if history.runs else []), *(f"Note: {note}" for note in history.notes)])
    return page(sections)


def _sections(history: History, suite: SuiteHistory, by_slice: bool) -> Iterator[list[str]]:
    marked = marks(suite, len(history.runs))
    for series in suite.series if by_slice else suite.series[:1]:
        drawn = plots(series) + mean_plots(suite, series)
        rows = [
            [run_label(run), *(plot.labels[at] for plot in drawn), marked[at]]
            for at, run in enumerate(history.runs)
            if series.points[at]
        ]
        yield _grid([[series_label(suite, series), *(plot.title for plot in drawn), ""], *rows])
    titles = ["Quality", "Cost", "Latency", *(one_line(name, 30) for name in mean_names(suite))]
    summary = [["", *(cell for title in titles for cell in (title, ""))]]
    for series in suite.series:
        drawn = plots(series) + mean_plots(suite, series)
        cells = (cell for plot in drawn for cell in (_bars(plot.heights), plot.labels[-1]))
        summary.append([series_label(suite, series), *cells])
    yield _grid([*summary, ["", "".join(mark[:1] or " " for mark in marked), *[""] * (2 * len(titles) - 1)]])
    yield [f"{moment}  {text}" for moment, text in events(history, suite, PLAIN)]


def _bars(heights: Sequence[float | None]) -> str:
    return "".join(" " if h is None else _BARS[round(min(max(h, 0), 1) * (len(_BARS) - 1))] for h in heights)


def _grid(rows: list[list[str]]) -> list[str]:
    return [line for line in table(rows, left=len(rows[0])) if line.strip()]
