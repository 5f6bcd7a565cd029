"""OpenAI's embeddings format."""

from collections.abc import Sequence
from typing import ClassVar

from evalsieve.answer import Answer
from evalsieve.providers.config import Model
from evalsieve.providers.formats.openai_usage import read_spend
from evalsieve.providers.reply import Json


class Embeddings:
    path: ClassVar[str] = "/embeddings"

    def build_request(self, model: Model, texts: Sequence[str]) -> Json:
        return {"model": model.model, "input": texts, **model.params}

    def read_reply(self, body: Json, count: int) -> tuple[list[list[float]], Answer]:
        """Returns `count` vectors in the texts' order, and an answer without text that holds the usage."""
        rows = sorted(body["data"], key=lambda row: row.get("index", 0))
        vectors = [[float(x) for x in row["embedding"]] for row in rows]
        if len(vectors) != count or len({len(v) for v in vectors}) != 1 or not all(map(any, vectors)):
            raise ValueError("the reply does not hold one embedding for each text")
        return vectors, read_spend(body)
