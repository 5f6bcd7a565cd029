"""Reads the conversation in a request's body, whichever API it was for."""

from collections.abc import Iterator
from typing import Any

from evalsieve.answer import ToolCall, as_text, tool_call
from evalsieve.result.transcript import Turn

_SYSTEM = ("system", "instructions", "systemInstruction", "system_instruction")
_MESSAGES = ("messages", "contents", "input", "prompt")
_ROLES = {"model": "assistant", "developer": "system", "function": "tool"}
_CALLS = ("toolUse", "functionCall", "function_call", "function")
_RESULTS = ("toolResult", "functionResponse", "function_response")
_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "id")
_UNSAID = ("reasoning", "thinking", "redacted_thinking", "reasoningContent", "cachePoint")


def turns_in(body: Any) -> list[Turn]:
    """Returns the system prompt and the messages. It is empty for a body that has none."""
    if not isinstance(body, dict):
        return []
    messages = [{"role": "system", "content": body[key]} for key in _SYSTEM if body.get(key)]
    messages += [each for key in _MESSAGES for each in _listed(body.get(key))]
    tools: dict[str, str] = {}  # the name of each call, by its id
    return [turn for message in messages for turn in _turns(message, tools)]


def settings_in(body: dict[str, Any]) -> dict[str, Any]:
    """Returns what `turns_in` does not: the model, its parameters and its tools."""
    return {key: value for key, value in body.items() if key not in (*_SYSTEM, *_MESSAGES)}


def _turns(message: Any, tools: dict[str, str]) -> Iterator[Turn]:
    """A message with tool results in it is one turn for each, and one for the rest."""
    if not isinstance(message, dict):
        message = {"content": message}
    if "role" not in message and "content" not in message and "parts" not in message:  # an item of Responses
        message = {"role": "assistant", "content": [message]}
    role = as_text(message.get("role") or "user")
    turn, texts = Turn(_ROLES.get(role, role)), []
    if turn.role == "tool":
        turn.tool = _tool_of(message, tools)
    for part in _parts(message) + _listed(message.get("tool_calls")):
        if not isinstance(part, dict):
            texts.append(as_text(part))
        elif (call := _inner(part, _CALLS, ("tool_use", "function_call"))) is not None:
            turn.tool_calls.append(_call(call))
            tools[_id_of(call) or _id_of(part)] = turn.tool_calls[-1].name
        elif (result := _inner(part, _RESULTS, ("tool_result", "function_call_output"))) is not None:
            value = next((result[key] for key in ("content", "output", "response") if key in result), "")
            text = "\n".join(map(_text, value)) if isinstance(value, list) else as_text(value)
            yield Turn("tool", text, tool=_tool_of(result, tools))
        elif not (part.get("thought") or any(kind in part or part.get("type") == kind for kind in _UNSAID)):
            texts.append(_text(part))
    turn.text = "\n".join(texts)
    if texts or turn.tool_calls:
        yield turn


def _parts(message: dict[str, Any]) -> list[Any]:
    content = message.get("content", message.get("parts"))
    return _listed(content.get("parts", content) if isinstance(content, dict) else content)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _inner(part: dict[str, Any], keys: tuple[str, ...], types: tuple[str, ...]) -> dict[str, Any] | None:
    """Some APIs nest a call or a result under a key, and others give the part a type."""
    nested = (part[key] for key in keys if isinstance(part.get(key), dict))
    return next(nested, part if part.get("type") in types else None)


def _call(call: dict[str, Any]) -> ToolCall:
    arguments = next((call[key] for key in ("arguments", "input", "args") if key in call), None)
    return tool_call(as_text(call.get("name", "")), arguments)


def _id_of(part: dict[str, Any]) -> str:
    return next((as_text(part[key]) for key in _IDS if part.get(key)), "")


def _tool_of(result: dict[str, Any], tools: dict[str, str]) -> str:
    return as_text(result.get("name") or result.get("tool_name") or tools.get(_id_of(result), ""))


def _text(part: Any) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    if found := next((key for key in ("text", "refusal", "json") if key in part), None):
        return as_text(part[found])
    kind = as_text(part.get("type") or next(iter(part), "part"))
    return "[image]" if "image" in kind or '"image/' in as_text(part) else f"[{kind}]"
