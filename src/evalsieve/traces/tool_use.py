"""Finds the tools that an agent called, and what they returned."""

from typing import Any, NamedTuple

from evalsieve.answer import ToolCall
from evalsieve.project.cases import Message
from evalsieve.project.foreign_messages import to_messages
from evalsieve.project.foreign_messages.parts import parsed, result_text
from evalsieve.providers.formats.translation import written_calls
from evalsieve.traces.span import Span


class ToolUse(NamedTuple):
    name: str
    arguments: Any
    result: str


def tool_uses(spans: list[Span]) -> list[ToolUse]:
    """A result counts as a model was sent it. A tool's own span stands in where no model call shows that."""
    calls: dict[str, ToolCall] = {}
    answered = {}  # by the call's id too, since two instrumentors may record one call
    for span in spans:
        last = max((at for at, m in enumerate(span.request) if m["role"] == "user"), default=-1)
        for message in (*span.request[last + 1 :], *span.reply):
            calls.update(written_calls(message))
            if message["role"] == "tool" and (call := calls.get(message["tool_call_id"])) and call.name:
                use = ToolUse(call.name, call.arguments, _sent_result(message["content"]))
                answered[message["tool_call_id"], repr(call)] = use
    uses = list(answered.values())
    seen = {use.name for use in uses}
    for span in spans:
        name = span.name.rpartition(" ")[2]  # as in `execute_tool search`
        if span.kind == "tool" and span.output is not None and name and name not in seen:
            uses.append(ToolUse(name, _arguments(span.input), _result(span.output)))
    return list({repr(use): use for use in uses}.values())


def paired(messages: list[Message]) -> list[Message]:
    """Leaves out calls that have no result and results that have no call, which providers refuse."""
    called = {call_id for message in messages for call_id, _ in written_calls(message)}
    both = called & {message.get("tool_call_id") for message in messages}
    kept = []
    for message in messages:
        if calls := [call for call in message.get("tool_calls", ()) if call["id"] in both]:
            kept.append(message | {"tool_calls": calls})
        elif message["tool_call_id"] in both if message["role"] == "tool" else message["content"]:
            kept.append({key: value for key, value in message.items() if key != "tool_calls"})
    return kept


def _arguments(value: Any) -> Any:
    is_wrapped = (
        isinstance(value, dict) and value.keys() == {"input"} and isinstance(parsed(value["input"]), dict)
    )
    return parsed(value["input"]) if is_wrapped else value or {}


def _sent_result(text: str) -> str:
    """Microsoft's Agent Framework logs its own object in the place of what the model got."""
    data = parsed(text) if "function_result" in text else None
    return result_text(data.get("result")) if isinstance(data, dict) and "call_id" in data else text


def _result(value: Any) -> str:
    if (messages := to_messages(value)) and messages[0]["role"] == "tool":  # LangChain's
        return str(messages[0]["content"])
    is_mcp = isinstance(value, dict) and isinstance(value.get("content"), list) and len(value) <= 3
    return result_text(value["content"] if is_mcp else value)
