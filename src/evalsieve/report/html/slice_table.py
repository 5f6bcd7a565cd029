"""The page's table of slices: which rows and figures it shows, and where their plots' marks go."""

from typing import NamedTuple

from evalsieve.report import figures, slices
from evalsieve.report.html.markup import HTML
from evalsieve.report.means import with_means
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
    cells: list[tuple[str, str]]  # each with its column's title
    moved: str  # HTML: its other figures that moved
    past_limit: bool  # it passes, though its range crosses its limit


class Table(NamedTuple):
    compared: bool
    columns: list[str]
    shown: list[TableRow]
    folded: list[TableRow]
    fold_title: str
    scale: Scale


def slice_table(rows: list[Row], compared: bool) -> Table | None:
    if not (rows := with_means(rows)):
        return None
    titles, grid = slices.columns(compared, "Now", rows), [row.cells(compared) for row in rows]
    used = [at for at in range(len(titles)) if any(cells[at] for cells in grid)]
    table = [
        _row(row, [(titles[at], cells[at]) for at in used]) for row, cells in zip(rows, grid, strict=True)
    ]
    opened = [_is_remarkable(each, compared) for each in table]
    if not any(opened):
        opened = [each.row.kind == "suite" for each in table]
    shown = [each for each, is_open in zip(table, opened, strict=True) if is_open]
    folded = [each for each, is_open in zip(table, opened, strict=True) if not is_open]
    fold_title = f"{figures.count(len(folded), 'slice')} {'did not move' if compared else 'passed in full'}"
    scale = Scale.of(rows) if compared else Scale(0, 1)
    return Table(compared, [titles[at] for at in used], shown, folded, fold_title, scale)


def _row(row: Row, cells: list[tuple[str, str]]) -> TableRow:
    part = row.slice
    moved = " · ".join(
        describe_movement(kind, HTML.prose(name), movement)
        for (kind, name), movement in slice_figures(part)
        if movement.head is not None and has_moved(kind, movement)
        if movement.base is not None or row.kind == "suite"
    )
    crosses = part.low is not None and part.max_drop is not None and part.low < -part.max_drop
    state, status = ("weak", "Low, not gated") if row.is_weak else (row.state, _STATES[row.state])
    return TableRow(row, state, status, cells, moved, crosses and row.state in ("pass", "low"))


def _is_remarkable(each: TableRow, compared: bool) -> bool:
    row, part = each.row, each.row.slice
    if row.needs_attention or each.moved:
        return True
    if compared:
        return part.base is None or bool(round(part.change or 0, 9))
    return row.kind == "suite" or part.head != 1
