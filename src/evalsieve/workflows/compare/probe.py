"""One case under comparison: as head defines it, and as base did where that scores differently."""

from collections.abc import Coroutine, Sequence
from typing import Any

from msgspec.structs import replace

from evalsieve.checks.grader import Grader
from evalsieve.errors import JudgeRetired, JudgeUnusable, Ungradable
from evalsieve.project.cases import Case
from evalsieve.result.model import Sample
from evalsieve.sampling.comparison import Attempt, Comparison, Sides
from evalsieve.sampling.jobs import settled
from evalsieve.stats.model import PASSED, Draw, Outcome, Screened
from evalsieve.workflows.samples import graded, metric_scores

# Scores beside PASSED. Each has a twin that starts with OLD, for the old form.
RAN = "ran"  # no permanent error
KEPT = "kept"  # passed, apart from the checks of an accepted metric
METRIC = "metric "
OLD = "old "

Attempts = tuple[list[Attempt], list[Attempt]]


class Form:
    """One definition of a case, with its graded samples."""

    __slots__ = ("base", "case", "comparison", "grader", "head")

    def __init__(self, case: Case, comparison: Comparison, grader: Grader) -> None:
        self.case, self.comparison, self.grader = case, comparison, grader
        self.base: list[Sample] = []
        self.head: list[Sample] = []

    async def grade(self, attempt: Attempt, draw: object, lenient: bool) -> Sample:
        """If `lenient`, an answer that a check cannot be applied to is that side's error, not the run's."""
        try:
            return await graded(self.grader, self.case, attempt, draw)
        except Ungradable as error:
            if not lenient or isinstance(error, JudgeUnusable):
                raise
            return Sample(False, error=str(error))


