"""Draws and grades the samples of a suite's cases, with any set of instructions removed."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Literal

from msgspec.structs import replace

from evalsieve.answer import TIE, Answer, PaidCaseError
from evalsieve.errors import CaseError, InputError, Rejected, Ungradable
from evalsieve.plan.coverage.variants import Removals
from evalsieve.plan.model import Request, RequestPair
from evalsieve.project.cases import Case
from evalsieve.result.model import Sample
from evalsieve.sampling.jobs import Once
from evalsieve.sampling.preferences import held_against
from evalsieve.sampling.runner import Attempt, JobGroup, attempt
from evalsieve.sampling.scoring import means_of
from evalsieve.sampling.session import Session
from evalsieve.stats.coverage.model import WHOLE, Draw, Lines, Reply
from evalsieve.stats.coverage.search import Rounds
from evalsieve.stats.coverage.yardsticks import Standard

_REFERENCES = 3  # for a score that may be noisy; otherwise one


class Samples:
    def __init__(self, session: Session, removals: Removals, cases: Sequence[Case]) -> None:
        self.session, self.removals, self.cases = session, removals, cases
        self.answers: dict[int, list[tuple[Lines, Answer]]] = defaultdict(list)  # by case
        self.graded: dict[int, list[tuple[Answer, bool]]] = defaultdict(list)  # and whether each was good
        self.problems: dict[int, str] = {}  # each case's last error
        self.draws = 0
        self._asked: Counter[tuple[int, bytes]] = Counter()  # a rerun asks in the same order
        self._references: Once[tuple[Sample, Standard] | None] = Once()
        self._has_reported: set[int] = set()
        self._broken: set[int] = set()  # cases that do not run even with the whole prompt

    async def follow(
        self, stage: str, rounds: Rounds, reply: Callable[[Draw], Awaitable[Reply]], most: float
    ) -> None:
        """Draws what a search asks for, but starts no round after `most` samples."""
        most += self.draws
        with suppress(StopIteration):
            draws = next(rounds)
            while self.draws < most:
                draws = rounds.send(await self.round(stage, draws, reply))

    async def round(
        self, stage: str, draws: Sequence[Draw], reply: Callable[[Draw], Awaitable[Reply]]
    ) -> list[Reply]:
        replies: dict[int, Reply] = {}

        async def take(at: int) -> None:
            replies[at] = await reply(draws[at])

        jobs = JobGroup()
        await self.session.runner.run_jobs(stage, ((jobs, at) for at in range(len(draws))), len(draws), take)
        if jobs.error:
            raise jobs.error
        await self.removals.release()
        return [replies[at] for at in range(len(draws))]

    async def checked(self, draw: Draw) -> Reply:
        """Whether one sample passes, and scores as well as the whole prompt's first ones did."""
        reference, standard = None, Standard(True, {})
        if any(check.may_be_graded or check.compares for check in self.cases[draw.case].checks):
            if not (found := await self._references(draw.case, lambda: self._measure(draw.case))):
                return "error"
            reference, standard = found
        sample: Sample | Reply
        if reference and not draw.removed and draw.case not in self._has_reported:
            self._has_reported.add(draw.case)
            sample = reference
        elif isinstance(sample := await self._graded(draw, reference), str):
            return sample
        is_good = standard.is_met(sample.passed, sample.scores)
        self.graded[draw.case] += [(sample.answer, is_good)] if sample.answer else []
        return "good" if is_good else "bad"

    async def answer(self, draw: Draw) -> tuple[Attempt, object] | Literal["same", "error"]:
        """The request's next answer, and a name for it. A variant that does not render is never sent."""
        sampler, case = self.session.sampler, self.cases[draw.case]
        if draw.case in self._broken:
            return "error"
        request = self.removals.request(case, draw.removed)
        if request.error:
            return self._failed(draw, request.error)
        if draw.removed and self.removals.is_unchanged(request, case):
            return "same"
        request = self._apart_from_the_gate(request) if draw.removed else request
        number = self._asked[draw.case, request.key]
        self._asked[draw.case, request.key] += 1
        self.draws += 1
        if number >= len(sampler.reusable(request)):
            await self.session.budget.in_time(lambda: self.session.preflight(request.variant, [case]))
        answer = await attempt(sampler.answer(request, number))
        if isinstance(answer, Answer):
            self.answers[draw.case].append((draw.removed, answer))
        elif not _is_the_answers_fault(answer, request):
            self._failed(draw, str(answer))
            await self._note_if_broken(draw.case)
            return "error"
        return answer, ("coverage", request.key, number)

    async def _note_if_broken(self, case: int) -> None:
        """The search would otherwise pay to look for the line without which the case does not run."""
        if self.answers[case]:
            return
        whole = self.removals.request(self.cases[case], WHOLE)
        answer = await attempt(self.session.sampler.answer(whole))
        if not (isinstance(answer, Answer) or _is_the_answers_fault(answer, whole)):
            self._broken.add(case)

    def _apart_from_the_gate(self, request: Request) -> Request:
        """It may still use the gate's answers. Without a new line, a prompt is often base's."""
        own, sampler = self.removals.with_own_key(request), self.session.sampler
        others = sampler.reusable(request) if request.variant.suite.config.prompt else []
        return replace(own, saved=[*others, *sampler.reusable(own)]) if others else own

    async def _measure(self, case: int) -> tuple[Sample, Standard] | None:
        samples: list[Sample] = []
        scores: dict[str, list[float]] = defaultdict(list)
        while not samples or (len(samples) < _REFERENCES and any(0 < v[0] < 1 for v in scores.values())):
            if isinstance(sample := await self._graded(Draw(case, WHOLE), None), str):
                return None
            samples.append(sample)
            for metric in means_of(self.cases[case], [sample]) & sample.scores.keys():
                scores[metric].append(sample.scores[metric])
        ties = {str(check.metric_name): [TIE] for check in self.cases[case].checks if check.compares}
        passes = [sample.passed or bool(ties) for sample in samples]
        return samples[0], Standard.of(passes, scores | ties)

    async def _graded(self, draw: Draw, reference: Sample | None) -> Sample | Literal["same", "error"]:
        """A `pairwise` check holds the answer against the `reference`, whichever prompt gave it."""
        if isinstance(drawn := await self.answer(draw), str):
            return drawn
        (answer, name), case, runner = drawn, self.cases[draw.case], self.session.runner
        suite, in_full = self.removals.whole.suite, any(check.is_graded for check in case.checks)
        try:
            sample = await runner.grade(suite, case, answer, name, in_full)
            if not (case.compares and reference):
                return sample
            whole = self.removals.request(case, WHOLE)
            pair = RequestPair(whole, whole, False)
            return await held_against(runner.grader(suite), case, pair, reference, sample, name)
        except (InputError, Ungradable) as error:
            if not draw.removed:
                raise
            return self._failed(draw, str(error))

    def _failed(self, draw: Draw, problem: str) -> Literal["error"]:
        self.problems[draw.case] = problem
        return "error"


def _is_the_answers_fault(error: CaseError, request: Request) -> bool:
    """Code that crashes on what the model wrote fails its case, as in the gate. One that got no answer says nothing."""
    if error.rejection or isinstance(error, Rejected):
        return False
    return bool(request.variant.suite.config.prompt) or (isinstance(error, PaidCaseError) and error.calls > 0)
