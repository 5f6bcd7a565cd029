"""Applies one check that calls no model to an answer."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from evalsieve.answer import Answer, CheckResult, as_text
from evalsieve.checks.base import CallFunction, CaseData, Check, CodeCheck, CombinedCheck, LocalCheck, Score
from evalsieve.checks.fields import with_field_as_text
from evalsieve.checks.transforms import Transforms
from evalsieve.errors import Ungradable
from evalsieve.providers.reasoning import split_reasoning
from evalsieve.redaction import MARK, Redactor

_shared_result = lru_cache(4096)(CheckResult)  # saves memory: most samples have the same few results


class FreeGrader:
    def __init__(self, call: CallFunction, redact: Redactor, has_fields: bool) -> None:
        """The arguments are as for `Grader`."""
        self._call, self._redact, self._has_fields = call, redact, has_fields

    async def grade(
        self,
        check: Check,
        case: CaseData,
        answer: Answer,
        transforms: Transforms,
        scores: list[dict[str, Any]],
    ) -> CheckResult:
        """`scores` are those of the checks under its `of`."""
        if answer.raw and check.reads_reasoning:
            answer = replace(answer, text=answer.raw)
        # A check that looks for a leaked secret must see it, so secrets are put back for free checks only.
        if has_secret := _has_redacted_secret(answer):
            answer = self._with_secrets(answer)
        result = _result(check, await self._score(check, case, answer, transforms, scores))
        # The reason may quote a part of the secret, which redaction would not recognise.
        return replace(result, name=self._redact(result.name), reason="") if has_secret else result

    def _with_secrets(self, answer: Answer) -> Answer:
        restore = self._redact.restore_in
        calls = answer.tool_calls and [replace(c, arguments=restore(c.arguments)) for c in answer.tool_calls]
        return replace(answer, text=restore(answer.text), fields=restore(answer.fields), tool_calls=calls)

    async def _score(
        self,
        check: Check,
        case: CaseData,
        answer: Answer,
        transforms: Transforms,
        scores: list[dict[str, Any]],
    ) -> Score:
        extra: dict[str, Any] = {"args": check.args or {}}  # for the user's function
        if scores:
            extra["scores"] = scores
        if check.transform:
            extra["output"] = self._redact.restore_in(await transforms.apply(check, answer))
            answer = replace(answer, text=as_text(extra["output"]))
        if isinstance(check, CombinedCheck):
            return check.score(scores)
        if isinstance(check, LocalCheck):
            return self._score_local(
                check, answer if check.transform else with_field_as_text(answer, check.field)
            )
        assert isinstance(check, CodeCheck)
        answer = answer if self._has_fields else replace(answer, fields={})
        return await check.run(case.for_code, answer, lambda name, given: self._call(name, given | extra))

    def _score_local(self, check: LocalCheck, answer: Answer) -> Score:
        """An application shows all that it returns, so a check must hold both with its reasoning and without."""
        score = check.score(answer)
        if self._has_fields and not (check.field or check.reads_reasoning):
            text = split_reasoning(answer.text)[0]
            if text != answer.text and score.value is (not check.negated):
                return check.score(replace(answer, text=text))
        return score


def failed_result(check: Check, reason: str) -> CheckResult:
    """Returns the result of a check that fails without having scored the answer."""
    return CheckResult(check.describe(), False, reason, _metric_without_score(check))


def fails_a_local_check(case: CaseData, answer: Answer) -> bool:
    """Returns whether the answer fails a check that needs neither a model nor the user's code."""
    with suppress(Ungradable):  # grading reports it
        return any(
            not check.passes(check.score(with_field_as_text(answer, check.field)).value)
            for check in case.checks
            if isinstance(check, LocalCheck) and not (check.transform or check.is_part)
        )
    return False


def _has_redacted_secret(answer: Answer) -> bool:
    others = [answer.fields, answer.tool_calls]
    return MARK in answer.text or (any(others) and MARK in as_text(others))


def _metric_without_score(check: Check) -> str | None:
    return check.metric_name if check.is_graded else check.metric


def _result(check: Check, score: Score) -> CheckResult:
    name, passed = check.describe(), check.passes(score.value, score.passed)
    if isinstance(score.value, bool):
        return _shared_result(name, passed, "" if passed else score.reason, _metric_without_score(check))
    score_only = check.min_score is None and score.passed is None
    return CheckResult(
        name, passed, score.reason, check.metric_name, score.value, free=True, score_only=score_only
    )
