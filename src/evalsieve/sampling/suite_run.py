"""A suite while it is being sampled, and its evidence once it is."""

from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.errors import EvalsieveError, InputError
from evalsieve.plan.model import Compared, Failed, Skipped, SuitePlan, Uncompared, VotedCase
from evalsieve.project.cases import graded_alone
from evalsieve.result.model import CaseResult, Sample, Side
from evalsieve.sampling.judges import judges_of
from evalsieve.sampling.runner import JobGroup, Wanted
from evalsieve.sampling.scoring import means_of
from evalsieve.sampling.service_versions import deployment_caveats, reported_versions
from evalsieve.sampling.session import Session
from evalsieve.verdict.evidence import CaseEvidence, SuiteEvidence
from evalsieve.verdict.majority import majority_vote
from evalsieve.verdict.reasons import Cause, Reason
from evalsieve.verdict.remedies import not_compared_error


class SuiteRun:
    """A suite with nothing to sample. Its subclasses sample."""

    plan: SuitePlan

    def __init__(self, session: Session, plan: SuitePlan) -> None:
        self.session, self.plan = session, plan
        self.jobs = JobGroup()
        self.held_out_jobs = JobGroup(self.jobs)
        self.waits_for: str | None = None
        if isinstance(plan, Failed) and plan.reason.cause is not Cause.TARGET_REMOVED:
            self.jobs.stop(InputError(not_compared_error(plan.info, plan.reason)))

    def jobs_for(self, held_out: bool) -> JobGroup:
        """An error in the held-out set stops only that."""
        return self.held_out_jobs if held_out else self.jobs

    async def preflight(self) -> None:
        """Raises what would fail every call. Where the store has every sample, no key or network is needed."""

    def fallback_plan(self) -> SuitePlan | None:
        """The plan to follow instead, if base has turned out not to run."""
        return None

    async def finish(self) -> SuiteEvidence:
        """Draws any majority votes that the suite needs, and returns its evidence."""
        return self._evidence()

    def _evidence(self) -> SuiteEvidence:
        plan, error = self.plan, self.jobs.error
        reason = None if isinstance(plan, Compared) else plan.reason
        if self.held_out_jobs.error:  # it never blocks, and the error's text may quote a held-out case
            self.session.note(f"The held-out set of {plan.info.name} could not be measured.")
        caveats = list(plan.info.caveats)
        try:
            caveats += deployment_caveats(self.session, plan)
        except EvalsieveError as stale:
            error = error or stale
        return SuiteEvidence(
            info=replace(plan.info, caveats=caveats),
            affected=not isinstance(plan, Skipped),
            errors=[str(error)] if error else [],
            waits_for=self.waits_for,
            service_versions=reported_versions(plan),
            not_compared=reason if isinstance(reason, Reason) else None,
        )

    async def _vote(self, cases: Sequence[VotedCase]) -> list[CaseResult]:
        numbers = cache(range)
        wanted = [Wanted(c.request, numbers(c.samples), self.jobs_for(c.held_out)) for c in cases]
        found = await self.session.runner.collect(self.plan.info.name, wanted)
        return [
            majority_vote(c.case, seen, c.samples, c.waiver.excuses(seen))
            for c, seen in zip(cases, found, strict=True)
        ]


class VoteRun(SuiteRun):
    """Samples head alone, a fixed number of times."""

    plan: Uncompared

    async def preflight(self) -> None:
        if any(len(self.session.sampler.reusable(c.request)) < c.samples for c in self.plan.cases):
            cases = [graded_alone(c.case) for c in self.plan.cases if not c.held_out]
            await self.session.preflight(self.plan.head, cases)

    async def finish(self) -> SuiteEvidence:
        plan = self.plan
        if not plan.floors.cases:
            self.jobs.stop(InputError(str(Reason(Cause.JUDGE_ONLY))))
        results = list(zip(plan.cases, await self._vote(plan.cases), strict=True))
        votes = [
            CaseEvidence(c.position, _figures_only(result) if c.held_out else result, c.held_out)
            for c, result in results
            if not (c.held_out and self.held_out_jobs.error)
        ]
        judges = judges_of(
            self.session, [(c.case, r) for c, r in results if not (c.held_out or c.case.only_compares)]
        )
        means = {name for c, result in results for name in means_of(c.case, result.head.records)}
        return replace(self._evidence(), floors=plan.floors, votes=votes, judges=judges, means=sorted(means))


def _figures_only(result: CaseResult) -> CaseResult:
    """A held-out case's result, without its name, its text or its answers' text."""
    samples = [
        Sample(s.passed, answer=a and Answer("", a.latency_ms, usage=a.usage, cost=a.cost), scores=s.scores)
        for s, a in ((sample, sample.answer) for sample in result.head.records)
    ]
    return CaseResult("", result.status, None, Side.of(samples))
