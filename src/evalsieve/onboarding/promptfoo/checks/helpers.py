"""Copied, function by function, into the module of checks that an import writes. It runs in the user's Python."""

from __future__ import annotations

import functools
import json
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def _verdict(
    code: Callable[..., Any], output: Any, context: Any, threshold: float | None = None, negated: bool = False
) -> dict[str, Any]:
    """Reads a result as promptfoo does. A crash fails the answer, negated or not."""
    try:
        result = code(output, context)
        if isinstance(result, str):
            result = json.loads(result if result.startswith("{") else result.lower())
        reason = f"returned {result!r}"
        if isinstance(result, bool):
            held, score = result, float(result != negated)
        elif isinstance(result, (int, float)):
            held, score = result > 0 if threshold is None else result >= threshold, result
        else:
            fields = result if isinstance(result, dict) else vars(result)
            held = fields["pass"] if "pass" in fields else fields["pass_"]
            score, reason = fields.get("score", float(held)), str(fields.get("reason", reason))
            held = held is True and (threshold is None or score >= threshold)
    except Exception as error:
        return {"pass": False, "points": 0, "reason": f"{type(error).__name__}: {error}"}
    return {"pass": bool(held) != negated, "points": score, "reason": reason}


@functools.cache
def _script(file: Path) -> dict[str, Any]:
    sys.path.insert(0, str(file.parent))
    return runpy.run_path(str(file))


def _parsed(output: str) -> Any:
    """With a JSON Schema as the response format, promptfoo gives code the parsed answer."""
    try:
        return json.loads(output)
    except ValueError:
        return output


def _is_json(output: str) -> bool:
    try:
        json.loads(output, parse_constant=int)  # NaN is not JSON
    except ValueError:
        return False
    return True


def _json_objects(output: str) -> list[Any]:
    found, start = [], output.find("{")
    while start >= 0:
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(output, start)
            found.append(value)
        except ValueError:
            end = start + 1
        start = output.find("{", end)
    return found


def _fits(value: Any, schema: dict[str, Any]) -> bool:
    """Knows only the plainest keywords of JSON Schema, so that it needs no library."""
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
    kind = kinds.get(type(value), "null")
    types = schema.get("type", kind)
    if kind not in types and not (kind == "number" and "integer" in types and value % 1 == 0):
        return False
    for allowed in (schema.get("enum", [value]), [schema.get("const", value)]):
        if not any(value == one and isinstance(value, bool) == isinstance(one, bool) for one in allowed):
            return False
    if kind == "number":
        return bool(schema.get("minimum", value) <= value <= schema.get("maximum", value))
    if kind == "array":
        return all(_fits(item, schema.get("items", {})) for item in value)
    if kind == "object":
        known = schema.get("properties", {})
        return all(key in value for key in schema.get("required", [])) and all(
            _fits(item, known[key]) if key in known else schema.get("additionalProperties", True)
            for key, item in value.items()
        )
    return True


def _within_edits(output: str, text: str, most: float) -> bool:
    if abs(len(output) - len(text)) > most:
        return False
    row = list(range(len(text) + 1))
    for count, got in enumerate(output, 1):
        above, row = row, [count]
        for index, wanted in enumerate(text):
            row.append(min(above[index] + (got != wanted), above[index + 1] + 1, row[index] + 1))
    return row[-1] <= most


def _weighted(threshold: float, parts: list[tuple[float, float]]) -> dict[str, Any]:
    """`parts` are weights and scores."""
    score = sum(weight * part for weight, part in parts) / sum(weight for weight, _ in parts)
    return {
        "pass": score >= threshold,
        "points": score,
        "reason": f"scored {score:.2f}, and needs {threshold}",
    }
