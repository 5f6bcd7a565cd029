"""Everything that is watched in a suite: each slice's quality, metrics, cost and latency, old forms included."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.project.cases import Case
from evalsieve.project.config import REFUSALS
from evalsieve.stats.model import PASSED, QualityWatch, ResourceWatch, Watch
from evalsieve.workflows.compare.plan import Plan
from evalsieve.workflows.compare.probe import KEPT, METRIC, OLD, RAN, Probe

M = TypeVar("M")
Kind = Literal["drop", "metric", "cost", "latency", "critical", "crash", "holdout"]


class Line(Struct, frozen=True):
    """What one of the gate's watches stands for."""

    kind: Kind
    tag: str | None = None  # None: the suite as a whole
    name: str | None = None  # the metric, or the case
    limit: float | None = None  # None: only reported
    floor: float | None = None
    size: int = 0
    old_form: bool = False
    accepted: bool = False  # it holds accepted cases, so it only reports; a twin without them blocks
    twin: bool = False
    measured: int = 0  # cases that this shard samples
    old_base: bool = False  # some of base's samples come from an earlier run


class _Member(NamedTuple):
    at: int  # among the gate's cases; negative if another shard has it
    probe: Probe
    prefix: str  # of its scores


Watched = tuple[Line, Watch]


def watch_suite(plan: Plan, first: int) -> Iterator[tuple[Line, Watch | None]]:
    """The whole suite's lines, each with a watch on this shard's cases, if it has any of them.

    `first` is where the plan's probes start among the gate's cases; its held-out ones follow them.
    """
    for line, watch in _whole_suite(plan, first):
        if isinstance(watch, ResourceWatch):
            cases = [at for at in watch.cases if at >= 0]
            yield line, replace(watch, cases=cases) if cases else None
        else:
            own = [member for member in watch.members if member[0] >= 0]
            size = watch.size * len(own) // max(len(watch.members), 1)
            yield replace(line, measured=len(own)), replace(watch, members=own, size=size) if own else None


def _whole_suite(plan: Plan, first: int) -> Iterator[Watched]:
    indexed = [*enumerate(plan.probes, first), *enumerate(plan.elsewhere, -len(plan.elsewhere))]
    new = [(p.new.case, _Member(i, p, "")) for i, p in indexed if p.new]
    old = [
        (case, _Member(i, p, OLD if p.old else ""))
        for i, p in indexed
        if (case := p.old.case if p.old else p.earlier)
    ]
    now, before = _by_tag(new), _by_tag(old)
    all_now, all_before = (_by_tag([(case, None) for case in side if case]) for side in _sides(plan))
    for tag, members in now.items():
        yield from _slice(plan, tag, members, [case for case, _ in all_now[tag]], old_form=False)
    for tag, members in before.items():
        if _is_weakened(members, now.get(tag, [])):
            yield from _slice(plan, tag, members, [case for case, _ in all_before[tag]], old_form=True)
    yield from _single_cases(new, old)
    if size := plan.holdout_size:
        held_out = [(i, PASSED) for i, _ in enumerate(plan.holdout, first + len(plan.probes))]
        held_out += [(-1, PASSED)] * (size - len(held_out))
        yield Line("holdout", size=size), QualityWatch(held_out, size, 0.0, blocks=False)


def _sides(plan: Plan) -> tuple[list[Case | None], list[Case | None]]:
    return [new for new, _ in plan.cases], [old for _, old in plan.cases]


def _by_tag(rows: Sequence[tuple[Case, M]]) -> dict[str | None, list[tuple[Case, M]]]:
    groups: dict[str | None, list[tuple[Case, M]]] = defaultdict(list)
    for row in rows:
        for tag in (None, *row[0].tags):
            groups[tag].append(row)
    return groups


def _is_weakened(before: Sequence[tuple[Case, _Member]], now: Sequence[tuple[Case, _Member]]) -> bool:
    """A case that can have moved is scored differently now, or has left the slice."""
    still_there = {member.at for _, member in now}
    return any(
        (member.prefix or member.at not in still_there)
        and not all(c.identical for c in member.probe.comparisons)
        for _, member in before
    )


def _slice(
    plan: Plan, tag: str | None, rows: Sequence[tuple[Case, _Member]], cases: Sequence[Case], old_form: bool
) -> Iterator[Watched]:
    allowance, members = plan.thresholds(tag), [member for _, member in rows]
    earlier = plan.pairing.earlier
    floor = (earlier.thresholds(tag) if old_form and earlier else allowance).min_pass_rate
    line = Line("drop", tag, None, allowance.max_drop, floor, len(cases), old_form)
    yield from _quality(line, members, PASSED)
    for metric in sorted(
        {REFUSALS, *(check.metric for case, _ in rows for check in case.checks if check.metric)}
    ):
        limit = allowance.metrics.get(metric)
        if limit is not None or not old_form:
            having = [member for case, member in rows if _has(case, metric)]
            size = sum(_has(case, metric) for case in cases)
            yield from _quality(
                Line("metric", tag, metric, limit, None, size, old_form), having, METRIC + metric
            )
    if not old_form:
        yield from _resource("cost", tag, members, allowance.max_cost_increase)
        yield from _resource("latency", tag, members, allowance.max_latency_increase)


def _has(case: Case, metric: str) -> bool:
    return metric == REFUSALS or any(check.metric == metric for check in case.checks)


def _single_cases(
    new: Sequence[tuple[Case, _Member]], old: Sequence[tuple[Case, _Member]]
) -> Iterator[Watched]:
    """Critical cases, and those that head cannot run though base can."""
    critical = {member.at for case, member in new if case.critical}
    for old_form, rows in ((False, new), (True, old)):
        for case, member in rows:
            covered = old_form and not member.prefix and member.at in critical
            if case.critical and not covered:
                yield from _quality(Line("critical", None, case.id, 0.0, None, 1, old_form), [member], PASSED)
    for case, member in new:
        if any(sample.error for sample in member.probe.forms[0].head):
            yield from _quality(Line("crash", None, case.id, 0.0, None, 1), [member], RAN)


def _quality(line: Line, members: Sequence[_Member], score: str) -> Iterator[Watched]:
    def watch(scored: list[tuple[int, str]], blocks: bool) -> QualityWatch:
        limit = 1.0 if line.limit is None else line.limit
        return QualityWatch(
            scored, line.size, limit, line.floor, line.kind == "critical", blocks and line.limit is not None
        )

    everyone = [(member.at, member.prefix + score) for member in members]
    waiver = {None, line.name} if line.kind == "metric" else {None}
    rest = [
        (member.at, member.prefix + (KEPT if score == PASSED and member.probe.waived else score))
        for member in members
        if not waiver & member.probe.waived
    ]
    if rest == everyone or line.limit is None:
        yield line, watch(everyone, True)
        return
    yield replace(line, accepted=True), watch(everyone, False)
    if rest:
        yield replace(line, twin=True), watch(rest, True)


def _resource(
    kind: Literal["cost", "latency"], tag: str | None, members: Sequence[_Member], limit: float | None
) -> Iterator[Watched]:
    everyone = [member.at for member in members]
    rest = [member.at for member in members if not {None, kind} & member.probe.waived]
    old_base = any(member.probe.screened and member.probe.screened.base_is_old for member in members)
    line = Line(kind, tag, limit=limit, old_base=old_base)
    if rest == everyone or limit is None:
        yield line, ResourceWatch(kind, everyone, limit)
        return
    yield replace(line, accepted=True), ResourceWatch(kind, everyone, None)
    if rest:
        yield replace(line, twin=True), ResourceWatch(kind, rest, limit)
