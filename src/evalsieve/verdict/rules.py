"""The rules that a change must keep in one suite: for each slice its pass rate, metrics, cost and latency."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.answer import REFUSALS, TIE
from evalsieve.project.cases import Case
from evalsieve.project.thresholds import Thresholds
from evalsieve.result.model import Sample
from evalsieve.stats.model import PASSED, RAN, Rule, ScoreKey, SignTest, default_resolution


class Waiver(Struct, frozen=True):
    """What the `accept` entries let through for one case."""

    everything: bool = False
    metrics: frozenset[str] = frozenset()  # `cost` and `latency` among them

    def excuses(self, samples: Sequence[Sample]) -> bool:
        """Whether the case is accepted whole, or fails only on checks of accepted metrics."""
        failed = {check.metric for sample in samples for check in sample.checks if check.passed is False}
        return self.everything or (bool(failed) and failed <= self.metrics)


class Member(NamedTuple):
    """A case that is sampled."""

    position: int
    case: Case
    old_version: bool = False  # it has scores of its own, since head grades it differently
    can_move: bool = True  # base and head send different requests
    waiver: Waiver = Waiver()


class Definition(NamedTuple):
    """A suite as one revision defines it."""

    cases: Sequence[Case]
    members: Sequence[Member]
    thresholds: Callable[[str | None], Thresholds]  # of a tag, or of the whole suite
    resolutions: Callable[[str | None, str | None], Sequence[float | None]] | None = None  # by tag and metric

    def with_resolution(self, rule: Rule, is_win_rate: bool = False) -> Rule:
        """The rule with the finest resolution that any side asks for. One that asks for none has the default."""
        own = [self.thresholds(rule.tag).resolution_of(rule.name)]
        asked = self.resolutions(rule.tag, rule.name) if self.resolutions else own
        if rule.limit is None or not (any(asked) or is_win_rate):
            return rule
        default = default_resolution(rule.limit, rule.size)
        if is_win_rate and rule.limit < TIE:  # it falls from ½, so a case moves it half as far
            default = min((rule.limit + default) / 2, TIE)
        return replace(rule, resolution=min(each or default for each in asked))


def suite_rules(head: Definition, base: Definition | None = None) -> Iterator[Rule]:
    """Head's rules, and base's for each slice that the change weakens, so that no change loosens its own gate."""
    slices = _by_tag(head.members)
    yield from _slice_rules(head, slices, old_version=False)
    critical = [member for member in head.members if member.case.critical]
    if base:
        before = _by_tag(base.members).items()
        weakened = {tag: members for tag, members in before if _is_weakened(members, slices.get(tag, []))}
        yield from _slice_rules(base, weakened, old_version=True)
    for member in critical:
        yield from _case_rules(Rule("critical", (), 1, 0.0), member)
    covered = {member.position for member in critical}
    for member in base.members if base else ():
        if member.case.critical and (member.old_version or member.position not in covered):
            yield from _case_rules(Rule("critical", (), 1, 0.0, old_version=True), member)


def crash_rules(member: Member) -> Iterator[Rule]:
    """For a case that crashed on head alone: that blocks whatever the size of its slices."""
    return _case_rules(Rule("crash", (), 1, 0.0), member, RAN)


def holdout_rules(members: Sequence[Member]) -> Iterator[Rule]:
    """The held-out set's pass rate and means, which only report."""
    yield Rule("holdout", [(member.position, PASSED) for member in members], len(members), None)
    for metric in sorted({name for member in members for name in member.case.metrics}):
        scored = [(member.position, ScoreKey("metric", metric)) for member in _measuring(metric, members)]
        yield Rule("holdout", scored, len(scored), None, name=metric, mean=True)


def _by_tag(members: Sequence[Member]) -> dict[str | None, list[Member]]:
    slices: dict[str | None, list[Member]] = defaultdict(list)
    for member in members:
        for tag in (None, *member.case.tags):
            slices[tag].append(member)
    return slices


def _is_weakened(before: Sequence[Member], now: Sequence[Member]) -> bool:
    """Whether head's rule could miss a drop on base's cases.

    It could if a case is graded differently now, has left the slice, or is joined by new ones that offset it.
    """
    moved, positions = [member for member in before if member.can_move], {member.position for member in now}
    joined = positions - {member.position for member in before}
    return any(joined or member.old_version or member.position not in positions for member in moved)


def _slice_rules(
    suite: Definition, slices: dict[str | None, list[Member]], old_version: bool
) -> Iterator[Rule]:
    everyone = _by_tag([Member(0, case) for case in suite.cases]) if slices else {}
    win_rates = {
        c.metric_name for own in slices.values() for member in own for c in member.case.checks if c.compares
    }
    for tag, members in slices.items():
        limits = suite.thresholds(tag)
        rule = Rule("drop", (), len(everyone[tag]), None, tag=tag, old_version=old_version)
        pass_rate = replace(rule, limit=limits.max_drop, floor=limits.min_pass_rate)
        yield from _with_waivers(suite.with_resolution(pass_rate), members)
        for metric, mean in _metrics(members, limits):
            size, floor = len(_measuring(metric, everyone[tag])), limits.min_means.get(metric)
            if (limit := limits.limit_of(metric, mean, size, tag)) is not None or not old_version:
                named = suite.with_resolution(
                    replace(rule, kind="metric", name=metric, limit=limit, floor=floor, size=size, mean=mean),
                    mean and metric in win_rates,
                )
                if mean and named.limits_drop and (test := limits.sign_test_of(metric, size)):
                    named = replace(named, sign_test=SignTest(*test))
                yield from _with_waivers(named, _measuring(metric, members), ScoreKey("metric", metric))
        if not old_version:
            yield from _with_waivers(replace(rule, kind="cost", limit=limits.max_cost_increase), members)
            yield from _with_waivers(
                replace(rule, kind="latency", limit=limits.max_latency_increase), members
            )


def _metrics(members: Sequence[Member], limits: Thresholds) -> list[tuple[str, bool]]:
    """Each metric as a pass rate, and as a mean if it may be graded. See `means.rules_in_force`."""
    rates = {check.metric for member in members for check in member.case.checks if check.metric}
    means = {name for member in members for name in member.case.metrics if name in limits.means}
    return sorted([*((name, False) for name in {REFUSALS, *rates}), *((name, True) for name in means)])


def _measuring(metric: str, members: Sequence[Member]) -> list[Member]:
    return [m for m in members if metric == REFUSALS or metric in m.case.metrics]


def _case_rules(rule: Rule, member: Member, score: ScoreKey = PASSED) -> Iterator[Rule]:
    return _with_waivers(replace(rule, name=member.case.id), [member], score)


def _with_waivers(rule: Rule, members: Sequence[Member], score: ScoreKey = PASSED) -> Iterator[Rule]:
    """The rule on its members. If some are accepted it only reports, and a second rule blocks on the rest."""

    def scored(member: Member, key: ScoreKey) -> tuple[int, ScoreKey]:
        return member.position, replace(key, old_version=True) if member.old_version else key

    metric = rule.kind if rule.is_resource else score.metric
    by_checks = score == PASSED and not rule.is_resource  # an accepted metric excuses only its own checks
    everyone = [scored(member, score) for member in members]
    rest = [
        scored(member, ScoreKey("unaccepted") if by_checks and member.waiver.metrics else score)
        for member in members
        if not member.waiver.everything and metric not in member.waiver.metrics
    ]
    waived = rest != everyone and rule.limit is not None
    yield replace(rule, members=everyone, accepted=waived)
    if waived and rest:
        yield replace(rule, members=rest, remainder=True)
