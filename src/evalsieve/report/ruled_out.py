"""What a passing headline says about limits: the drop that was ruled out, and one that was measured past them."""

from collections.abc import Iterator

from evalsieve.answer import REFUSALS
from evalsieve.report import figures
from evalsieve.report.breaches import describe_breach_with_limit
from evalsieve.report.formatter import Formatter
from evalsieve.report.slices import Row
from evalsieve.result.model import Breach, Movement, SliceResult
from evalsieve.stats.model import ROUNDING


def ruled_out(table: list[Row], fmt: Formatter) -> str:
    """Says what a clean pass rules out in each suite as a whole, and what that does not cover."""
    suites = [row for row in table if row.kind == "suite" and row.state in ("pass", "low")]
    no_drop = _no_drop(suites, fmt)
    if no_drop and any(row.slice.stored_base and (_coarsest_drop(row) or 1) < 1 for row in suites):
        no_drop += ", against base's stored samples"  # the provider may have improved a little since
    parts = list(filter(None, [no_drop, _no_limit(suites, fmt)]))
    return f" ({'; '.join(parts)})" if parts else ""


def past_limit(table: list[Row], fmt: Formatter) -> str | None:
    """Describes the worst drop that is more than noise, and passed although it was measured past its limit."""
    passed = (row for row in table if row.state in ("pass", "low"))
    found = [(excess, row, drop) for row in passed for excess, drop in _excesses(row) if excess > ROUNDING]
    if not found:
        return None
    _, row, drop = max(found, key=lambda each: each[0])
    return f"{describe_breach_with_limit(row, drop, fmt)}: past the limit, but not proven"


def _excesses(row: Row) -> Iterator[tuple[float, Breach]]:
    """Yields how far each figure that clearly got worse is past its limit, and the breach that it would be."""
    slice_ = row.slice
    if slice_.change is not None and slice_.max_drop is not None and _is_clear(slice_):
        yield -slice_.change - slice_.max_drop, Breach("drop", None, slice_.change, slice_.max_drop)
    for name, metric in slice_.metrics.items():
        if metric.change is not None and metric.limit is not None and _is_clear(metric):
            harm = metric.change if name == REFUSALS else -metric.change
            yield harm - metric.limit, Breach("metric", name, metric.change, metric.limit, metric.old_form)


def _is_clear(figure: SliceResult | Movement) -> bool:
    """Whether its range leaves out 0. Noise alone often takes a small slice's figure past its limit."""
    return figure.low is None or figure.high is None or not figure.low <= 0 <= figure.high


def _no_drop(rows: list[Row], fmt: Formatter) -> str:
    suites = sorted((drop, row.name) for row in rows if (drop := _coarsest_drop(row)))
    sized = [(drop, name) for drop, name in suites if drop < 1]
    if not sized:
        return "too few cases to rule out a partial drop" if suites else ""
    drops = [figures.resolution(drop) for drop, _ in sized]
    if len(rows) == 1:
        return f"no drop over {drops[0]}"
    if len(sized) == len(rows) and (len(sized) > 2 or drops[0] == drops[-1]):
        return f"no drop over {drops[-1]} in any suite"
    named = [f"{drop} in {fmt.name(name)}" for drop, (_, name) in zip(drops, sized, strict=True)]
    return f"no drop over {', or '.join(named[:2])}"


def _coarsest_drop(row: Row) -> float | None:
    """Returns the drop that is ruled out in every gated metric, and in the pass rate if that can fall."""
    pass_rate = None if row.suite.scores_only else row.slice.resolution
    metrics = (metric.resolution for metric in row.slice.metrics.values())
    return max(filter(None, [pass_rate, *metrics]), default=None)


def _no_limit(rows: list[Row], fmt: Formatter) -> str:
    """Names the figures that may fall by any amount: every such mean, and the other metrics that did fall."""
    metrics = {
        name
        for row in rows
        for name, metric in row.slice.metrics.items()
        if metric.limit in (None, 1) and (metric.mean or (name != REFUSALS and (metric.change or 0) < 0))
    }
    unlimited = [fmt.names(sorted(metrics), 2)] if metrics else []
    if any(row.slice.max_drop == 1 and not row.suite.scores_only for row in rows):
        unlimited.insert(0, "the pass rate")
    return f"no drop limit on {', or on '.join(unlimited)}" if unlimited else ""
