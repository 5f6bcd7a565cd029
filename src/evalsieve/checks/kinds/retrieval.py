"""The `retrieval` check: how well the documents that the target retrieved cover the relevant ones."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import msgspec

from evalsieve.answer import Answer, as_text, json_or
from evalsieve.checks.base import BuildContext, GradedCheck, Score
from evalsieve.checks.scale import read_scale
from evalsieve.errors import InputError, Ungradable
from evalsieve.schema import Phrase, Placeholder, Strict, as_list

Measure = Literal["recall", "precision", "mrr", "ndcg"]
Cutoff = Annotated[int, msgspec.Meta(ge=1)]

_ID_KEYS = ("id", "id_", "_id")  # the last two are LlamaIndex's and Elasticsearch's
_WRAPPERS = ("metadata", "node", "document")
_SHOWN = 10


class Relevance(Strict, frozen=True):
    """The ids that should be retrieved, and how to score the first `k` results. Without `k`, all count."""

    relevant: Phrase | list[Phrase]
    k: Cutoff | Placeholder | None = None
    score: Measure = "recall"


class Retrieval(GradedCheck, frozen=True, tag="retrieval"):
    """Scores the ranked list in the field `retrieved`."""

    value_type = Relevance

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        relevant = _relevant_ids(context.render_data(value.relevant))
        filled = Relevance([*relevant], context.render_as(value.k, Cutoff), value.score)
        return [cls(filled, **{"field": "retrieved", **read_scale(options)})]

    def score(self, answer: Answer) -> Score:
        relevant, k = self.value.relevant, self.value.k
        ranked = self._retrieved_ids(answer.text)[:k]
        reason = f"retrieved {_listed(ranked)}"
        if missed := [name for name in relevant if name not in ranked]:
            reason += f"; missed {_listed(missed)}"
        return Score(ranking_score(self.value.score, ranked, relevant, k), reason)

    def requirement(self) -> str:
        measure = self.value.score + (f"@{self.value.k}" if self.value.k else "")
        return f"retrieve {_listed(self.value.relevant)} ({measure}){self.at_least()}"

    def describe(self) -> str:
        return ("must not " if self.negated else "must ") + self.requirement()

    def _retrieved_ids(self, text: str) -> list[str]:
        found = json_or(text, None)
        ids = list(map(_id_of, found)) if isinstance(found, list) else [None]
        if None in ids:
            raise Ungradable(
                f"the field `{self.field}` is {text:.100}. "
                "Return a list of ids, or of documents that each have an `id`, with the best first."
            )
        return list(map(str, ids))


def ranking_score(measure: Measure, ranked: Sequence[str], relevant: Sequence[str], k: int | None) -> float:
    """Scores the first `k` results. An id that is repeated takes up its place, and earns nothing more."""
    first_ranks = {name: rank for rank, name in reversed(list(enumerate(ranked[:k], 1)))}
    hits = sorted(first_ranks[name] for name in relevant if name in first_ranks)
    if not hits:
        return 0.0
    match measure:
        case "recall":
            return len(hits) / len(relevant)
        case "precision":
            return len(hits) / (k or len(ranked))
        case "mrr":
            return 1 / hits[0]
        case "ndcg":
            return _gain(hits) / _gain(range(1, len(relevant[:k]) + 1))


def _gain(ranks: Sequence[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks)


def _id_of(item: object) -> str | None:
    """Returns the id of a result as text, so that 7 matches "7". None if it has no id."""
    match item:
        case bool():
            return None
        case str() | int():
            return str(item)
        case float() if item.is_integer():  # as from a pandas column
            return str(int(item))
        case [document, float()]:  # a result with its similarity
            return _id_of(document)
        case dict():
            own = (item.get(key) for key in _ID_KEYS)
            inner = (item[key] for key in _WRAPPERS if isinstance(item.get(key), dict))
            return next(filter(None, map(_id_of, (*own, *inner))), None)
    return None


def _relevant_ids(value: object) -> list[str]:
    if isinstance(value, str):  # a spreadsheet's cell
        parsed = json_or(value, None)
        pieces = (piece.strip() for piece in re.split(r"[,;|\n]", value))
        value = parsed if isinstance(parsed, list) else list(filter(None, pieces))
    ids = list(map(_id_of, as_list(value)))
    if not ids or not all(ids):
        raise InputError(
            f"`relevant` is {as_text(value):.100}, and `retrieval` needs at least one id. "
            "List the ids, or leave the check off this case."
        )
    return list(dict.fromkeys(map(str, ids)))


def _listed(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - _SHOWN} more" if ids[_SHOWN:] else ""
    return ", ".join(name[:100] for name in ids[:_SHOWN]) + more or "nothing"
