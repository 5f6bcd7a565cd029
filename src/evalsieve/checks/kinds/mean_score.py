"""The `mean_score` check."""

from collections.abc import Sequence
from typing import Any, Self

from evalsieve.checks.base import BuildContext, CombinedCheck, Score
from evalsieve.errors import InputError
from evalsieve.schema import Floor


class MeanScore(CombinedCheck, frozen=True, tag="mean_score"):
    """The weighted mean of the checks under `of` is at least this."""

    value_type = Floor
    always_graded = True

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        if not options.get("parts"):
            raise InputError("`mean_score` needs the checks to average. List them under `of`.")
        return [cls(value, min_score=value, **options)]

    def requirement(self) -> str:
        return f"reach a mean score of {self.value:g}"

    def score(self, scores: Sequence[dict[str, Any]]) -> Score:
        mean = sum(part["weight"] * part["score"] for part in scores) / sum(part["weight"] for part in scores)
        lowest = min(scores, key=lambda part: part["score"])
        return Score(mean, f"scored {mean:.2f}; the lowest is: {lowest['name']}")
