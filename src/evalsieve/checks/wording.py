"""A check in words, for the reader of a report."""

import msgspec

from evalsieve.project.cases import Check
from evalsieve.project.config import ToolExpectation

_DEMANDS = {
    "equals": "equal {}",
    "contains": "mention {}",
    "regex": "match /{}/",
    "json_schema": "fit the JSON Schema",
    "max_chars": "stay within {} characters",
    "max_words": "stay within {} words",
    "refusal": "refuse",
    "max_cost": "stay within ${}",
    "max_latency_ms": "stay within {:g} ms",
    "python": "pass {}",
    "tool_called": "call {}",
    "tool_not_called": "call {}",
    "tool_order": "call in order {}",
    "max_steps": "stay within {} steps",
    "completes": "complete",
    "judge": "satisfy the judge: {}",
    "similar": "be similar to {}",
}


def describe(check: Check) -> str:
    value = check.value
    if check.kind == "contains":
        value = '"' + '" or "'.join(value) + '"'
    elif check.kind in ("equals", "similar"):
        value = msgspec.json.encode(value).decode()
    elif check.kind.startswith("tool_"):
        value = ", ".join(map(_tool, value))
    forbids = check.negated != (check.kind == "tool_not_called")
    return ("must not " if forbids else "must ") + _DEMANDS[check.kind].format(value)


def _tool(tool: ToolExpectation) -> str:
    arguments = f"({msgspec.json.encode(tool.arguments).decode()})" if tool.arguments else ""
    return tool.name + arguments + ("" if tool.count is None else f" × {tool.count}")
