"""The `python` check."""

from typing import Any, Self

from evalsieve.answer import Answer
from evalsieve.checks.base import BuildContext, CallFunction, CaseData, CodeCheck, Score
from evalsieve.errors import Ungradable
from evalsieve.schema import Text, split_function


class PythonFunction(CodeCheck, frozen=True, tag="python"):
    """The user's function, named as `module:function` or `file.py:function`, accepts the answer."""

    value_type = Text

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        split_function(value)  # refuses a malformed name
        return [cls(value, **options)]

    async def run(self, case: CaseData, answer: Answer, call: CallFunction) -> Score:
        match await call(self.code, _arguments(case, answer)):
            case bool(passed):
                return Score(passed)
            case [bool(passed), str(reason)] | {"pass": bool(passed), "reason": str(reason)}:
                return Score(passed, reason)
            case {"pass": bool(passed)}:
                return Score(passed)
            case other:
                raise Ungradable(
                    f"{self.code} returned {other!r:.100}. Return a bool, or a bool and a reason."
                )

    def requirement(self) -> str:
        return f"pass {self.value}"


def _arguments(case: CaseData, answer: Answer) -> dict[str, Any]:
    """Returns the keyword arguments on offer. The function receives those that it declares."""
    fields = {"id": case.id, "input": case.input, "vars": case.vars, "expected": case.expected}
    calls = None
    if answer.tool_calls is not None:
        calls = [{"name": call.name, "arguments": call.arguments} for call in answer.tool_calls]
    return {"output": answer.text, **fields, "case": fields, "tool_calls": calls}
