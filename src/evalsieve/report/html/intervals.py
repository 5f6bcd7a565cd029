"""The x-axis that the plots of every slice's change and interval share."""

from typing import NamedTuple

from evalsieve.report.slices import Row

_WIDTH = 200  # of each plot, in pixels
_MARGIN = 8


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def of(cls, rows: list[Row]) -> "Scale":
        """Returns the smallest scale that fits every row, and at least ±5 points."""
        slices = [row.slice for row in rows]
        values = [
            v
            for slice_ in slices
            for v in (slice_.low, slice_.change, slice_.high, -(slice_.max_drop or 0))
            if v
        ]
        return cls(min([-0.05, *values]), max([0.05, *values]))

    def x(self, change: float) -> float:
        return round(_MARGIN + (change - self.low) / (self.high - self.low) * (_WIDTH - 2 * _MARGIN), 1)
