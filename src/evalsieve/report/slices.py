"""The rows of the slice table, and why one blocks."""

from typing import Literal, NamedTuple

from evalsieve.report import figures
from evalsieve.report.inert import one_line
from evalsieve.report.words import NAME_WIDTH, PLAIN, Voice
from evalsieve.result.model import Breach, Result, SliceResult, SuiteResult

State = Literal["fail", "error", "accepted", "close", "low", "pass", "ungated", "holdout"]
_STATES: list[State] = ["fail", "error", "accepted", "close", "low", "pass", "ungated", "holdout"]
_BREACHES = ["crash", "critical", "drop", "metric", "floor", "cost", "latency"]


class Row(NamedTuple):
    suite: SuiteResult
    slice: SliceResult
    kind: Literal["suite", "tag", "holdout"]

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
        return "close" if self.slice.too_close else "low" if self.slice.below_floor else "pass"

    @property
    def notable(self) -> bool:
        return self.state not in ("pass", "ungated", "holdout")

    @property
    def reached(self) -> bool:
        return self.slice.head is not None or self.slice.measured > 0 or self.notable

    def label(self, voice: Voice = PLAIN) -> str:
        if self.kind == "holdout":
            return f"{voice.name(self.name)}, held out (never blocks)"
        return voice.name(self.name) + (", all cases" if self.kind == "suite" and self.suite.slices else "")

    def cells(self, compared: bool) -> list[str]:
        """The figures under `columns`."""
        part = self.slice
        partly = 0 < part.measured < part.cases
        cases = f"{part.measured:,} of {part.cases:,}" if partly else f"{part.cases:,}"
        head, floor = figures.percent(part.head), ""
        if part.floor is not None and self.kind != "holdout":
            head, floor = figures.rate_and_floor(part.head, part.floor)
        if not compared:
            return [cases, head, floor]
        has_base = part.base is not None
        gated = has_base and part.max_drop is not None and self.kind != "holdout"
        limits = [figures.points(-(part.max_drop or 0)) if gated else "", floor and f"≥ {floor}"]
        change = figures.points(part.change if has_base else None)
        if part.change and abs(part.change) < 0.005 and not self.notable and not partly and has_base:
            change = "≈ 0"
        return [cases, figures.percent(part.base), head, change, ", ".join(filter(None, limits))]


def columns(compared: bool, head: str) -> list[str]:
    return ["Cases", "Base", head, "Change", "Allowed"] if compared else ["Cases", "Pass rate", "Floor"]


def suite_rows(suite: SuiteResult) -> list[Row]:
    found = [Row(suite, suite.overall, "suite")] if suite.overall else []
    found += [Row(suite, part, "tag") for part in suite.slices]
    return found + ([Row(suite, suite.holdout, "holdout")] if suite.holdout else [])


def rows(result: Result) -> list[Row]:
    """The slices that the change reached, worst first."""
    found = [row for suite in result.suites for row in suite_rows(suite) if row.reached]
    return sorted(found, key=_rank)


def _rank(row: Row) -> tuple[int, bool, float, bool]:
    change = row.slice.change or 0.0
    return _STATES.index(row.state), not change, change, row.kind != "tag"


def breaches(table: list[Row], *, accepted: bool) -> list[tuple[Row, Breach]]:
    """The gravest first. A case is named once, though it breaches each of its slices."""
    found: dict[object, tuple[Row, Breach]] = {}
    for index, row in enumerate(table):
        for breach in row.slice.breaches if row.kind != "holdout" else ():
            if breach.accepted == accepted:
                place = row.suite.name if breach.kind in ("crash", "critical") else index
                found.setdefault((place, breach.kind, breach.name, breach.old_form), (row, breach))
    return sorted(found.values(), key=lambda pair: _BREACHES.index(pair[1].kind))


def what_broke(row: Row, breach: Breach, voice: Voice) -> str:
    where, name, change = voice.name(row.name), voice.name(breach.name or ""), breach.change
    by_points = f" {figures.in_points(change)}" if change is not None else ""
    by_share = f" {figures.amount(change)}%" if change is not None else ""
    match breach.kind:
        case "drop":
            text = f"{where} fell{by_points}"
        case "floor":
            rate, floor = figures.rate_and_floor(row.slice.head, breach.limit or row.slice.floor)
            passes = "is" if breach.old_form else f"passes {rate},"
            text = f"{where} {passes} below its floor of {floor}"
        case "critical":
            fails = "now fails" if row.slice.base is not None else "fails"
            text = f"critical case {name} {fails} in {voice.name(row.suite.name)}"
        case "crash" if breach.name is None:
            return f"{where} can no longer run"
        case "crash":
            text = f"case {name} ends in an error in {voice.name(row.suite.name)}"
        case "metric":
            text = f"{name} {'rose' if (change or 0) > 0 else 'fell'}{by_points} in {where}"
        case "cost":
            in_tokens = row.slice.cost and row.slice.cost.in_tokens
            text = f"{'token use' if in_tokens else 'cost'} rose{by_share} in {where}"
        case "latency":
            text = f"median latency rose{by_share} in {where}"
    return text + (", scored as base defined it" if breach.old_form else "")


def breach_in_full(row: Row, breach: Breach, voice: Voice) -> str:
    text = what_broke(row, breach, voice)
    if breach.limit is None or breach.kind in ("floor", "critical", "crash"):
        return text
    is_share = breach.kind in ("cost", "latency")
    allowed = f"{figures.amount(breach.limit)}%" if is_share else figures.in_points(breach.limit)
    return f"{text} ({allowed} allowed)"
