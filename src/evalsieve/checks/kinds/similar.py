"""The `similar` check."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self

import msgspec

from evalsieve.answer import Answer, as_text
from evalsieve.checks.base import BuildContext, CaseData
from evalsieve.checks.paid import ModelCheck, Pay, Verdict
from evalsieve.errors import InputError
from evalsieve.schema import Text, as_list

if TYPE_CHECKING:
    from evalsieve.providers.client import ChatClient


class Similar(ModelCheck, frozen=True, tag="similar"):
    """Scores the cosine similarity between the embeddings of the answer and of the nearest of these texts."""

    value_type = Text | Annotated[list[Text], msgspec.Meta(min_length=1)]
    default_min_score = 0.75
    default_model_key = "embedding"
    deterministic = True

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        def texts(written: Any) -> Any:
            filled = context.render_data(written)
            if filled == []:
                raise InputError("`similar` needs a text. Give it one, or leave the check off this case.")
            return list(map(as_text, filled)) if isinstance(filled, list) else as_text(filled)

        return super().build(value, options, context._replace(render=texts))

    def request(self, case: CaseData, answer: Answer) -> object:
        return self.value, answer.text

    async def ask(self, client: "ChatClient", case: CaseData, answer: Answer, pay: Pay) -> Verdict:
        client.require_embeddings()
        if not answer.text.strip():
            return Verdict(0.0, "the answer is empty", "")
        vectors: list[list[float]] = []

        async def embed() -> Answer:
            vectors[:], spend = await client.embed([answer.text, *as_list(self.value)])
            return spend

        spend = await pay(embed)
        score = max(_cosine(vectors[0], other) for other in vectors[1:])
        return Verdict(max(round(score, 9), 0.0), f"cosine {score:.3f}", spend.model)

    def requirement(self) -> str:
        return f"be similar to {msgspec.json.encode(self.value).decode()}"


def _cosine(first: Sequence[float], second: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(first, second, strict=True)) / (math.hypot(*first) * math.hypot(*second))
