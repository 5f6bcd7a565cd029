"""The page's table of slices: which rows and figures it shows, and where their plots' marks go."""

from typing import NamedTuple

from evalsieve.report import figures, slices
from evalsieve.report.html.markup import HTML
from evalsieve.report.means import with_mean_rows
from evalsieve.report.slices import Row
from evalsieve.report.summary import describe_movement, has_moved, slice_figures

_MARGIN = 4  # at each end of a plot, in percent of its width
_STATES = {
    "fail": "Blocks",
    "error": "Error",
    "accepted": "Accepted",
    "close": "Too close",
    "unfinished": "Unfinished",
    "low": "Below floor",
    "pass": "Passes",
    "ungated": "Not gated",
    "holdout": "Held out",
}


class Scale(NamedTuple):
    """The x-axis that all the rows' plots share."""

    low: float
    high: float

    @classmethod
    def of(cls, rows: list[Row]) -> "Scale":
        """Returns the smallest scale that fits every row's change, and at least ±5 points."""
        parts = [row.slice for row in rows]
        values = [v for s in parts for v in (s.low, s.change, s.high, -(s.max_drop or 0)) if v]
        return cls(min([-0.05, *values]), max([0.05, *values]))

    def x(self, value: float) -> str:
        return f"{_MARGIN + (value - self.low) / (self.high - self.low) * (100 - 2 * _MARGIN):.1f}%"


class TableRow(NamedTuple):
    row: Row
    state: str  # a class, which picks its colour
    status: str
    cells: dict[str, str]  # by column
    moved: str  # HTML: its other figures that moved
    past_limit: bool  # it passes, though its range crosses its limit
    is_plain: bool  # only its cost or latency blocks, which the plot does not show


class Table(NamedTuple):
    rows: list[TableRow]
    columns: list[str]  # those that are not empty
    scale: Scale


class Slices(NamedTuple):
    compared: bool
    shown: Table
    folded: Table
    fold_title: str


def slice_tables(rows: list[Row], compared: bool) -> Slices | None:
    if not (rows := with_mean_rows(rows)):
        return None
    columns = slices.columns(compared, "Now", rows)
    found = [_row(row, dict(zip(columns, row.cells(compared), strict=True))) for row in rows]
    opened = [_is_remarkable(each, compared) for each in found]
    if not any(opened):
        opened = [each.row.kind == "suite" for each in found]

    def table(is_open: bool) -> Table:
        own = [each for each, flag in zip(found, opened, strict=True) if flag == is_open]
        used = [column for column in columns if any(each.cells[column] for each in own)]
        return Table(own, used, Scale.of([each.row for each in own]) if compared else Scale(0, 1))

    title = (
        f"{figures.count(opened.count(False), 'slice')} {'did not move' if compared else 'passed in full'}"
    )
    return Slices(compared, table(True), table(False), title)


def _row(row: Row, cells: dict[str, str]) -> TableRow:
    part = row.slice
    moved = " · ".join(
        describe_movement(kind, HTML.prose(name), movement)
        for (kind, name), movement in slice_figures(part)
        if movement.head is not None and has_moved(kind, movement)
        if movement.base is not None or row.kind == "suite"
    )
    crosses = part.low is not None and part.max_drop is not None and part.low < -part.max_drop
    state, status = ("weak", "Low, not gated") if row.is_weak else (row.state, _STATES[row.state])
    is_plain = bool(part.breaches) and all(breach.kind in ("cost", "latency") for breach in part.breaches)
    return TableRow(row, state, status, cells, moved, crosses and row.state in ("pass", "low"), is_plain)


def _is_remarkable(each: TableRow, compared: bool) -> bool:
    row, part = each.row, each.row.slice
    if row.needs_attention or each.moved:
        return True
    if compared:
        return part.base is None or bool(round(part.change or 0, 9))
    return row.kind == "suite" or part.head != 1
