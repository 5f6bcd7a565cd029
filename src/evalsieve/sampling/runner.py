"""The runner, through which every command draws and grades its samples, of any number of variants."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from evalsieve.answer import Answer
from evalsieve.checks.grader import Grader, all_passed
from evalsieve.errors import BaseUnusable, CaseError, EvalsieveError, Ungradable
from evalsieve.plan.model import Request
from evalsieve.project.cases import CRITICAL_CANNOT_FAIL, Case
from evalsieve.project.project import Suite
from evalsieve.providers.reasoning import without_reasoning
from evalsieve.result.model import Sample
from evalsieve.sampling.jobs import for_each
from evalsieve.sampling.sampler import Sampler
from evalsieve.sampling.scoring import score_together, scored, without_preferences

T = TypeVar("T")
Attempt = Answer | CaseError


class Progress:
    """Is told how far a run has got. This default shows nothing."""

    def begin(self, stage: str, total: int) -> None: ...

    def advance(self) -> None: ...


class JobGroup:
    """Jobs that stop together, such as one suite's, at the first error that is not just one case's own."""

    def __init__(self, parent: "JobGroup | None" = None) -> None:
        """The group also stops when its `parent` does, but never stops that."""
        self.error: EvalsieveError | None = None
        self._parent = parent

    @property
    def stopped(self) -> bool:
        return bool(self.error or (self._parent and self._parent.error))

    def stop(self, error: EvalsieveError) -> None:
        if isinstance(self.error, BaseUnusable | None):  # where both sides fail, head's error is what counts
            self.error = error


class Wanted(NamedTuple):
    request: Request
    numbers: range  # of its samples; the same numbers give the same answers, until those expire
    group: JobGroup | None = None  # without one, any error is raised, a crash too
    graded_by: Suite | None = None  # the suite whose code and variables its checks run with, if not its own


class Runner:
    def __init__(self, sampler: Sampler, grader: Callable[[Suite], Grader], progress: Progress) -> None:
        self.sampler, self.grader = sampler, cache(grader)
        self._progress, self._concurrency = progress, sampler.budget.concurrency

    async def collect(self, stage: str, wanted: Sequence[Wanted]) -> list[list[Sample]]:
        """Each request's graded samples, from the store where it has them. A stopped group's may be missing."""
        found: list[list[Sample | None]] = [[None] * len(each.numbers) for each in wanted]

        async def take(job: tuple[int, int]) -> None:
            index, at = job
            request, numbers, group, graded_by = wanted[index]
            answering = self.sampler.answer(request, numbers[at])
            answer = await (attempt(answering) if group else answering)
            found[index][at] = await self.grade(graded_by or request.variant.suite, request.case, answer)

        jobs = ((each.group, (i, at)) for i, each in enumerate(wanted) for at in range(len(each.numbers)))
        await self.run_jobs(stage, jobs, sum(len(each.numbers) for each in wanted), take)
        collected = [list(filter(None, samples)) for samples in found]
        for each, samples in zip(wanted, collected, strict=True):
            score_together(each.request.case, samples)
            without_preferences(each.request.case, samples)
        return collected

    async def run_jobs(
        self,
        stage: str,
        jobs: Iterable[tuple[JobGroup | None, T]],
        total: int,
        work: Callable[[T], Awaitable[None]],
    ) -> None:
        """Works through the jobs, several at once. Those under way when their group stops still finish."""

        async def guarded(job: tuple[JobGroup | None, T]) -> None:
            group, item = job
            try:
                if not (group and group.stopped):
                    await work(item)
            except EvalsieveError as error:
                if group is None:
                    raise
                group.stop(error)
            self._progress.advance()

        self._progress.begin(stage, total)
        await for_each(jobs, guarded, lambda: min(self._concurrency.limit, total))

    async def grade(
        self, suite: Suite, case: Case, answer: Attempt, draw: object = None, in_full: bool = False
    ) -> Sample:
        """`draw` names a confirming sample, which the judge grades afresh. `in_full` skips no paid check."""
        if isinstance(answer, CaseError):
            return scored(case, Sample(False, error=str(answer), sent=answer.sent))
        if suite.config.prompt:
            answer = without_reasoning(answer)  # a stored answer may still hold some
        checks = await self.grader(suite).grade(case, answer, draw, in_full)
        if case.critical and not case.trimmed and checks and all(check.score_only for check in checks):
            raise Ungradable(f"{case.place}: {CRITICAL_CANNOT_FAIL}")
        return scored(case, Sample(all_passed(checks), checks, answer))


async def attempt(answering: Awaitable[Answer]) -> Attempt:
    """The answer, or the error that belongs to this case alone."""
    try:
        return await answering
    except CaseError as error:
        return error
