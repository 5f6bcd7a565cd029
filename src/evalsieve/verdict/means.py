"""Metrics that are mean scores: which of the planned rules apply, and which cases pull a mean down."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean

from msgspec.structs import replace

from evalsieve.answer import TIE
from evalsieve.result.model import CaseResult, Movement, Side, SinceRelease, SliceResult
from evalsieve.stats.model import ROUNDING, Rule, ScoreKey
from evalsieve.stats.noise import CaseScores, fell_beyond_noise
from evalsieve.verdict.evidence import CaseEvidence


def rules_in_force(rules: Sequence[Rule], means: Collection[str]) -> list[Rule]:
    """A metric that may be graded is planned both as a pass rate and as a mean. This keeps one of the two.

    `means` are the metrics that turned out to be graded.
    """
    kept = [rule for rule in rules if not rule.mean or rule.name in means]
    graded = {(rule.kind, rule.name, rule.old_version) for rule in kept if rule.mean}
    return [rule for rule in kept if rule.mean or (rule.kind, rule.name, rule.old_version) not in graded]


def without_members(rule: Rule, left_out: Collection[tuple[int, ScoreKey]]) -> Rule:
    """Takes out the members that one side has no score for. Counted as unchanged, they would dilute a drop."""
    kept = [member for member in rule.members if member not in left_out]
    if not (lost := len(rule.members) - len(kept)):
        return rule
    # The cases that did not run lack a mean's score as often as those that did.
    size = rule.size - (rule.size * lost / len(rule.members) if rule.mean else lost / rule.share)
    return replace(resized(rule, round(size)), members=kept)


def resized(rule: Rule, size: int) -> Rule:
    """Keeps the resolution: every shard must test the same one, whichever cases it leaves out."""
    return replace(rule, size=size, resolution=rule.resolution_in_force if rule.blocks else None)


def ever_succeeds(case: CaseResult) -> bool:
    """Whether some sample of either side passes, or, where no check can fail it, scores above 0."""
    return any(
        sample.passed
        and any(c.pairwise or not c.score_only or sample.scores.get(c.metric or "") for c in sample.checks)
        for side in (case.base, case.head)
        for sample in (side.records if side else ())
    )


def only_gives_scores(cases: Sequence[CaseResult]) -> bool:
    """Whether no check could have failed any of these cases' samples."""
    checks = (check.score_only for case in cases for sample in case.head.records for check in sample.checks)
    return next(checks, False) and all(checks)


def mean_score(side: Side | None, metric: str) -> float | None:
    """The mean of the samples that have the score; None if none has."""
    scores = [sample.scores[metric] for sample in side.records if metric in sample.scores] if side else []
    return fmean(scores) if scores else None


def with_means(case: CaseResult, means: Iterable[str]) -> CaseResult:
    """The case with its own mean of each graded metric, on each side."""
    both = {name: (mean_score(case.base, name), mean_score(case.head, name)) for name in sorted(means)}
    scores = {
        name: Movement(
            base, head, None if base is None or head is None else head - base, ties=_ties(case, name)
        )
        for name, (base, head) in both.items()
        if (base, head) != (None, None)
    }
    return replace(case, scores=scores) if scores else case


def _ties(case: CaseResult, metric: str) -> float | None:
    """The share of a case's comparisons that were ties; None unless the metric is pairwise."""
    samples = [*case.head.records, *(case.base.records if case.base else ())]
    if not any(check.pairwise and check.metric == metric for sample in samples for check in sample.checks):
        return None
    tied = [
        fmean([check.score == TIE for check in sample.checks if check.metric == metric] or [False])
        for sample in case.head.records
        if metric in sample.scores
    ]
    return fmean(tied or [0.0])


def add_ties(cases: Sequence[CaseResult], overall: SliceResult, tags: Sequence[SliceResult]) -> None:
    """Gives each slice's pairwise means their share of ties. Every case weighs the same."""
    ties: dict[tuple[str | None, str], list[float]] = defaultdict(list)
    for case in cases:
        for name, own in case.scores.items():
            for tag in (None, *case.tags) if own.ties is not None else ():
                ties[tag, name].append(own.ties or 0.0)
    for tag, piece in ((None, overall), *((piece.name, piece) for piece in tags)):
        for name, mean in piece.metrics.items():
            mean.ties = fmean(ties[tag, name]) if (tag, name) in ties else None


def slice_means(cases: Sequence[CaseResult]) -> dict[str, Movement]:
    """Head's mean of each graded metric. Every case weighs the same, however many samples it has."""
    scores: dict[str, list[float]] = defaultdict(list)
    for case in cases:
        for name, own in case.scores.items():
            scores[name] += [] if own.head is None else [own.head]
    return {
        name: Movement(None, fmean(seen), mean=True, measured=len(seen))
        for name, seen in scores.items()
        if seen
    }


def since_release(cases: Sequence[CaseEvidence]) -> SinceRelease | None:
    """A snapshot's pass rate and means beside head's. They show a provider's drift, which the gate leaves out."""

    def movement(own: Sequence[CaseScores]) -> SinceRelease:
        then, now = fmean(fmean(case.before) for case in own), fmean(fmean(case.after) for case in own)
        return SinceRelease(then, now, fell_beyond_noise(own))

    if not (passes := [case.since_release for case in cases if case.since_release]):
        return None
    by_metric: dict[str, list[CaseScores]] = defaultdict(list)
    for case in cases:
        for metric, scores in case.scores_since_release.items():
            by_metric[metric].append(scores)
    return replace(movement(passes), means={metric: movement(own) for metric, own in by_metric.items()})


def mark_low_scorers(cases: Sequence[CaseResult], overall: SliceResult, tags: Sequence[SliceResult]) -> None:
    """Marks each case that pulls down a mean which breaches its limit, or is in doubt, in a slice of the case."""
    at_risk = {piece.name: _means_at_risk(piece) for piece in tags}
    everywhere = _means_at_risk(overall)
    for case in cases:
        concerned = [*everywhere, *(mean for tag in case.tags for mean in at_risk.get(tag, ()))]
        shortfalls = [
            (_shortfall(case.scores[name], mean), name, mean.limit or 0.0)
            for name, mean in concerned
            if name in case.scores and (mean.old_form or not case.old_form)
        ]
        shortfall, name, limit = max(shortfalls, default=(0.0, "", 0.0))
        if shortfall > ROUNDING:
            case.pulls_down = name
            # Like any other, this claim needs more than one sample a side.
            if case.base and case.head.samples > 1 and _always_lower(case.base, case.head, name, limit):
                case.status = "regressed"


def _means_at_risk(piece: SliceResult) -> list[tuple[str, Movement]]:
    breached = {breach.name for breach in piece.breaches if breach.kind in ("metric", "floor")}
    return [(name, m) for name, m in piece.metrics.items() if m.mean and (name in breached or m.too_close)]


def _shortfall(own: Movement, mean: Movement) -> float:
    """How far a case fell; with no base to compare with, how far it is below the floor."""
    if mean.base is not None:
        return -(own.change or 0.0)
    return 0.0 if own.head is None else (mean.floor or 0.0) - own.head


def _always_lower(base: Side, head: Side, metric: str, margin: float) -> bool:
    before, now = ([s.scores[metric] for s in side.records if metric in s.scores] for side in (base, head))
    return bool(before and now) and min(before) - max(now) > margin + ROUNDING
