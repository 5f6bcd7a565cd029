"""The `judge` check. Its prompt, and the parsing of the reply, are in `evalsieve.checks.judge`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from evalsieve.answer import Answer
from evalsieve.checks.base import BuildContext, CaseData
from evalsieve.checks.judge import ask_judge, judge_messages, read_verdict, validate_judge, verdict_schema
from evalsieve.checks.paid import ModelCheck, Pay, Verdict
from evalsieve.checks.rubrics import RUBRICS
from evalsieve.checks.scale import SCALE_OPTIONS
from evalsieve.errors import InputError
from evalsieve.schema import Text
from evalsieve.spelling import nearest

if TYPE_CHECKING:
    from evalsieve.providers.client import ChatClient


class Judge(ModelCheck, frozen=True, tag="judge"):
    """An LLM scores the answer against criteria, which are written out or name a built-in rubric."""

    value_type = Text
    options = {**ModelCheck.options, "context": Text, **SCALE_OPTIONS}
    is_judge = True
    default_min_score = 0.5
    default_model_key = "judge"

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        return super().build(value, options | {"context": context.render(options.get("context"))}, context)

    def validate(self, case: CaseData, tools: Sequence[str] | None = None) -> None:
        validate_judge(self, case)
        criteria = self.value
        if criteria not in RUBRICS and len(criteria) < 30 and (meant := nearest(criteria, RUBRICS, 0.85)):
            raise InputError(f"there is no rubric `{criteria}`. Did you mean `{meant}`?")
        if criteria == "factuality" and not case.expected:
            raise InputError("the `factuality` rubric compares with `expected`. Add it to the case.")

    @property
    def field_read(self) -> str | None:
        return self.field or (None if self.context else "context")

    def field_needed(self, case: CaseData) -> str | None:
        return "context" if self._needs_context_field(case) else self.field

    def _needs_context_field(self, case: CaseData) -> bool:
        return self.value == "faithfulness" and not (self.context or case.vars.get("context"))

    def validate_without_fields(self, case: CaseData) -> None:
        if self._needs_context_field(case):
            raise InputError(
                "the `faithfulness` rubric needs a context. Set `context` in the check or in `vars`."
            )
        super().validate_without_fields(case)

    def expects(self, reply: Answer) -> bool:
        return super().expects(reply) or (self.value == "refusal" and not self.negated)

    def request(self, case: CaseData, answer: Answer) -> object:
        return judge_messages(self, case, answer)

    async def ask(self, client: "ChatClient", case: CaseData, answer: Answer, pay: Pay) -> Verdict:
        messages, read = judge_messages(self, case, answer), partial(read_verdict, scale=self.scale)
        return await ask_judge(client, messages, case, verdict_schema(self.scale), read, pay)

    def requirement(self) -> str:
        return f"satisfy the judge: {self.value}"
