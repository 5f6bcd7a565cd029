"""Lists and describes the limits that slices breached."""

from evalsieve.report import figures
from evalsieve.report.formatter import Formatter
from evalsieve.report.pairwise import shares
from evalsieve.report.slices import Row
from evalsieve.result.model import Breach, Movement, SuiteResult

_BREACH_ORDER = ["crash", "critical", "drop", "metric", "floor", "cost", "latency"]
_UNMEASURED = Movement(None, None)


def list_breaches(table: list[Row], *, accepted: bool) -> list[tuple[Row, Breach]]:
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
