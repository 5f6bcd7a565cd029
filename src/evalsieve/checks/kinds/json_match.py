"""The `json_match` check."""

from collections.abc import Iterator
from typing import Any, Self

import msgspec

from evalsieve.answer import Answer, json_or
from evalsieve.checks.base import BuildContext, GradedCheck, Score
from evalsieve.checks.scale import read_scale
from evalsieve.checks.text import same_json, why_not_json
from evalsieve.errors import InputError

_MISSING = object()
_SHOWN = 10


class JsonMatch(GradedCheck, frozen=True, tag="json_match"):
    """Scores the share of the value's leaves that the answer, as JSON, has in the same places."""

    value_type = Any

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        value = context.render_json(value)
        if isinstance(value, str):  # as `{{ expected }}` and a spreadsheet's cells are
            value = json_or(value, value)
        if not isinstance(value, dict | list) or not value:
            raise InputError(
                f"`json_match` needs a mapping or a list that is not empty, and has {_shown(value)}. "
                "For a single value, use `equals`."
            )
        return [cls(value, **read_scale(options))]

    def score(self, answer: Answer) -> Score:
        try:
            data = msgspec.json.decode(answer.text)
        except (msgspec.DecodeError, RecursionError) as error:
            return Score(0.0, why_not_json(answer.text, error))
        leaves = list(_leaves(self.value, data, ""))
        wrong = [
            f"{path} is missing" if got is _MISSING else f"{path} is {_shown(got)}, not {_shown(wanted)}"
            for path, wanted, got in leaves
            if not same_json(got, wanted)
        ]
        more = [f"and {len(wrong) - _SHOWN} more"] if wrong[_SHOWN:] else []
        return Score((len(leaves) - len(wrong)) / len(leaves), "; ".join(wrong[:_SHOWN] + more))

    def requirement(self) -> str:
        return f"match the expected JSON{self.at_least()}"


def _leaves(wanted: object, got: object, path: str) -> Iterator[tuple[str, object, object]]:
    """Yields each leaf's path, its value, and what the answer has there. An empty list or mapping is a leaf."""
    if isinstance(wanted, dict) and wanted:
        for key, value in wanted.items():
            inner = got.get(str(key), _MISSING) if isinstance(got, dict) else _MISSING
            yield from _leaves(value, inner, f"{path}.{key}" if path else str(key))
    elif isinstance(wanted, list) and wanted:
        for at, value in enumerate(wanted):
            inner = got[at] if isinstance(got, list) and at < len(got) else _MISSING
            yield from _leaves(value, inner, f"{path}[{at}]")
    else:
        yield path, wanted, got


def _shown(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= 60 else text[:59] + "…"
