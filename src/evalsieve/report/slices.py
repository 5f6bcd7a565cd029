"""Builds the rows of the slice table."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from evalsieve.report import figures
from evalsieve.report.formatter import NAME_WIDTH, PLAIN, Formatter
from evalsieve.report.sanitize import one_line
from evalsieve.result.model import Result, SliceResult, SuiteResult

# Worst first. "close": too close to call. "unfinished": left open, since the run was blocked.
# "low": below its floor, but no worse than base. "ungated": no base or floor.
State = Literal["fail", "error", "accepted", "close", "unfinished", "low", "pass", "ungated", "holdout"]


class Row(NamedTuple):
    """One slice in the table: all of a suite's cases, those with one tag, or its held-out set."""

    suite: SuiteResult
    slice: SliceResult
    kind: Literal["suite", "tag", "holdout"]
    metric: str | None = None  # set if `slice` holds this mean score, and not a pass rate

    @property
    def name(self) -> str:
        suite = one_line(self.suite.name, NAME_WIDTH // 2)
        return f"{suite} / {self.slice.name}" if self.kind == "tag" else self.suite.name

    @property
    def state(self) -> State:
        if self.kind == "holdout":
            return "holdout"
        if self.slice.status != "pass":
            return self.slice.status
        if self.kind == "tag" and self.slice.base is None and self.slice.floor is None:
            return "ungated"
        if self.metric and self.slice.max_drop is None and self.slice.floor is None:
            return "ungated"
        if self.slice.too_close and self.slice.unfinished:
            return "unfinished"
        return "close" if self.slice.too_close else "low" if self.slice.below_floor else "pass"

    @property
    def is_weak(self) -> bool:
        """Whether a tag that nothing gates is below its suite's floor, or else mostly fails."""
        floor = self.suite.overall and self.suite.overall.floor
        rate = None if self.metric or self.state != "ungated" else self.slice.head
        return rate is not None and rate < (floor or 0.5)

    @property
    def needs_attention(self) -> bool:
        return self.state not in ("pass", "ungated", "holdout")

    @property
    def reached(self) -> bool:
        """Whether the slice was measured or needs attention. Other slices are left out of the table."""
        return self.slice.head is not None or self.slice.measured > 0 or self.needs_attention

    @property
    def ruled_out(self) -> float | None:
        """The drop that this row's pass rules out, if it is a clean one."""
        return self.slice.resolution if self.state in ("pass", "low") else None

    def label(self, fmt: Formatter = PLAIN) -> str:
        mean = f", mean {fmt.name(self.metric)}" if self.metric else ""
        if self.kind == "holdout":
            return f"{fmt.name(self.name)}{mean}, held out (never blocks)"
        return fmt.name(self.name) + (
            mean or (", all cases" if self.kind == "suite" and self.suite.slices else "")
        )

    def amount(self, change: float | None) -> str:
        """Formats a change in the row's figure."""
        return figures.score_change(change) if self.metric else figures.points(change)

    def cells(self, compared: bool) -> list[str]:
        """Returns the row's figures, in the order of `columns`. `compared` is False for `run`."""
        slice_ = self.slice
        partly = 0 < slice_.measured < slice_.cases
        cases = f"{slice_.measured:,} of {slice_.cases:,}" if partly else f"{slice_.cases:,}"
        if self.metric:
            return [cases, *self._mean_cells(compared)]
        head, floor = figures.percent(slice_.head), ""
        if slice_.floor is not None and self.kind != "holdout":
            head, floor = figures.rate_and_floor(slice_.head, slice_.floor)
        if not compared:
            return [cases, head, floor]
        has_base = slice_.base is not None
        gated = has_base and slice_.max_drop is not None and self.kind != "holdout"
        limits = [figures.points(-(slice_.max_drop or 0)) if gated else "", floor and f"≥ {floor}"]
        change = figures.points(slice_.change if has_base else None)
        if (
            slice_.change
            and abs(slice_.change) < 0.005
            and not self.needs_attention
            and not partly
            and has_base
        ):
            change = "≈ 0"
        ruled_out = figures.points(-self.ruled_out) if self.ruled_out else ""
        return [cases, figures.percent(slice_.base), head, change, ", ".join(filter(None, limits)), ruled_out]

    def _mean_cells(self, compared: bool) -> list[str]:
        mean = self.slice
        head = figures.score(mean.head, mean.floor if mean.base is None else mean.base)
        floor = f"{mean.floor:g}" if mean.floor else ""
        if not compared:
            return [head, floor]
        limits = ["" if mean.max_drop is None else self.amount(-mean.max_drop), floor and f"≥ {floor}"]
        ruled_out = self.amount(-self.ruled_out) if self.ruled_out else ""
        allowed = ", ".join(filter(None, limits))
        return [figures.score(mean.base, mean.head), head, self.amount(mean.change), allowed, ruled_out]


def columns(compared: bool, head: str, rows: Sequence[Row] = ()) -> list[str]:
    if compared:
        return ["Cases", "Base", head, "Change", "Allowed", "Ruled out"]
    return ["Cases", "Score" if any(row.metric for row in rows) else "Pass rate", "Floor"]


def suite_rows(suite: SuiteResult) -> list[Row]:
    found = [Row(suite, suite.overall, "suite")] if suite.overall else []
    found += [Row(suite, slice_, "tag") for slice_ in suite.slices]
    return found + ([Row(suite, suite.holdout, "holdout")] if suite.holdout else [])


def rows(result: Result) -> list[Row]:
    """Returns a row for each slice that the change affected, worst first."""
    found = [row for suite in result.suites for row in suite_rows(suite) if row.reached]
    return sorted(found, key=_rank)


def _rank(row: Row) -> tuple[int, bool, float, float, bool]:
    slice_, change = row.slice, row.slice.change or 0.0
    rate = slice_.head if slice_.base is None and slice_.head is not None else 1.0
    return (
        get_args(State).index("low" if row.is_weak else row.state),
        not change,
        change,
        rate,
        row.kind != "tag",
    )
