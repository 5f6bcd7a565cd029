"""Gives mean scores rows of their own in the slice table."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from evalsieve.report.slices import Row
from evalsieve.result.model import Breach, Movement, SliceResult, slice_status
from evalsieve.stats.model import ROUNDING


def with_mean_rows(rows: Iterable[Row]) -> list[Row]:
    """Returns each row followed by those of its means. A pass rate that could only be 100% is left out."""
    table = []
    for row in rows:
        means = sorted(_mean_rows(row), key=lambda mean: not mean.needs_attention)
        pass_rate = _without_means(row)
        says_nothing = (
            row.suite.scores_only and means and not pass_rate.slice.breaches and row.state != "error"
        )
        table += means if says_nothing else [pass_rate, *means]
    return table


def _without_means(row: Row) -> Row:
    """Returns the row without the breaches and doubts that its means' rows show, so that the mark is on those."""
    means = {name for name, metric in row.slice.metrics.items() if metric.mean}
    own = [b for b in row.slice.breaches if not (b.kind in ("metric", "floor") and b.name in means)]
    if row.slice.only_means_close:
        row = row._replace(slice=replace(row.slice, too_close=False))
    if own == row.slice.breaches:
        return row
    return row._replace(
        slice=replace(row.slice, breaches=own, status=slice_status(own, row.suite.status == "error"))
    )


def fallen_in_tags(rows: Iterable[Row]) -> list[tuple[str, SliceResult]]:
    """Returns each tag with just the means that breach a limit there and not in its suite, whose figure hides it."""
    found = []
    for row in (row for row in rows if row.kind == "tag"):
        names = {breach.name for breach in row.slice.breaches}
        names -= {breach.name for breach in row.suite.overall.breaches} if row.suite.overall else set()
        means = {name: mean for name, mean in row.slice.metrics.items() if mean.mean and name in names}
        found.append((row.name, SliceResult(row.name, None, None, row.slice.status, metrics=means)))
    return found


def _mean_rows(row: Row) -> Iterator[Row]:
    """Yields all of a suite's means, but of a tag's only those that matter: there can be many tags."""
    for name, mean in row.slice.metrics.items():
        if mean.mean:
            own = [b for b in row.slice.breaches if b.kind in ("metric", "floor") and b.name == name]
            found = Row(row.suite, _as_slice(row.slice, mean, own), row.kind, name)
            if row.kind != "tag" or row.suite.scores_only or found.needs_attention:
                yield found


def _as_slice(whole: SliceResult, mean: Movement, breaches: list[Breach]) -> SliceResult:
    return SliceResult(
        whole.name,
        mean.base,
        mean.head,
        slice_status(breaches, whole.status == "error"),
        cases=whole.cases,
        measured=mean.measured,
        change=mean.change,
        low=mean.low,
        high=mean.high,
        max_drop=mean.limit,
        resolution=mean.resolution,
        floor=mean.floor,
        too_close=mean.too_close,
        unfinished=whole.unfinished,
        below_floor=mean.head is not None and mean.head < (mean.floor or 0) - ROUNDING,
        breaches=breaches,
    )
