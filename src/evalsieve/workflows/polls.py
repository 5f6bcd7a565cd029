"""Counts a vote: each shard hands in a poll of its cases, and the polls together make the suite's result."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from evalsieve.answer import total_cost
from evalsieve.project.config import REFUSALS
from evalsieve.result.model import (
    Breach,
    CaseResult,
    CaseStatus,
    JudgeInfo,
    Movement,
    SliceResult,
    SuiteResult,
)
from evalsieve.workflows.statuses import slice_status, suite_status


class Ballot(Struct):
    """One case's vote. That of a held-out case has nothing but its figures."""

    position: int  # in the suite
    status: CaseStatus
    scores: list[dict[str, bool]]  # each sample's metrics
    bills: list[tuple[float, float | None, int | None]]  # each answer's latency, cost and tokens
    case: CaseResult | None = None

    @property
    def accepted(self) -> bool:
        return bool(self.case and self.case.accepted)


class Poll(Struct):
    suite: str
    cases: int  # over all shards
    held_out_cases: int
    floor: float
    tag_floors: dict[str, float | None]
    ballots: list[Ballot]
    held_out: list[Ballot]  # empty if it could not be measured
    judges: list[JudgeInfo]
    error: str | None


def count_polls(polls: Sequence[Poll]) -> SuiteResult:
    first = polls[0]
    ballots = sorted((b for poll in polls for b in poll.ballots), key=lambda ballot: ballot.position)
    cases = [ballot.case for ballot in ballots if ballot.case]
    by_tag: dict[str, list[Ballot]] = defaultdict(list)
    for ballot, case in zip(ballots, cases, strict=True):
        for tag in case.tags:
            by_tag[tag].append(ballot)
    result = SuiteResult(first.suite, True, cases=[case for case in cases if case.head.samples])
    result.overall = _slice(first.suite, ballots, first.floor, critical_breaches(cases))
    result.slices = [_slice(tag, by_tag[tag], first.tag_floors[tag], []) for tag in sorted(by_tag)]
    result.error = next((poll.error for poll in polls if poll.error), None)
    held_out = sorted((b for poll in polls for b in poll.held_out), key=lambda ballot: ballot.position)
    if held_out and len(held_out) == first.held_out_cases and not result.error:
        result.holdout = _slice("held out", held_out, None, [])
        result.holdout.status = "pass"
    if not result.error and (crashed := [case for case in cases if case.status == "error"]):
        example = f"`{crashed[0].id}`: {crashed[0].note}"
        result.error = f"{len(crashed)} of {len(cases)} cases could not run. {example}"
    if not result.error and len(cases) != first.cases:
        result.error = (
            "Base could run on some shards and not on others, so they cannot be added up. "
            "Run every shard again with --fresh, or run without --shard."
        )
    result.judges = join_judges([judge for poll in polls for judge in poll.judges])
    result.status = suite_status(result)
    return result


def join_judges(judges: Sequence[JudgeInfo]) -> list[JudgeInfo]:
    joined: dict[str, JudgeInfo] = {}
    for judge in judges:
        kept = joined.setdefault(judge.model, judge)
        kept.answered_as = list(dict.fromkeys(kept.answered_as + judge.answered_as))
    return list(joined.values())


def critical_breaches(cases: Sequence[CaseResult]) -> list[Breach]:
    failed = (case for case in cases if case.critical and case.status == "failed")
    return [Breach("critical", case.id, accepted=case.accepted) for case in failed]


def _slice(name: str, ballots: Sequence[Ballot], floor: float | None, breaches: list[Breach]) -> SliceResult:
    statuses = [ballot.status for ballot in ballots]
    complete = bool(ballots) and "error" not in statuses
    rate = statuses.count("passed") / len(ballots) if any(ballot.scores for ballot in ballots) else None
    below = complete and floor is not None and rate is not None and rate < floor - 1e-9
    if below:
        assert floor is not None
        rest = [ballot.status == "passed" for ballot in ballots if not ballot.accepted]
        breaches = [Breach("floor", limit=floor, accepted=sum(rest) >= (floor - 1e-9) * len(rest)), *breaches]
    piece = SliceResult(
        name, None, rate, slice_status(breaches, not complete), len(ballots), len(ballots), floor=floor
    )
    piece.below_floor, piece.breaches = below, breaches
    _add_figures(piece, ballots)
    return piece


def _add_figures(piece: SliceResult, ballots: Sequence[Ballot]) -> None:
    scores: dict[str, list[bool]] = defaultdict(list)
    for ballot in ballots:
        for sample in ballot.scores:
            for metric, good in sample.items():
                scores[metric].append(good != (metric == REFUSALS))
    piece.metrics = {metric: Movement(None, sum(seen) / len(seen)) for metric, seen in sorted(scores.items())}
    bills = [bill for ballot in ballots for bill in ballot.bills]
    if not bills:
        return
    latencies, costs, tokens = zip(*bills, strict=True)
    piece.latency = Movement(None, median(latencies))
    if (cost := total_cost(costs)) is not None:
        piece.cost = Movement(None, cost / len(bills))
    elif None not in tokens:
        piece.cost = Movement(None, sum(tokens) / len(bills), in_tokens=True)
