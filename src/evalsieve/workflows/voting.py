"""One revision of a suite with nothing to compare with: a majority vote for each case, against a floor."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import median

from evalsieve.answer import total_cost
from evalsieve.errors import EvalsieveError
from evalsieve.project.cases import Case
from evalsieve.project.config import DEFAULT_FLOOR, REFUSALS
from evalsieve.project.suite import Suite
from evalsieve.project.thresholds import Allowance
from evalsieve.result.model import Breach, CaseResult, Movement, Sample, SliceResult, SuiteResult
from evalsieve.sampling.comparison import attempt
from evalsieve.sampling.jobs import for_each
from evalsieve.sampling.sampler import Request
from evalsieve.workflows.estimate import Bill
from evalsieve.workflows.judges import judges_of
from evalsieve.workflows.samples import (
    case_result,
    graded,
    in_tier,
    metric_scores,
    note_lost_holdout,
    nothing_in_tier,
    side_of,
)
from evalsieve.workflows.session import Session
from evalsieve.workflows.statuses import slice_status, suite_status

Voted = tuple[Case, CaseResult]


class Vote:
    def __init__(
        self, session: Session, suite: Suite, samples: int = 3, cases: Sequence[Case] | None = None
    ) -> None:
        """Of `cases`, or else of all the suite's cases and its held-out set."""
        self._session, self.suite, self._samples = session, suite, samples
        self.cases = [
            kept for case in (suite.cases if cases is None else cases) if (kept := in_tier(session, case))
        ]
        self._holdout = [kept for case in suite.holdout if cases is None and (kept := in_tier(session, case))]
        self.error: EvalsieveError | None = None if self.cases else nothing_in_tier()
        self._holdout_lost = False
        target = session.target(suite)
        self._requests = [Request(target, case) for case in self.cases + self._holdout]
        self._records: list[list[Sample | None]] = [[None] * samples for _ in self._requests]

    def add_to(self, bill: Bill) -> None:
        for request in self._requests:
            stored = self._session.sampler.stored(request)
            for number in range(self._samples):
                answer = stored[number] if number < len(stored) else None
                bill.add_sample(self.suite, request.case, answer, stored[0] if stored else None)

    async def preflight(self) -> None:
        if any(len(self._session.sampler.stored(request)) < self._samples for request in self._requests):
            await self._session.preflight(self.suite, self.cases)

    async def collect(self) -> None:
        """The first failure that is not one case's own stops the suite, and is kept as `error`."""
        session, grader = self._session, self._session.grader(self.suite)

        async def take(job: tuple[int, int]) -> None:
            index, number = job
            request = self._requests[index]
            try:
                answer = await attempt(session.sampler.sample(request, number))
                self._records[index][number] = await graded(grader, request.case, answer)
            except EvalsieveError as error:
                if index < len(self.cases):
                    self.error = self.error or error
                else:
                    self._holdout_lost = True
                    note_lost_holdout(session, self.suite.name)
            session.progress.advance()

        jobs = ((i, n) for i in range(len(self._requests)) for n in range(self._samples) if self._wanted(i))
        session.progress.begin(self.suite.name, len(self._requests) * self._samples)
        await for_each(jobs, take, session.options.concurrency)

    def _wanted(self, index: int) -> bool:
        return not self.error and (index < len(self.cases) or not self._holdout_lost)

    def votes(self) -> list[Voted]:
        """Of the cases, then of the held-out set."""
        votes = []
        for request, records in zip(self._requests, self._records, strict=True):
            side = side_of([sample for sample in records if sample])
            result = case_result(
                request.case, "passed" if side.passed * 2 > self._samples else "failed", None, side
            )
            crash = next((sample.error for sample in side.records if sample.error), None)
            if crash or side.samples < self._samples:
                result.status, result.note = (
                    "error",
                    crash or "The run stopped before this case had its samples.",
                )
            votes.append((request.case, result))
        return votes

    def result(
        self,
        allowance: Callable[[str | None], Allowance],
        threshold: float | None = None,
        is_accepted: Callable[[Case], bool] = lambda case: False,
    ) -> SuiteResult:
        votes = self.votes()
        votes, held_out = votes[: len(self.cases)], votes[len(self.cases) :]
        by_tag: dict[str, list[Voted]] = defaultdict(list)
        for case, voted in votes:
            voted.accepted = is_accepted(case)
            for tag in case.tags:
                by_tag[tag].append((case, voted))
        result = SuiteResult(self.suite.name, True, cases=[v for _, v in votes if v.head.samples])
        floor = threshold or allowance(None).min_pass_rate or DEFAULT_FLOOR
        result.overall = _slice(self.suite.name, votes, floor, critical_breaches(votes))
        result.slices = [_slice(tag, by_tag[tag], allowance(tag).min_pass_rate, []) for tag in sorted(by_tag)]
        if held_out and not self.error and not self._holdout_lost:
            result.holdout = _slice("held out", held_out, None, [])
            result.holdout.status = "pass"
        crashed = [f"`{voted.id}`: {voted.note}" for _, voted in votes if voted.status == "error"]
        if self.error or crashed:
            result.error = str(
                self.error or f"{len(crashed)} of {len(votes)} cases could not run. {crashed[0]}"
            )
        result.judges = judges_of(self._session, self.cases, result.cases)
        result.status = suite_status(result)
        return result


def critical_breaches(votes: Sequence[Voted]) -> list[Breach]:
    return [
        Breach("critical", c.id, accepted=v.accepted) for c, v in votes if c.critical and v.status == "failed"
    ]


def _slice(name: str, votes: Sequence[Voted], floor: float | None, breaches: list[Breach]) -> SliceResult:
    statuses = [voted.status for _, voted in votes]
    complete = bool(votes) and "error" not in statuses
    rate = statuses.count("passed") / len(votes) if any(v.head.samples for _, v in votes) else None
    below = complete and floor is not None and rate is not None and rate < floor - 1e-9
    if below:
        assert floor is not None
        rest = [voted.status == "passed" for _, voted in votes if not voted.accepted]
        breaches = [Breach("floor", limit=floor, accepted=sum(rest) >= (floor - 1e-9) * len(rest)), *breaches]
    piece = SliceResult(
        name, None, rate, slice_status(breaches, not complete), len(votes), len(votes), floor=floor
    )
    piece.below_floor, piece.breaches = below, breaches
    _add_figures(piece, votes)
    return piece


def _add_figures(piece: SliceResult, votes: Sequence[Voted]) -> None:
    scores: dict[str, list[bool]] = defaultdict(list)
    for case, voted in votes:
        for sample in voted.head.records:
            for metric, good in metric_scores(case, sample).items():
                scores[metric].append(good != (metric == REFUSALS))
    piece.metrics = {metric: Movement(None, sum(seen) / len(seen)) for metric, seen in sorted(scores.items())}
    answers = [sample.answer for _, voted in votes for sample in voted.head.records if sample.answer]
    if not answers:
        return
    piece.latency = Movement(None, median(answer.latency_ms for answer in answers))
    if (cost := total_cost(answer.cost for answer in answers)) is not None:
        piece.cost = Movement(None, cost / len(answers))
    elif all(answer.usage for answer in answers):
        tokens = sum(answer.usage.total for answer in answers if answer.usage)
        piece.cost = Movement(None, tokens / len(answers), in_tokens=True)
