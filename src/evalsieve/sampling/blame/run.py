"""Blame in one suite: draws what the search asks for, and words what it found."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from evalsieve.errors import EvalsieveError, InputError, OutOfBudget, SearchLimit, Ungradable, Unusable
from evalsieve.plan.blame.culprits import culprit, places
from evalsieve.plan.blame.variants import SuiteVariants
from evalsieve.result.blame import BlameOutcome, BlameSearch, Culprit, Recovery
from evalsieve.sampling.preferences import held_against
from evalsieve.sampling.runner import JobGroup, attempt
from evalsieve.sampling.session import Session
from evalsieve.stats.blame.model import HEAD, Draw, Edits, Explanation, Part
from evalsieve.stats.blame.search import Search

_MOST_SUSPECTS = 0.5  # of the diff's edits; with more, nothing was narrowed
_FEW_SUSPECTS = 3  # are worth showing even so
_CANNOT_RUN = "The variants that would tell more do not run."
_UNCONFIRMED = "Fresh samples confirmed no cause."


class BlameRun:
    def __init__(
        self, session: Session, suite: str, variants: SuiteVariants, max_calls: int | None, deadline: float
    ) -> None:
        """Raises InputError if no part of the diff reaches the cases. No round starts after the `deadline`."""
        self._session, self.suite, self._variants, self._cases = session, suite, variants, variants.cases
        if not (hunks := variants.parts()):
            raise InputError("No edit to a prompt, a model or code reaches the cases that got worse.")
        self._hunks, self._diff = len(hunks), Part.of("group", hunks)
        # Where only one line changed, the block itself confirms that it harms the cases.
        symptoms = [case.symptom(self._diff.kind == "line") for case in self._cases]
        self._search = Search(self._diff, symptoms, variants, max_calls)
        self._steps, self._deadline = self._search.steps(), deadline
        self._draws: list[Draw] = []  # the next round
        self.is_over = False
        self.error: Exception | None = None  # that ended it
        self.calls_used = 0  # stored ones too, so that a rerun takes the same turns
        self._calls_made = 0
        self._met_errors = False  # which may be gone next time, unlike a crash
        self._asked: Counter[bytes] = Counter()  # a rerun asks in the same order, so these number the samples
        self._confirming: dict[tuple[int, Edits], list[float]] = defaultdict(list)

    @property
    def clarity(self) -> tuple[bool, float]:
        return self._cases[0].clarity

    @property
    def has_cause(self) -> bool:
        return bool(self._search.causes)

    @property
    def is_confirming(self) -> bool:
        return any(draw.confirms for draw in self._draws)

    @property
    def is_final(self) -> bool:
        """Whether a rerun could only get further by going past the limits."""
        ended_well = self.error is None or isinstance(self.error, SearchLimit)
        return ended_well and (bool(self._search.findings) or not self._met_errors)

    def try_first(self, others: Sequence["BlameRun"]) -> None:
        """Starts with the causes that were confirmed in other suites, where they are in this suite's diff too."""
        for other in others:
            for cause in other._search.causes:
                edits = [self._variants.diff.same_edits(other._variants.diff, p.edits) for p in cause.parts]
                parts = tuple(filter(None, map(self._diff.find, edits)))
                if len(parts) == len(cause.parts):
                    self._search.try_first(Explanation(cause.kind, parts))

    async def step(self) -> None:
        """Draws one round. An error ends the search, and what it has found stands."""
        before = self._session.budget.calls()
        try:
            self._draws = (
                self._steps.send(await self._round(self._draws)) if self._draws else next(self._steps)
            )
        except StopIteration:
            self.is_over = True
        except Exception as error:
            self.is_over, self.error = True, error
        after = self._session.budget.calls()
        self._calls_made += after.made - before.made
        self.calls_used += after.made - before.made + after.reused - before.reused

    async def release(self) -> None:
        await self._variants.release(keep=0)

    def culprits(self) -> Iterator[Culprit]:
        for finding in self._search.findings:
            explanation, redact = finding.explanation, self._session.redact.error
            for part, comparison in zip(explanation.parts, explanation.comparisons, strict=True):
                yield culprit(
                    self._variants.diff,
                    part,
                    redact,
                    suite=self.suite,
                    cases=self._ids(finding.symptoms),
                    company=explanation.kind,
                    restores=self._recovery(finding.symptoms[0], *comparison),
                )

    def summary(self, stopped: str | None) -> BlameSearch:
        """`stopped` says why the search was broken off, if it was."""
        search, diff = self._search, self._variants.diff
        unsolved = next(iter(search.unsolved), None)
        is_spread = bool(unsolved and unsolved.is_unexplained)
        suspects = unsolved.suspects() if unsolved else []
        share = sum(len(part.edits) for part in suspects) / len(self._diff.edits)
        if share > _MOST_SUSPECTS and (is_spread or len(suspects) > _FEW_SUSPECTS):
            suspects = []
        if unsolved and not (stopped or is_spread or (search.findings and not unsolved.failed)):
            stopped = _CANNOT_RUN if unsolved.failed else _UNCONFIRMED
        unnamed: BlameOutcome = "narrowed" if suspects else "spread" if is_spread else "unfinished"
        return BlameSearch(
            suite=self.suite,
            outcome="named" if search.findings else unnamed,
            reason=stopped or (None if search.searched else _UNCONFIRMED),
            suspects=list(dict.fromkeys(place for part in suspects for place in places(diff, part))),
            parts=self._hunks,
            cases=self._ids(search.searched),
            unexplained=self._ids([each.index for each in search.unsolved]),
            calls=self._calls_made,
        )

    async def _round(self, draws: list[Draw]) -> list[bool | None]:
        if time.monotonic() > self._deadline:
            raise SearchLimit("It reached its time limit.")
        values: dict[Draw, float | None] = {}

        async def take(draw: Draw) -> None:
            values[draw] = await self._sample(draw)

        jobs = JobGroup()
        await self._session.runner.run_jobs("Blaming", ((jobs, draw) for draw in draws), len(draws), take)
        if jobs.error:
            raise jobs.error
        await self._variants.release()
        replies = []
        for draw in draws:
            value = values[draw]
            replies.append(None if value is None else self._cases[draw.symptom].is_good(value))
            if draw.confirms and value is not None:
                self._confirming[draw.symptom, draw.undone].append(value)
        return replies

    async def _sample(self, draw: Draw) -> float | None:
        """One sample's figure, by the case's own checks; None if the variant does not run."""
        session, case = self._session, self._cases[draw.symptom]
        if not (request := self._variants.request(draw.symptom, draw.undone)):
            return None
        number = self._asked[request.key]
        self._asked[request.key] += 1
        try:
            if number >= len(session.sampler.reusable(request)):
                await session.budget.in_time(lambda: session.sampler.prepare(request.variant))
        except OutOfBudget:
            raise
        except EvalsieveError:  # such as a build that half an edit breaks
            self._met_errors = True
            return None
        try:
            answer = await attempt(session.sampler.answer(request, number, insist=False))
            name, in_full = (request.key, number), bool(case.measure.metric)
            suite, checked = case.version.suite, case.version.case
            sample = await session.runner.grade(suite, checked, answer, name, in_full)
            if any(check.compares and check.metric_name == case.measure.metric for check in checked.checks):
                grader, base = session.runner.grader(suite), case.base_sample(number)
                sample = await held_against(grader, checked, case.version.requests, base, sample, name)
            return case.value(sample)
        except (InputError, Ungradable, Unusable):
            if draw.undone == HEAD:
                raise
            self._met_errors = True
            return None

    def _recovery(self, symptom: int, better: Edits, worse: Edits) -> Recovery:
        """A variant with base's very request was not sampled, so the check's samples stand for it."""
        case = self._cases[symptom]
        undone, head = self._confirming[symptom, better], self._confirming[symptom, worse]
        undone, head = (undone, head[-len(undone) :]) if undone and head else (case.base, case.head)
        measure, samples = case.measure, min(len(undone), len(head))
        with_it, without, on_base = map(measure.typical, (head, undone, case.base))
        return Recovery(measure.kind, with_it, without, on_base, samples, measure.metric)

    def _ids(self, symptoms: list[int]) -> list[str]:
        return list(dict.fromkeys(self._cases[at].result.id for at in symptoms))
