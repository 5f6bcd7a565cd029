"""Applies a case's checks to an answer: the free ones first, and the paid ones only if those pass."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol, TypeVar

from msgspec.structs import replace

from evalsieve.answer import Answer, CheckResult, as_text
from evalsieve.checks.base import CallFunction, CaseData, Check
from evalsieve.checks.fields import read_field, with_field_as_text
from evalsieve.checks.free_grader import FreeGrader, failed_result, fails_a_local_check
from evalsieve.checks.judge import own_context
from evalsieve.checks.no_answer import why_not_graded
from evalsieve.checks.paid import ComparingCheck, Contest, ModelCheck, Pay, Verdict
from evalsieve.checks.parts import as_part, part_scores
from evalsieve.checks.transforms import Transforms, Untransformable
from evalsieve.digest import digest
from evalsieve.errors import CaseError, JudgeRetired, JudgeUnusable, Ungradable, Unusable
from evalsieve.providers.clients import Clients
from evalsieve.redaction import Redactor

C = TypeVar("C", bound=Check)


class Verdicts(Protocol):
    """A cache of the verdicts of paid checks."""

    def has(self, key: bytes) -> bool: ...

    async def get(self, key: bytes, judge: bytes, ask: Callable[[Pay], Awaitable[Verdict]]) -> Verdict:
        """Returns the verdict stored under `key`, or else calls `ask`. `judge` identifies the model."""


class Grader:
    """Scores answers. It knows the base classes of checks, and none of the kinds."""

    def __init__(
        self, clients: Clients, verdicts: Verdicts, call: CallFunction, redact: Redactor, has_fields: bool
    ) -> None:
        """`call` runs the function of a `CodeCheck`, at the revision that defines the check.

        `has_fields` is whether the target is of a kind that can return fields.
        """
        self._clients, self._verdicts, self._call = clients, verdicts, call
        self._free = FreeGrader(call, redact, has_fields)

    async def grade(
        self, case: CaseData, answer: Answer, draw: object = None, in_full: bool = False
    ) -> list[CheckResult]:
        """Returns one result for each of the case's checks. A skipped paid check has `passed=None`.

        `draw` identifies a confirmation sample. Each is judged afresh, even if its text was judged
        before, so that one wrong verdict cannot block a change. With `in_full`, the paid checks run
        even after a free one has failed.
        """
        try:
            for check in case.checks:
                if name := check.field_needed(case):
                    read_field(answer, name)  # before any call is paid for, and even if the judge is skipped
            if reason := why_not_graded(case, answer):
                return [failed_result(check, reason) for check in case.checks]
            results = await self._grade_all(case, answer, draw, in_full)
        except (CaseError, Ungradable) as error:  # the check failed to run, which is not the target's fault
            error_type = type(error) if isinstance(error, Ungradable) else Ungradable
            raise error_type(f"{case.place} could not be graded: {error}") from None
        return [as_part(c, r) if c.is_part else r for c, r in zip(case.checks, results, strict=True)]

    async def _grade_all(
        self, case: CaseData, answer: Answer, draw: object, in_full: bool
    ) -> list[CheckResult]:
        checks, transforms = case.checks, Transforms(case, self._call)
        results = [CheckResult(check.describe(), None, metric=check.metric_name) for check in checks]
        for paid_pass in (False, True):
            for at, check in enumerate(checks):
                scores = part_scores(checks, results, at)
                if results[at].passed is not None or scores is None:
                    continue
                try:
                    if check.compares:  # `prefer` scores it, once there are two answers
                        await transforms.apply(check, answer)
                        results[at] = replace(results[at], passed=True, score_only=True, pairwise=True)
                    elif not isinstance(check, ModelCheck):
                        results[at] = await self._free.grade(check, case, answer, transforms, scores)
                    elif paid_pass:
                        results[at] = await self._grade_paid(check, case, answer, draw, transforms)
                except Untransformable as error:
                    results[at] = failed_result(check, str(error))
            outcomes = (r.passed for c, r in zip(checks, results, strict=True) if not c.is_part)
            if not in_full and False in outcomes:
                break
        return results

    def calls_needed(self, case: CaseData, answer: Answer | None) -> int:
        """Returns the most model calls that grading needs. `answer` is None if it is not sampled yet."""
        paid = [check for check in case.checks if isinstance(check, ModelCheck)]
        if paid and answer and (why_not_graded(case, answer) or fails_a_local_check(case, answer)):
            return 0
        with suppress(Ungradable):  # grading reports it
            return sum(not (answer and self._verdicts.has(self.verdict_key(c, case, answer))) for c in paid)
        return len(paid)

    async def verdict(
        self,
        check: Check,
        case: CaseData,
        answer: Answer,
        draw: object = None,
        transforms: Transforms | None = None,
    ) -> Verdict:
        """Returns a paid check's verdict, from the cache or the model. `check.passes` applies the threshold."""
        assert isinstance(check, ModelCheck) and check.model
        client = self._clients[check.model]
        check, answer = await self.transformed(check, case, answer, transforms)
        key = self.verdict_key(check, case, answer, None if check.deterministic else draw)
        answer = with_field_as_text(answer, check.field)
        return await self._stored_or_asked(key, client.identity, partial(check.ask, client, case, answer))

    async def transformed(
        self, check: C, case: CaseData, answer: Answer, transforms: Transforms | None = None
    ) -> tuple[C, Answer]:
        """Runs a paid check's transforms. Returns the check without them, and the answer that it then reads."""
        if not check.transform:
            return check, answer
        output = await (transforms or Transforms(case, self._call)).apply(check, answer)
        return replace(check, transform=(), field=None), replace(answer, text=as_text(output))

    async def prefer(
        self, check: ComparingCheck, case: CaseData, base: Answer, head: Answer, task: object, draw: object
    ) -> Verdict | None:
        """Returns head's score against base, or None if the answers are equal. `draw` is as for `grade`."""
        assert check.model
        base, head = [
            replace(each, text=as_text(await Transforms(case, self._call).apply(check, each)))
            for each in (base, head)
        ]
        if not (found := self._contest(check, case, base, head, task, draw)):
            return None
        key, contest = found
        client = self._clients[check.model]
        verdict = await self._stored_or_asked(key, client.identity, partial(check.ask, client, case, contest))
        if contest.first is head:
            return replace(verdict, reason=f"(A is head, B is base.) {verdict.reason}")
        return replace(verdict, score=1 - verdict.score, reason=f"(A is base, B is head.) {verdict.reason}")

    def needs_call(
        self, check: ComparingCheck, case: CaseData, base: Answer, head: Answer, task: object
    ) -> bool:
        """Returns whether `prefer` may have to ask the judge about the screen's answers."""
        with suppress(Ungradable):  # grading reports it
            base, head = (with_field_as_text(each, check.field) for each in (base, head))
            found = self._contest(check, case, base, head, task, None)
            return found is not None and not self._verdicts.has(found[0])
        return True

    def _contest(
        self, check: ComparingCheck, case: CaseData, base: Answer, head: Answer, task: object, draw: object
    ) -> tuple[bytes, Contest] | None:
        """Returns the verdict's key, and the answers in an order that is random but the same in a rerun."""
        assert check.model
        shown = [(each.text, each.tool_calls or [], own_context(check, each)) for each in (base, head)]
        if shown[0] == shown[1]:
            return None
        first, second = (base, head) if digest(case.id, shown, draw)[0] % 2 else (head, base)
        contest = Contest(first, second, task if check.needs_task else None, draw)
        return digest(self._clients[check.model].identity, check.request(case, contest), draw), contest

    async def _stored_or_asked(
        self, key: bytes, judge: object, ask: Callable[[Pay], Awaitable[Verdict]]
    ) -> Verdict:
        try:
            return await self._verdicts.get(key, digest(judge), ask)
        except (CaseError, Unusable) as error:
            raise (JudgeRetired if isinstance(error, Unusable) else JudgeUnusable)(str(error)) from None

    def verdict_key(self, check: Check, case: CaseData, answer: Answer, draw: object = None) -> bytes:
        """Returns the key under which a paid check's verdict is stored."""
        assert isinstance(check, ModelCheck) and check.model
        return digest(
            self._clients[check.model].identity,
            check.request(case, with_field_as_text(answer, check.field)),
            draw,
            *check.transform,
        )

    async def _grade_paid(
        self, check: Check, case: CaseData, answer: Answer, draw: object, transforms: Transforms
    ) -> CheckResult:
        verdict = await self.verdict(check, case, answer, draw, transforms)
        passed = check.passes(verdict.score)
        return CheckResult(
            check.describe(), passed, verdict.reason, check.metric_name, verdict.score, verdict.model or None
        )


def all_passed(results: Sequence[CheckResult]) -> bool:
    """Returns whether there is at least one result, and all of them passed."""
    return bool(results) and all(result.passed for result in results)
