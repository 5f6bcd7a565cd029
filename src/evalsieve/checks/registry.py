"""The list of the kinds of check.

To add a kind, write a subclass of a class of `base.py` or `paid.py` in `kinds/` (`kinds/budgets.py`
has the shortest examples), and list it here. The config, case files, `evalsieve schema`, error messages,
the Python API and reports all take their kinds from this list.
"""

from typing import Any

from evalsieve.checks.base import Check, Transform
from evalsieve.checks.kinds import (
    answer_is,
    budgets,
    function,
    json_match,
    json_schema,
    judge,
    mean_score,
    pairwise,
    retrieval,
    similar,
    status,
    text,
    tools,
)
from evalsieve.schema import Text

_CLASSES: list[type[Check]] = [
    text.Equals,
    text.Contains,
    text.Regex,
    answer_is.AnswerIs,
    json_schema.JsonSchema,
    json_match.JsonMatch,
    retrieval.Retrieval,
    budgets.MaxChars,
    budgets.MaxWords,
    status.Refusal,
    budgets.MaxCost,
    budgets.MaxLatency,
    function.PythonFunction,
    function.JavaScriptFunction,
    tools.ToolCalled,
    tools.ToolNotCalled,
    tools.ToolOrder,
    budgets.MaxSteps,
    status.Completes,
    judge.Judge,
    pairwise.Pairwise,
    similar.Similar,
    mean_score.MeanScore,
]

KINDS = {kind.kind_name(): kind for kind in _CLASSES}
# `CheckBuilder` applies these itself, to the kinds that they suit.
COMMON_OPTIONS: dict[str, Any] = {
    "metric": Text,
    "transform": Text | Transform | list[Text | Transform],
    "args": dict[str, Any],
    "of": list[dict[str, Any]],
}
OPTIONS = COMMON_OPTIONS | {
    name: value_type for kind in _CLASSES for name, value_type in kind.options.items()
}
