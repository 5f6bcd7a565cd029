"""The tools that a request offers a model, in any wire format."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_SCHEMA_KEYS = ("parameters", "parametersJsonSchema", "input_schema", "inputSchema")
_ABOUT_FILES = re.compile(
    r"path|(?<!pro)file|dir(?!ect[^o])|folder|glob|command|cmd|shell|bash", re.IGNORECASE
)


def offered_tools(body: str) -> dict[str, bool]:
    """Returns each tool's name, and whether it or a parameter is named as if it opens files or runs commands."""
    with suppress(ValueError, AttributeError, RecursionError):
        request = json.loads(body)
        return dict(_tools_in([request.get(key) for key in ("tools", "functions", "toolConfig")]))
    return {}


def _tools_in(value: Any) -> Iterator[tuple[str, bool]]:
    if isinstance(value, dict) and isinstance(name := value.get("name"), str):
        schemas = (value[key].get("json", value[key]) for key in _SCHEMA_KEYS if value.get(key))
        names = [name, *(parameter for schema in schemas for parameter in schema.get("properties") or ())]
        yield name, any(map(_ABOUT_FILES.search, names))
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _tools_in(inner)