class Probe:
    def __init__(
        self, new: Form | None, old: Form | None, earlier: Case | None, waived: set[str | None]
    ) -> None:
        """`earlier` is base's definition, which needs an `old` form only if it scores differently."""
        self.new, self.old, self.earlier, self.waived = new, old, earlier, waived
        self.skipped: str | None = None  # why the old form, or its judge, was left out
        self.screened: Screened | None = None
        self.screen_size = 0  # how many of each form's base samples come from the screen

    @property
    def forms(self) -> list[Form]:
        return [form for form in (self.new, self.old) if form]

    @property
    def comparisons(self) -> list[Comparison]:
        """Forms that send the same requests share their answers."""
        return list(dict.fromkeys(form.comparison for form in self.forms))

    async def screen(self) -> None:
        forms = self.forms
        drawn: dict[Comparison, Attempts] = {}
        for comparison in self.comparisons:
            drawn[comparison] = await comparison.screen(
                lambda answer: len(forms) == 1 and not forms[0].grader.calls_needed(forms[0].case, answer)
            )
        self.screen_size = min(len(base) for base, _ in drawn.values())
        if self.new:
            await self._grade_screen(self.new, drawn[self.new.comparison])
        if self.old:
            await self._screen_old(self.old, drawn[self.old.comparison])
        if forms := self.forms:
            bases = zip(*(form.base for form in forms), strict=True)
            self.screened = Screened(
                [self._outcome(samples) for samples in bases],
                [self._outcome([form.head[0] for form in forms], self._is_superseded())],
                base_is_old=any(comparison.base_is_old for comparison in self.comparisons),
                identical=all(comparison.identical for comparison in self.comparisons),
            )

    async def _grade_screen(self, form: Form, attempts: Attempts) -> None:
        base, head = attempts
        form.head = [await form.grade(head[0], None, lenient=form is self.old)]
        if form.comparison.identical:
            form.base = list(form.head)
        else:
            form.base = [await form.grade(answer, None, lenient=True) for answer in base[: self.screen_size]]

    async def _screen_old(self, form: Form, attempts: Attempts) -> None:
        try:
            await self._grade_screen(form, attempts)
        except JudgeRetired:
            in_use = [check.model for check in self.new.case.checks] if self.new else []
            if all(check.model in in_use for check in form.case.checks if check.model):
                raise  # a judge that head is using is not retired
            self.skipped = (
                "Base's judge can no longer answer, so the cases' old forms were scored without it."
            )
            form.case = replace(form.case, checks=[check for check in form.case.checks if not check.model])
            if not form.case.checks:
                self.old = None
                return
            await self._grade_screen(form, attempts)
        if form.base[0].error:  # a change that mends or removes a case is never held up by base's error
            self.skipped = f"The old form of `{form.case.id}` cannot run on base, so it was not compared."
            self.old = None

    def draw(self, sides: Sides) -> Coroutine[Any, Any, list[tuple[Sample | None, Sample | None]]]:
        """Names the draw now, in the order of asking. Pass what it yields to `record`, in that order too."""
        names = {c: c.next_draw(sides) for c in self.comparisons if not c.identical}
        return self._draw(sides, names)

    async def _draw(
        self, sides: Sides, names: dict[Comparison, str]
    ) -> list[tuple[Sample | None, Sample | None]]:
        drawn = {comparison: await comparison.draw(name) for comparison, name in names.items()}

        async def grade(form: Form, side: int) -> Sample | None:
            if sides == ("head", "base")[side]:
                return None
            if form.comparison.identical:
                return form.head[0]
            attempt = drawn[form.comparison][side]
            assert attempt is not None
            draw = (form.comparison.key, names[form.comparison], side)
            sample = await form.grade(attempt, draw, lenient=side == 0 or form is self.old)
            sample.paired = sides == "pair"
            return sample

        pairs = [await settled(grade(form, 0), grade(form, 1)) for form in self.forms]
        return [(base, head) for base, head in pairs]

    def record(self, pairs: list[tuple[Sample | None, Sample | None]]) -> Draw:
        for form, (base, head) in zip(self.forms, pairs, strict=True):
            if not form.comparison.identical:
                form.base += [base] if base else []
                form.head += [head] if head else []
        bases, heads = ([sample for sample in side if sample] for side in zip(*pairs, strict=True))
        return Draw(
            self._outcome(bases) if bases else None,
            self._outcome(heads, self._is_superseded()) if heads else None,
        )

    def lost_base(self) -> str | None:
        """Base's error, if it answered no fresh draw while head fails: a stored answer must not hide that."""
        for form in self.forms:
            fresh = form.base[self.screen_size :]
            if (
                fresh
                and all(sample.error for sample in fresh)
                and not all(sample.passed for sample in form.head)
            ):
                return f"`{form.case.id}` cannot be confirmed, as base no longer runs it. {fresh[0].error}"
        return None

    def _is_superseded(self) -> bool:
        """Head passes the new form and base fails it, as when a policy and its case change together."""
        if not (self.new and self.old):
            return False
        bases, heads = self.new.base, self.new.head
        mostly = sum(s.passed for s in heads) * 2 >= len(heads) and sum(s.passed for s in bases) * 2 < len(
            bases
        )
        return mostly or (heads[-1].passed and not bases[-1].passed)

    def _outcome(self, samples: Sequence[Sample], superseded: bool = False) -> Outcome:
        """`samples` has one for each form."""
        scores = self._scores(self.forms[0].case, samples[0])
        if self.old:
            old_scores = self._scores(self.old.case, samples[-1])
            scores |= {OLD + name: good or superseded for name, good in old_scores.items()}
        if (answer := samples[0].answer) is None:
            return Outcome(scores)
        return Outcome(scores, answer.cost, answer.usage.total if answer.usage else None, answer.latency_ms)

    def _scores(self, case: Case, sample: Sample) -> dict[str, bool]:
        scores = {PASSED: sample.passed, RAN: sample.error is None}
        if self.waived:
            failed = {check.metric for check in sample.checks if check.passed is False}
            scores[KEPT] = sample.error is None and failed <= self.waived - {None}
        return scores | {METRIC + name: good for name, good in metric_scores(case, sample).items()}
