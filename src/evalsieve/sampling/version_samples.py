"""One version of a case: both sides' answers to it, graded by its checks."""

from collections.abc import Sequence

from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.checks.base import Check
from evalsieve.checks.fields import STORED_WITHOUT_FIELDS, has_field
from evalsieve.errors import CaseError, FieldsUnknown, JudgeUnusable, Ungradable
from evalsieve.plan.model import CaseVersion
from evalsieve.project.cases import Case
from evalsieve.result.model import Sample, Side
from evalsieve.sampling.pairs import AnswerPairs
from evalsieve.sampling.preferences import as_yardstick, held_against
from evalsieve.sampling.runner import Attempt, Runner
from evalsieve.sampling.scoring import means_of, score_together
from evalsieve.verdict.means import mean_score

SamplePair = tuple[Sample | None, Sample | None]  # base's and head's


class VersionSamples:
    def __init__(
        self, runner: Runner, version: CaseVersion, answers: AnswerPairs, is_old: bool, in_full: bool
    ) -> None:
        """`in_full` skips no paid check, as where a failure of a free one is accepted."""
        self.case, self.suite, self.answers = version.case, version.suite, answers
        self.base: list[Sample] = []
        self.head: list[Sample] = []
        self.screen_size = 0  # base's samples in the screen
        self._runner, self._is_old, self._in_full = runner, is_old, in_full
        self._screen: tuple[Sequence[Attempt], Attempt]

    @property
    def identical(self) -> bool:
        """The screen may show that it is, where the plan could not."""
        return self.answers.requests.identical

    @property
    def means(self) -> set[str]:
        return means_of(self.case, self.base + self.head)

    @property
    def screen(self) -> tuple[list[Sample], list[Sample]]:
        """Base's and head's first samples."""
        return self.base[: self.screen_size], self.head[:1]

    def change_in(self, metric: str) -> float:
        """Head's mean score minus base's; 0 if either has none."""
        base, head = (mean_score(Side.of(side), metric) for side in (self.base, self.head))
        return 0.0 if base is None or head is None else head - base

    async def grade_screen(self, base: Sequence[Attempt], head: Attempt) -> None:
        self._screen, self.screen_size = (base, head), len(base)
        _require_same_fields(self.case, base[0], head)
        self.head = [await self.grade(head, on_base=False)]
        self.base = list(self.head) if self.identical else [await self.grade(a, on_base=True) for a in base]
        if self.case.compares:
            self.head = [await self.against(self.base[0], self.head[0])]
            self.base = [as_yardstick(self.case, sample) for sample in self.base]
        score_together(self.case, self.base + self.head)

    async def regrade_screen(self, checks: list[Check]) -> None:
        """Goes on with other checks in place of the case's."""
        self.case = replace(self.case, checks=checks, trimmed=True)
        await self.grade_screen(*self._screen)

    async def checks_that_fit_base(self) -> list[Check]:
        """The checks that can grade base's first answer, which may lack a field. None can if base crashed."""
        answer, fitting = self._screen[0][0], []
        for check in self.case.checks if isinstance(answer, Answer) else ():
            alone = replace(self.case, checks=[check], trimmed=True)
            if not (await self._grade(alone, answer, lenient=True)).error:
                fitting.append(check)
        return fitting

    async def grade(self, answer: Attempt, on_base: bool, draw: object = None) -> Sample:
        """A check that cannot be applied stops the run only where head's version grades head's answer."""
        return await self._grade(self.case, answer, on_base or self._is_old, draw)

    async def compare(self, base: Sample | None, head: Sample | None, draw: object) -> SamplePair:
        """A fresh draw, with the scores of the checks that compare. A lone sample of head gets none."""
        if base and head:
            return as_yardstick(self.case, base), await self.against(base, head, draw)
        if base and self.answers.base_is_old:  # a probe, for whether base now beats a snapshot's answer
            return await self.against(self.base[0], base, draw), None
        return base, head

    async def against(self, base: Sample, head: Sample, draw: object = None) -> Sample:
        grader = self._runner.grader(self.suite)
        return await held_against(grader, self.case, self.answers.requests, base, head, draw)

    async def _grade(self, case: Case, answer: Attempt, lenient: bool, draw: object = None) -> Sample:
        # A case that counts in a judge's mean has all its fresh answers judged: if only those that pass the free
        # checks were, mending such a check could look like a fall.
        in_full = self._in_full or (draw is not None and self._was_judged())
        try:
            return await self._runner.grade(self.suite, case, answer, draw, in_full)
        except Ungradable as error:
            if isinstance(error, JudgeUnusable | FieldsUnknown) or not lenient:
                raise
            return await self._runner.grade(self.suite, case, CaseError(str(error)))

    def _was_judged(self) -> bool:
        """Whether the screen has a sample of each side for which no paid check was skipped."""
        return all(any(all(c.passed is not None for c in s.checks) for s in side) for side in self.screen)


def _require_same_fields(case: Case, base: Attempt, head: Attempt) -> None:
    """A judge must not see head's context while it grades a snapshot's answer without its own."""
    if isinstance(base, Answer) and isinstance(head, Answer) and base.fields is None:
        for name in (check.field_read for check in case.checks):
            if name and has_field(head, name):
                raise FieldsUnknown(f"{case.place} needs the field `{name}`, but {STORED_WITHOUT_FIELDS}")
