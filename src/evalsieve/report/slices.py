"""Builds the rows of the slice table, and describes the limits that a slice breached."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from evalsieve.report import figures
from evalsieve.report.formatter import NAME_WIDTH, PLAIN, Formatter
from evalsieve.report.pairwise import shares
from evalsieve.report.sanitize import one_line
from evalsieve.result.model import Breach, Movement, Result, SliceResult, SuiteResult

# "close": too close to call. "unfinished": left open, since the run was blocked.
# "low": below its floor, but no worse than base. "ungated": no base or floor.
State = Literal["fail", "error", "accepted", "close", "unfinished", "low", "pass", "ungated", "holdout"]
_STATE_ORDER: list[State] = [
    "fail",
    "error",
    "accepted",
    "close",
    "unfinished",
    "low",
    "pass",
    "ungated",
    "holdout",
]
_BREACH_ORDER = ["crash", "critical", "drop", "metric", "floor", "cost", "latency"]
_UNMEASURED = Movement(None, None)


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
        _STATE_ORDER.index("low" if row.is_weak else row.state),
        not change,
        change,
        rate,
        row.kind != "tag",
    )


def breaches(table: list[Row], *, accepted: bool) -> list[tuple[Row, Breach]]:
    """Returns the breached limits, most severe first.

    A case that breaches several slices is listed once, and so are all the cases of a suite that end in an error.
    """
    found: dict[object, tuple[Row, Breach]] = {}
    for index, row in enumerate(table):
        for breach in row.slice.breaches if row.kind != "holdout" else ():
            if breach.accepted == accepted:
                place = row.suite.name if breach.kind in ("crash", "critical") else index
                if breach.kind != "critical" or breach.name not in _crashed(row.suite, breach):
                    name = bool(breach.name) if breach.kind == "crash" else breach.name
                    found.setdefault((place, breach.kind, name, breach.old_form), (row, breach))
    return sorted(found.values(), key=lambda pair: _BREACH_ORDER.index(pair[1].kind))


def _crashed(suite: SuiteResult, like: Breach) -> list[str]:
    """Returns the suite's cases that end in an error, on the same terms as a breach of one case."""
    found = suite.overall.breaches if suite.overall else []
    terms = ("crash", like.old_form, like.accepted)
    return [b.name for b in found if b.name and (b.kind, b.old_form, b.accepted) == terms]


def describe_breach(row: Row, breach: Breach, fmt: Formatter) -> str:
    """Describes a breach in a phrase: "support / refunds fell 12 points"."""
    where, name, change = fmt.name(row.name), fmt.name(breach.name or ""), breach.change
    by_points = f" {figures.in_points(change)}" if change is not None else ""
    by_share = f" {figures.amount(change)}%" if change is not None else ""
    metric = row.slice.metrics.get(breach.name or "", _UNMEASURED)
    match breach.kind:
        case "drop" | "metric" if breach.broken:
            on_metric = f" on {name}" if breach.name else ""
            text = f"{figures.count(breach.broken, 'case')} broke outright{on_metric} in {where}"
        case "floor" if breach.uncompared:
            failing, floor = figures.count(breach.uncompared, "failing case"), figures.percent(breach.limit)
            text = f"{where} is below its floor of {floor}, with {failing} that base cannot run"
        case "floor" if breach.name:
            reached = "not scored" if metric.head is None else figures.score(metric.head, breach.limit)
            text = f"{name} in {where} is {reached}, below its floor of {breach.limit:g}"
        case "metric" if metric.ties is not None and metric.change == change:
            won, lost, _ = shares(metric)
            on_metric = "" if breach.name == "pairwise" else f" on {name}"
            text = f"the judge prefers base's answers{on_metric} in {where}, {lost} to {won}"
        case "metric" if metric.mean and metric.change == change:
            before, now = figures.score(metric.base, metric.head), figures.score(metric.head, metric.base)
            text = f"{name} fell from {before} to {now} in {where}"
        case "metric" if metric.mean:  # on the cases that are not accepted
            text = f"{name} fell {figures.score(abs(change or 0))} in {where}"
        case "drop":
            text = f"{where} fell{by_points}"
        case "floor":
            rate, floor = figures.rate_and_floor(row.slice.head, breach.limit or row.slice.floor)
            passes = "is" if breach.old_form else f"passes {rate},"
            text = f"{where} {passes} below its floor of {floor}"
        case "critical":
            fails = "now fails" if row.slice.base is not None else "fails"
            asked_for = any(c.id == breach.name and c.selected and not c.critical for c in row.suite.cases)
            text = f"{'' if asked_for else 'critical '}case {name} {fails} in {fmt.name(row.suite.name)}"
        case "crash" if breach.name is None:
            return f"{where} can no longer run"
        case "crash" if (crashed := _crashed(row.suite, breach))[1:]:
            text = f"{len(crashed):,} cases end in an error in {fmt.name(row.suite.name)}"
        case "crash":
            text = f"case {name} ends in an error in {fmt.name(row.suite.name)}"
        case "metric":
            text = f"{name} {'rose' if (change or 0) > 0 else 'fell'}{by_points} in {where}"
        case "cost":
            in_tokens = row.slice.cost and row.slice.cost.in_tokens
            text = f"{'token use' if in_tokens else 'cost'} rose{by_share} in {where}"
        case "latency":
            text = f"median latency rose{by_share} in {where}"
    if not breach.old_form:
        return text
    only_added = {edit.kind for edit in row.suite.edits} == {"added"}
    return text + (" on the cases that base had" if only_added else ", scored as base defined it")


def describe_breach_with_limit(row: Row, breach: Breach, fmt: Formatter) -> str:
    """Like `describe_breach`, with the limit added: "… (5 points allowed)"."""
    text = describe_breach(row, breach, fmt)
    if breach.limit is None or breach.kind in ("floor", "critical", "crash"):
        return text
    if breach.kind == "metric" and row.slice.metrics.get(breach.name or "", _UNMEASURED).mean:
        if row.slice.metrics[breach.name or ""].ties is not None:
            return f"{text} (a lead of {figures.in_points(2 * breach.limit)} allowed)"
        return f"{text} (a drop of {breach.limit:g} allowed)"
    is_share = breach.kind in ("cost", "latency")
    allowed = f"{figures.amount(breach.limit)}%" if is_share else figures.in_points(breach.limit)
    return f"{text} ({allowed} allowed)"
