"""A check in words, for the reader of a report."""

import msgspec

from evalsieve.project.cases import Check
from evalsieve.project.config import ToolExpectation

# What it asks, and what it asks under `not`.
_PHRASES = {
    "equals": ("equals {}", "does not equal {}"),
    "contains": ("mentions {}", "does not mention {}"),
    "regex": ("matches /{}/", "does not match /{}/"),
    "json_schema": ("fits the JSON Schema", "does not fit the JSON Schema"),
    "max_chars": ("at most {} characters", "over {} characters"),
    "max_words": ("at most {} words", "over {} words"),
    "refusal": ("refuses", "does not refuse"),
    "max_cost": ("costs at most ${}", "costs over ${}"),
    "max_latency_ms": ("takes at most {:g} ms", "takes over {:g} ms"),
    "python": ("passes {}", "fails {}"),
    "tool_called": ("calls {}", "does not call {}"),
    "tool_not_called": ("does not call {}", "calls {}"),
    "tool_order": ("calls in order {}", "does not call in order {}"),
    "max_steps": ("at most {} steps", "over {} steps"),
    "completes": ("completes", "does not complete"),
    "judge": ("judge: {}", "judge, negated: {}"),
    "similar": ("is similar to {}", "is not similar to {}"),
}


def describe(check: Check) -> str:
    value = check.value
    if check.kind == "contains":
        value = '"' + '" or "'.join(value) + '"'
    elif check.kind in ("equals", "similar"):
        value = msgspec.json.encode(value).decode()
    elif check.kind.startswith("tool_"):
        value = ", ".join(map(_tool, value))
    return _PHRASES[check.kind][check.negated].format(value)


def _tool(tool: ToolExpectation) -> str:
    arguments = f"({msgspec.json.encode(tool.arguments).decode()})" if tool.arguments else ""
    return tool.name + arguments + ("" if tool.count is None else f" × {tool.count}")
