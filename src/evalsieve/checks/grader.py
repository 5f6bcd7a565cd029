"""Applies a case's checks to an answer: the free ones first, and the paid ones only if those pass."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

from msgspec.structs import replace

from evalsieve.answer import Answer, CheckResult
from evalsieve.checks import behaviour, text
from evalsieve.checks.judge import Pay, Verdict, ask_judge, ask_similarity, judge_messages
from evalsieve.checks.wording import describe
from evalsieve.digest import digest
from evalsieve.errors import CaseError, JudgeRetired, JudgeUnusable, Ungradable, Unusable
from evalsieve.project.cases import Case, Check
from evalsieve.providers.clients import Clients
from evalsieve.redaction import MARK, Redactor

CallFunction = Callable[[str, dict[str, Any]], Awaitable[object]]

_FREE: Mapping[str, Callable[[Check, Answer], text.Seen]] = {
    "equals": text.equals,
    "contains": text.contains,
    "regex": text.matches,
    "json_schema": text.fits_schema,
    "max_chars": lambda check, answer: (len(answer.text) <= check.value, f"has {len(answer.text)}"),
    "max_words": lambda check, answer: ((words := len(answer.text.split())) <= check.value, f"has {words}"),
    "refusal": lambda check, answer: (text.is_refusal(answer), ""),
    "max_cost": behaviour.max_cost,
    "max_latency_ms": behaviour.max_latency,
    "tool_called": behaviour.tool_called,
    "tool_not_called": behaviour.tool_not_called,
    "tool_order": behaviour.tool_order,
    "max_steps": behaviour.max_steps,
    "completes": behaviour.completes,
}


class Verdicts(Protocol):
    """Where paid verdicts are kept, so that each is bought once."""

    def has(self, key: bytes) -> bool: ...

    async def get(self, key: bytes, judge: bytes, ask: Callable[[Pay], Awaitable[Verdict]]) -> Verdict: ...


class Grader:
    def __init__(self, clients: Clients, verdicts: Verdicts, call: CallFunction, redact: Redactor) -> None:
        """`call` runs a `python` check in the revision that defines it."""
        self._clients, self._verdicts, self._call, self._redact = clients, verdicts, call, redact

    async def grade(self, case: Case, answer: Answer, draw: object = None) -> list[CheckResult]:
        """A `draw` names a confirmation sample, which is judged afresh so that one wrong verdict cannot block."""
        results: list[CheckResult] = []
        said = replace(answer, text=self._redact.restore(answer.text)) if MARK in answer.text else answer
        try:
            for check in case.checks:
                if check.model:
                    results.append(CheckResult(describe(check), None, metric=check.metric))
                else:
                    apply = _FREE.get(check.kind)
                    seen = apply(check, said) if apply else await self._custom(check, case, said)
                    result = _result(check, *seen)
                    # A reason may quote a part of the secret, which could not be recognised.
                    results.append(
                        result
                        if said is answer
                        else replace(result, name=self._redact(result.name), reason="")
                    )
            if all(result.passed is not False for result in results):
                for index, check in enumerate(case.checks):
                    if check.model:
                        verdict = await self.verdict(check, case, answer, draw)
                        held = verdict.score >= (check.min_score or 0)
                        results[index] = _result(check, held, verdict.reason, verdict)
        except (CaseError, Ungradable) as error:  # the ruler failed, not the target
            kind = type(error) if isinstance(error, Ungradable) else Ungradable
            raise kind(f"{case.place} could not be graded: {error}") from None
        return results

    def calls_needed(self, case: Case, answer: Answer | None) -> int:
        """At most this many; `answer` is None if it is yet to be drawn."""
        paid = [check for check in case.checks if check.model]
        if paid and answer and _fails_for_free(case, answer):
            return 0
        return sum(
            answer is None or not self._verdicts.has(self.verdict_key(check, case, answer)) for check in paid
        )

    async def verdict(self, check: Check, case: Case, answer: Answer, draw: object = None) -> Verdict:
        """Of a paid check, before `min_score` and `not` are applied."""
        assert check.model
        client = self._clients[check.model]

        def ask(pay: Pay) -> Awaitable[Verdict]:
            if check.kind == "similar":
                return ask_similarity(client, check, answer, pay)
            return ask_judge(client, judge_messages(check, case, answer), pay)

        key = self.verdict_key(check, case, answer, None if check.kind == "similar" else draw)
        try:
            return await self._verdicts.get(key, digest(client.identity), ask)
        except (CaseError, Unusable) as error:
            raise (JudgeRetired if isinstance(error, Unusable) else JudgeUnusable)(str(error)) from None

    def verdict_key(self, check: Check, case: Case, answer: Answer, draw: object = None) -> bytes:
        assert check.model
        asked = (check.value, answer.text) if check.kind == "similar" else judge_messages(check, case, answer)
        return digest(self._clients[check.model].identity, asked, draw)

    async def _custom(self, check: Check, case: Case, answer: Answer) -> text.Seen:
        calls = answer.tool_calls
        about = {"id": case.id, "input": case.input, "vars": case.vars, "expected": case.expected}
        arguments = {
            "output": answer.text,
            **about,
            "case": about,
            "tool_calls": None
            if calls is None
            else [{"name": c.name, "arguments": c.arguments} for c in calls],
        }
        match await self._call(check.value, arguments):
            case bool(held):
                return held, ""
            case [bool(held), str(reason)] | {"pass": bool(held), "reason": str(reason)}:
                return held, reason
            case {"pass": bool(held)}:
                return held, ""
            case other:
                raise Ungradable(
                    f"{check.value} returned {other!r:.100}. Return a bool, or a bool and a reason."
                )


def _fails_for_free(case: Case, answer: Answer) -> bool:
    with suppress(Ungradable):
        return any(_FREE[c.kind](c, answer)[0] == c.negated for c in case.checks if c.kind in _FREE)
    return False


def _result(check: Check, held: bool, seen: str, verdict: Verdict | None = None) -> CheckResult:
    passed = held != check.negated
    if verdict is None:
        return CheckResult(describe(check), passed, "" if passed else seen, check.metric)
    return CheckResult(describe(check), passed, seen, check.metric, verdict.score, verdict.model or None)


def all_passed(results: Sequence[CheckResult]) -> bool:
    return bool(results) and all(result.passed for result in results)
