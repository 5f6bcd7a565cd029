"""Runs the user's functions that change an answer before a check reads it."""

from typing import Any

from msgspec.structs import asdict

from evalsieve.answer import Answer
from evalsieve.checks.base import CallFunction, CaseData, Check, Transform
from evalsieve.checks.fields import read_field
from evalsieve.digest import digest
from evalsieve.errors import Ungradable


class Untransformable(Ungradable):
    """A transform says that the answer lacks what it looks for. That fails the check, even under `not`."""


class Transforms:
    """The transformed forms of one answer. A chain that several checks share runs once."""

    def __init__(self, case: CaseData, call: CallFunction) -> None:
        self._case, self._call = case.for_code, call
        self._results: dict[bytes, object] = {}

    async def apply(self, check: Check, answer: Answer) -> Any:
        """Returns what the check's last transform gives: text, or any other JSON value."""
        value = read_field(answer, check.field) if check.field else answer.text
        for step in check.transform:
            if (key := digest(step, value)) not in self._results:
                self._results[key] = await self._call(step.function, self._arguments(step, value, answer))
            value = _output(step, self._results[key])
        return value

    def _arguments(self, step: Transform, value: Any, answer: Answer) -> dict[str, Any]:
        calls = None if answer.tool_calls is None else [asdict(call) for call in answer.tool_calls]
        return {
            "output": value,
            "input": self._case.input,
            "vars": self._case.vars,
            "tool_calls": calls,
            "fields": {"kept": answer.fields or {}, "lost": answer.lost_fields},
            "args": step.args or {},
        }


def _output(step: Transform, returned: object) -> Any:
    match returned:
        case str():
            return returned
        case {"error": str(reason)}:
            raise Untransformable(reason)
        case {"output": output} if output is not None:
            return output
    raise Ungradable(
        f"{step.function} returned {returned!r:.100}. Return text, or a mapping with `output` or `error`."
    )
