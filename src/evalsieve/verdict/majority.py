"""The result of a suite with no base: a majority vote for each case, and the pass rates against their floors."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from msgspec.structs import replace

from evalsieve.answer import total_cost
from evalsieve.project.cases import Case
from evalsieve.result.model import (
    Breach,
    CaseResult,
    Movement,
    Sample,
    SliceResult,
    SuiteResult,
    slice_status,
)
from evalsieve.stats.model import ROUNDING
from evalsieve.verdict.evidence import Floors, MeanFloor, SuiteEvidence, case_result
from evalsieve.verdict.means import mark_low_scorers, only_gives_scores, slice_means, with_means
from evalsieve.verdict.remedies import accept_lines
from evalsieve.verdict.statuses import critical_breaches, suite_status

VOTES = 3  # samples of a case, unless a command is told otherwise
_NEEDS_BASE = "Its only checks are `pairwise`, and there is no base to compare with. So nothing was graded."
_NEEDS_FLOOR = (
    "Its checks only give scores, so with no base to compare with, nothing could fail. "
    "Set a floor, as in `metrics: {{{}: {{min_mean: 0.8}}}}`, or give a check a `min_score`."
)


def majority_vote(case: Case, samples: Sequence[Sample], wanted: int, accepted: bool = False) -> CaseResult:
    """A case passes if most of the `wanted` samples do. If one crashed or is missing, there is no vote."""
    result = case_result(case, "passed" if sum(s.passed for s in samples) * 2 > wanted else "failed", samples)
    if result.status == "passed" and case.only_compares:
        result.status = "ungraded"
    crash = next((sample.error for sample in samples if sample.error), None)
    if crash or len(samples) < wanted:
        result.status, result.note = "error", crash or "The run stopped before this case had its samples."
    return replace(result, accepted=accepted)


def decide_by_majority(evidence: SuiteEvidence, floors: Floors) -> SuiteResult:
    votes = sorted(evidence.votes, key=lambda vote: vote.position)
    cases = [with_means(vote.result, set(evidence.means)) for vote in votes if not vote.held_out]
    held_out = [with_means(vote.result, set(evidence.means)) for vote in votes if vote.held_out]
    by_tag: dict[str, list[CaseResult]] = defaultdict(list)
    for case in cases:
        for tag in case.tags:
            by_tag[tag].append(case)
    overall = vote_slice(evidence.info.name, cases, floors.suite, critical_breaches(cases))
    slices = [vote_slice(tag, by_tag[tag], floors.tags.get(tag)) for tag in sorted(by_tag)]
    by_name: dict[str | None, SliceResult] = {piece.name: piece for piece in slices}
    by_name[None] = overall
    for floor in floors.means:
        if floor.tag in by_name:
            apply_floor(by_name[floor.tag], floor)
    mark_low_scorers(cases, overall, slices)
    error = evidence.errors[0] if evidence.errors else _why_incomplete(cases, floors)
    if nothing_can_fail := None if error else _why_nothing_can_fail(evidence, cases, floors):
        error, overall.status = nothing_can_fail, "error"
    whole_holdout = held_out and len(held_out) == floors.held_out_cases and not evidence.errors
    return SuiteResult(
        evidence.info.name,
        affected=True,
        status=suite_status([overall, *slices], error),
        overall=overall,
        slices=slices,
        cases=[case for case in cases if case.head.samples],
        holdout=vote_slice("held out", held_out, None) if whole_holdout else None,
        error=error,
        needs_floor=bool(nothing_can_fail),
    )


def vote_slice(
    name: str, cases: Sequence[CaseResult], floor: float | None, others: Sequence[Breach] = ()
) -> SliceResult:
    """`others` are the breaches that the floor does not decide. With no floor, a slice only reports."""
    statuses = [case.status for case in cases]
    complete = bool(cases) and "error" not in statuses
    samples = [sample for case in cases for sample in case.head.records]
    voting = [case for case in cases if case.status != "ungraded"]
    rate = statuses.count("passed") / len(voting) if samples and voting else None
    breaches = list(others)
    needed = (floor or 0) - ROUNDING
    if below := complete and statuses.count("passed") < needed * len(voting):
        rest = [case.status == "passed" for case in voting if not case.accepted]
        breaches.insert(0, Breach("floor", limit=floor, accepted=sum(rest) >= needed * len(rest)))
    piece = SliceResult(name, None, rate, slice_status(breaches, not complete), len(cases), len(cases))
    piece.floor, piece.below_floor, piece.breaches = floor, below, breaches
    _add_figures(piece, samples)
    piece.metrics |= slice_means(cases)
    return piece


def apply_floor(piece: SliceResult, floor: MeanFloor) -> None:
    """Holds a metric to its floor. One with no score at all has not reached it."""
    metric = piece.metrics.setdefault(floor.metric, Movement(None, None, mean=True))
    metric.floor = floor.floor
    if piece.status != "error" and (metric.head or 0.0) < floor.floor - ROUNDING:
        piece.breaches.append(Breach("floor", floor.metric, limit=floor.floor, accepted=floor.accepted))
        piece.status = slice_status(piece.breaches, undecided=False)


def _why_nothing_can_fail(evidence: SuiteEvidence, cases: Sequence[CaseResult], floors: Floors) -> str | None:
    if not all(case.status == "ungraded" for case in cases):
        return (
            None if floors.means or not only_gives_scores(cases) else _NEEDS_FLOOR.format(min(evidence.means))
        )
    if not evidence.not_compared:
        return f"{_NEEDS_BASE} Gate it with `evalsieve check`, or add a check that needs no base."
    if evidence.info.may_go_uncompared:
        return None
    lines = accept_lines(evidence.info, "The new answers were read instead", ["uncompared: true"])
    return f"{_NEEDS_BASE} Read its answers in the --html report. If they are good, add this to the config:\n{lines}"


def _why_incomplete(cases: Sequence[CaseResult], floors: Floors) -> str | None:
    if crashed := [case for case in cases if case.status == "error"]:
        return f"{len(crashed)} of {len(cases)} cases could not run. `{crashed[0].id}`: {crashed[0].note}"
    return None if len(cases) == floors.cases else f"Only {len(cases)} of {floors.cases} cases have a vote."


def _add_figures(piece: SliceResult, samples: Sequence[Sample]) -> None:
    scores: dict[str, list[float]] = defaultdict(list)
    for sample in samples:
        for metric, score in sample.scores.items():
            scores[metric].append(score)
    piece.metrics = {metric: Movement(None, fmean(seen)) for metric, seen in sorted(scores.items())}
    if not (answers := [sample.answer for sample in samples if sample.answer]):
        return
    piece.latency = Movement(None, median(answer.latency_ms for answer in answers))
    if (cost := total_cost(answer.cost for answer in answers)) is not None:
        piece.cost = Movement(None, cost / len(answers))
    elif len(tokens := [answer.usage.total for answer in answers if answer.usage]) == len(answers):
        piece.cost = Movement(None, fmean(tokens), in_tokens=True)
