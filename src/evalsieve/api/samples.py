"""A target's answers to one question, and the assertions on them."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.api.engine import Engine
from evalsieve.errors import InputError
from evalsieve.project.cases import Case
from evalsieve.project.checks import CheckBuilder
from evalsieve.project.config import CheckSpec
from evalsieve.project.project import Suite
from evalsieve.project.project_validation import validate_check
from evalsieve.project.validation import convert, plain
from evalsieve.providers.config import Model
from evalsieve.report.sanitize import for_terminal
from evalsieve.result.model import CaseResult, Sample
from evalsieve.sampling.jobs import settled
from evalsieve.sampling.scoring import means_of, score_together
from evalsieve.spelling import suggest
from evalsieve.verdict.majority import majority_vote
from evalsieve.verdict.means import with_means


class EvalFailed(AssertionError):
    """Most samples did not pass."""


class Samples:
    """Each assertion adds a check. As on the command line, most samples must pass all the checks so far."""

    def __init__(self, engine: Engine, suite: Suite, case: Case, answers: list[Answer]) -> None:
        self.answers = answers
        self._engine, self._suite, self._case = engine, suite, case
        self._graded = [Sample(True, answer=answer) for answer in answers]

    def mentions(self, *any_of: str) -> Self:
        """The answer has at least one of the phrases, in any letter case."""
        return self.check({"contains": [any_of], "ignore_case": True})

    def does_not_mention(self, *phrases: str) -> Self:
        return self.check({"not": {"contains": [phrases], "ignore_case": True}})

    def equals(self, value: object) -> Self:
        return self.check({"equals": value})

    def matches(self, pattern: str) -> Self:
        return self.check({"regex": pattern})

    def calls(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, count: int | None = None
    ) -> Self:
        return self.check({"tool_called": {"name": tool, "arguments": arguments, "count": count}})

    def does_not_call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Self:
        return self.check({"tool_not_called": {"name": tool, "arguments": arguments}})

    def calls_in_order(self, *tools: str) -> Self:
        return self.check({"tool_order": tools})

    def completes(self) -> Self:
        return self.check({"completes": True})

    def costs_at_most(self, dollars: float) -> Self:
        return self.check({"max_cost": dollars})

    def takes_at_most(self, milliseconds: float) -> Self:
        return self.check({"max_latency_ms": milliseconds})

    def satisfies(
        self,
        criteria: str,
        *,
        min_score: float | None = None,
        judge: str | Model | None = None,
        scale: tuple[float, float] | None = None,
    ) -> Self:
        """Asks the judge, about the samples that have passed so far. `min_score` defaults to mid-scale."""
        model = self._engine.project.name_of(judge) if judge else None
        options = {"min_score": min_score, "model": model, "scale": scale}
        return self.check({"judge": criteria} | {k: v for k, v in options.items() if v is not None})

    @property
    def scores(self) -> dict[str, float]:
        """The mean of each graded metric so far, from 0 to 1."""
        return {name: own.head for name, own in self.result().scores.items() if own.head is not None}

    def mean_at_least(self, metric: str, floor: float) -> Self:
        __tracebackhide__ = True
        if not 0 < floor <= 1:
            raise InputError(f"mean_at_least: a mean is from 0 to 1 on any scale, so {floor:g} is no floor.")
        if (mean := self.scores.get(metric)) is None:
            advice = suggest(metric, self.scores) if self.scores else "Add a graded check first."
            raise InputError(f"mean_at_least: no check has given a score for `{metric}`. {advice}")
        if mean < floor - 1e-9:
            raise EvalFailed(for_terminal(_explain_mean(self._graded, metric, mean, floor)))
        return self

    def check(self, spec: Mapping[str, Any]) -> Self:
        """Adds any check, written as in a case file. Its text is not a template here."""
        __tracebackhide__ = True
        checks = CheckBuilder(self._engine.project).build(
            convert(plain(spec), CheckSpec, "The check"), "", None
        )
        for check in checks:
            if check.compares:
                raise InputError(
                    f"`{check.kind_name()}` compares with base's answer, which only `evalsieve check` has. "
                    "Put it in a suite, or use `satisfies` here."
                )
            validate_check(self._suite, self._case, check)
        case = replace(self._case, checks=self._case.checks + checks)

        async def grade() -> list[Sample]:
            runner = self._engine.session.runner
            return await settled(*(runner.grade(self._suite, case, answer) for answer in self.answers))

        self._graded, self._case = self._engine.wait(grade()), case
        score_together(case, self._graded)
        if self.result().status == "failed":
            raise EvalFailed(for_terminal(_explain(self._graded)))
        return self

    def result(self) -> CaseResult:
        voted = majority_vote(self._case, self._graded, len(self.answers))
        return with_means(voted, means_of(self._case, self._graded))


def _explain_mean(samples: Sequence[Sample], metric: str, mean: float, floor: float) -> str:
    lines = [f"the mean of {metric} is {mean:.4g}, below {floor:g}"]
    for sample in samples:
        if sample.answer and metric in sample.scores:
            lines.append(f"answer, scoring {sample.scores[metric]:.4g}: {sample.answer.text[:500]!r}")
            lines += [
                f"  {check.reason}" for check in sample.checks if check.metric == metric and check.reason
            ]
    return "\n".join(lines)


def _explain(samples: Sequence[Sample]) -> str:
    lines = [f"{sum(sample.passed for sample in samples)} of {len(samples)} samples passed"]
    for sample in samples:
        if sample.answer and not sample.passed:
            lines.append(f"answer: {sample.answer.text[:500]!r}")
            failed = (check for check in sample.checks if check.passed is False)
            lines += [
                f"  failed: {check.name}" + (f" ({check.reason})" if check.reason else "") for check in failed
            ]
    return "\n".join(lines)
