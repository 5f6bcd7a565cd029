"""One revision of a suite with nothing to compare with: a majority vote for each case, against a floor."""

from collections.abc import Callable, Sequence

from evalsieve.errors import EvalsieveError
from evalsieve.project.cases import Case
from evalsieve.project.config import DEFAULT_FLOOR
from evalsieve.project.project import Suite
from evalsieve.project.thresholds import Thresholds
from evalsieve.result.model import CaseResult, Sample, SuiteResult
from evalsieve.sampling.comparison import attempt
from evalsieve.sampling.jobs import for_each
from evalsieve.sampling.sampler import Request
from evalsieve.workflows.estimate import Bill
from evalsieve.workflows.judges import judges_of
from evalsieve.workflows.polls import Ballot, Poll, count_polls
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

Voted = tuple[Case, CaseResult]


class Vote:
    def __init__(
        self, session: Session, suite: Suite, samples: int = 3, cases: Sequence[Case] | None = None
    ) -> None:
        """Of `cases`, or else of this shard's part of the suite's cases and of its held-out set."""
        self._session, self.suite, self._samples = session, suite, samples
        self._whole, self._whole_holdout = (
            [kept for case in group if (kept := in_tier(session, case))]
            for group in ((suite.cases, suite.holdout) if cases is None else (cases, []))
        )
        self.cases = session.deal(suite.name, self._whole)[0] if cases is None else self._whole
        self._holdout = session.deal(suite.name, self._whole_holdout, held_out=True)[0]
        self.error: EvalsieveError | None = None if self._whole else nothing_in_tier()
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

    def poll(
        self,
        allowance: Callable[[str | None], Thresholds],
        threshold: float | None = None,
        is_accepted: Callable[[Case], bool] = lambda case: False,
    ) -> Poll:
        positions = {case.id: at for at, case in enumerate(self._whole + self._whole_holdout)}
        votes = self.votes()
        ballots = [_ballot(positions[case.id], case, voted) for case, voted in votes]
        own = len(self.cases)
        for ballot, (case, voted) in zip(ballots[:own], votes, strict=False):
            ballot.case, voted.accepted = voted, is_accepted(case)
        return Poll(
            self.suite.name,
            len(self._whole),
            len(self._whole_holdout),
            threshold or allowance(None).min_pass_rate or DEFAULT_FLOOR,
            {tag: allowance(tag).min_pass_rate for tag in self.suite.tags},
            ballots[:own],
            [] if self._holdout_lost else ballots[own:],
            judges_of(self._session, self.cases, [voted for _, voted in votes[:own]]),
            str(self.error) if self.error else None,
        )

    def result(
        self, allowance: Callable[[str | None], Thresholds], threshold: float | None = None
    ) -> SuiteResult:
        return count_polls([self.poll(allowance, threshold)])


def _ballot(position: int, case: Case, voted: CaseResult) -> Ballot:
    records = voted.head.records
    answers = [sample.answer for sample in records if sample.answer]
    bills = [(a.latency_ms, a.cost, a.usage.total if a.usage else None) for a in answers]
    return Ballot(position, voted.status, [metric_scores(case, sample) for sample in records], bills)
