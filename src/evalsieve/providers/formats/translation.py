"""Helpers for translating between Chat Completions' messages, parameters and usage and another format's."""

import re
from collections.abc import Iterable, Iterator, Sequence

from evalsieve.answer import ToolCall, Usage, tool_call
from evalsieve.errors import InputError
from evalsieve.providers.reply import Json

SYSTEM_ROLES = ("system", "developer")


def content_parts(content: str | list[Json] | None) -> list[Json]:
    """Returns a message's content as a new list of parts."""
    if isinstance(content, list):
        return list(content)
    return [{"type": "text", "text": content}] if content else []


def written_calls(message: Json) -> Iterator[tuple[str, ToolCall]]:
    """Yields the id and the call for each of a message's `tool_calls`."""
    for written in message.get("tool_calls") or ():
        function = written.get("function", {})
        yield written.get("id") or "", tool_call(function.get("name", ""), function.get("arguments"))


def functions_in(tools: Sequence[Json], params: Json) -> tuple[Sequence[Json], Json]:
    """Returns the function tools and the other parameters. Function tools in `params` replace the suite's."""
    written = params.get("tools")
    if isinstance(written, list) and all(isinstance(t, dict) and "function" in t for t in written):
        return [tool["function"] for tool in written], {k: v for k, v in params.items() if k != "tools"}
    return tools, params


def forced_function(tool_choice: object) -> str | None:
    """Returns the name in a `tool_choice` such as `{type: function, function: {name: refund}}`."""
    function = tool_choice.get("function") if isinstance(tool_choice, dict) else None
    return function.get("name") if isinstance(function, dict) else None


def json_schema_in(response_format: object) -> Json | None:
    """Returns the `json_schema` object of a `response_format`, which has a `name` and a `schema`."""
    found = response_format.get("json_schema") if isinstance(response_format, dict) else None
    return found if isinstance(found, dict) else None


def alternating(turns: Iterable[tuple[str, list[Json]]], key: str) -> list[Json]:
    """Returns (role, parts) pairs as messages with the parts under `key`. Consecutive turns of one role are joined."""
    messages: list[Json] = []
    for role, parts in turns:
        if messages and messages[-1]["role"] == role:
            messages[-1][key] = messages[-1][key] + parts
        elif parts:
            messages.append({"role": role, key: parts})
    return messages


def camel_case(name: str) -> str:
    return re.sub(r"_(\w)", lambda match: match[1].upper(), name)


def unsupported_part(part: Json, api: str) -> InputError:
    return InputError(
        f"A message has a `{part['type']}` part that evalsieve cannot send to {api}. "
        "Use `text`, or `image_url` or `file` with a `data:` URL."
    )


def usage_with_cache_apart(usage: Json | None, names: Sequence[str]) -> Usage | None:
    """Reads counts whose input leaves the cache out. `names` are of input, output, cache reads and cache writes."""
    uncached, output, cached, written = (int((usage or {}).get(name) or 0) for name in names)
    counted = Usage(uncached + cached + written, output, cached, written)
    return counted if counted.total else None
