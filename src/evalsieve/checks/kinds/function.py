"""The `python` and `javascript` checks."""

from typing import Any, Self

from evalsieve.answer import NEEDS_FIELDS, Answer
from evalsieve.checks.base import BuildContext, CallFunction, CaseData, CodeCheck, Score
from evalsieve.checks.fields import STORED_WITHOUT_FIELDS
from evalsieve.checks.scale import SCALE_OPTIONS, read_scale
from evalsieve.errors import FieldsUnknown, Ungradable
from evalsieve.schema import Text, require_javascript, split_function

_ROUNDING = 1e-6  # the cosine of two equal vectors can come out this far above 1


class FunctionCheck(CodeCheck, frozen=True):
    """The user's function accepts or scores the answer."""

    value_type = Text
    options = {"min_score": float, **SCALE_OPTIONS}

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        split_function(value)  # refuses a malformed name
        return [cls(value, **read_scale(options))]

    async def run(self, case: CaseData, answer: Answer, call: CallFunction) -> Score:
        returned = await call(self.code, _arguments(case, answer))
        if returned == NEEDS_FIELDS:
            raise FieldsUnknown(f"{self.code} takes `fields`, but {STORED_WITHOUT_FIELDS}")
        passed, number, reason = self._parts(returned)
        if number is None:
            return Score(bool(passed), reason)
        return Score(self._on_unit_scale(number), reason, passed)

    def requirement(self) -> str:
        return f"pass {self.value}{self.at_least()}"

    def _parts(self, returned: object) -> tuple[bool | None, float | None, str]:
        """Returns the function's verdict, its score and its reason. One of the first two is set."""
        match returned:
            case bool(passed):
                return passed, None, ""
            case int(number) | float(number):
                return None, number, ""
            case [bool() | int() | float() as first, str(reason)]:
                return *self._parts(first)[:2], reason
            case dict():
                verdict, score, why = (returned.get(key) for key in ("pass", "score", "reason"))
                typed = isinstance(verdict, bool | None) and isinstance(score, int | float | None)
                # A verdict under the wrong key would be ignored, and so would pass.
                if typed and (verdict is not None or (score is not None and "passed" not in returned)):
                    return (
                        verdict,
                        None if score is None else float(score),
                        why if isinstance(why, str) else "",
                    )
        raise Ungradable(
            f"{self.code} returned {returned!r:.100}. Return a bool, a number {self.scale}, "
            "either with a reason, or a mapping of `score`, `pass` and `reason`."
        )

    def _on_unit_scale(self, number: float) -> float:
        score = self.scale.to_unit(number)
        if not -_ROUNDING <= score <= 1 + _ROUNDING:
            raise Ungradable(
                f"{self.code} returned the score {number:g}, which is not {self.scale}. "
                "Return a score in that range, or give the check its range, as in `scale: [1, 5]`."
            )
        return min(max(score, 0.0), 1.0)


class PythonFunction(FunctionCheck, frozen=True, tag="python"):
    """The user's function, named as `module:function` or `file.py:function`, accepts or scores the answer."""


class JavaScriptFunction(FunctionCheck, frozen=True, tag="javascript"):
    """The user's function, named as `file.ts:export` or `file.js:export`, accepts or scores the answer."""

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        require_javascript(value)
        return super().build(value, options, context)


def _arguments(case: CaseData, answer: Answer) -> dict[str, Any]:
    """Returns the keyword arguments on offer. The function receives those that it declares."""
    about = {"id": case.id, "input": case.input, "vars": case.vars, "expected": case.expected}
    calls = None
    if answer.tool_calls is not None:
        calls = [{"name": call.name, "arguments": call.arguments} for call in answer.tool_calls]
    fields = None if answer.fields is None else {"kept": answer.fields, "lost": answer.lost_fields}
    return {
        "output": answer.text,
        **about,
        "case": about,
        "tool_calls": calls,
        "fields": fields,
        "files": case.files,
    }
