"""One scale for every slice's change and its range."""

from typing import NamedTuple

from evalsieve.report.slices import Row

_WIDTH = 200  # of each plot, in pixels
_MARGIN = 8


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def of(cls, rows: list[Row]) -> "Scale":
        parts = [row.slice for row in rows]
        values = [v for part in parts for v in (part.low, part.change, part.high, -(part.max_drop or 0)) if v]
        return cls(min([-0.05, *values]), max([0.05, *values]))

    def x(self, change: float) -> float:
        return round(_MARGIN + (change - self.low) / (self.high - self.low) * (_WIDTH - 2 * _MARGIN), 1)
