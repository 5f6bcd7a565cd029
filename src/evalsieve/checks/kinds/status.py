"""Checks on how an answer ended: `refusal` and `completes`."""

from typing import Any, Self

from evalsieve.answer import Answer
from evalsieve.checks.base import BuildContext, LocalCheck, Score
from evalsieve.checks.refusals import is_refusal

_UNFINISHED = {
    "length": "the answer was truncated",
    "refusal": "the model refused",
    "tool_calls": "it ended on a tool call",
    "step_limit": "it was still calling tools at `max_steps`",
}


class BooleanCheck(LocalCheck, frozen=True):
    """A check that users write with `true` or `false`. `false` means the same as `not`."""

    value_type = bool

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        if not value:
            options = {**options, "negated": not options["negated"]}
        return [cls(True, **options)]


class Refusal(BooleanCheck, frozen=True, tag="refusal"):
    """The model declined the request."""

    def score(self, answer: Answer) -> Score:
        return Score(is_refusal(answer))

    @property
    def reads_text(self) -> bool:
        return True

    def expects(self, reply: Answer) -> bool:
        return not self.negated

    def requirement(self) -> str:
        return "refuse"


class Completes(BooleanCheck, frozen=True, tag="completes"):
    """The model finished its answer: it was not cut off, and did not refuse or stop at a tool call."""

    def score(self, answer: Answer) -> Score:
        return Score(answer.finish == "stop", _UNFINISHED.get(answer.finish, ""))

    def expects(self, reply: Answer) -> bool:
        return self.negated

    def requirement(self) -> str:
        return "complete"
