"""Reads whole messages, and pairs each tool result with its call."""

from typing import Any

from evalsieve.project.cases import Message
from evalsieve.project.foreign_messages.parts import (
    Call,
    Json,
    Part,
    Result,
    first,
    is_tool_part,
    parsed,
    read_call,
    read_parts,
    result_text,
)

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "gpt", "bot", "chatbot"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    "system": "system",
    "developer": "developer",
}
_CONTENT_KEYS = ("parts", "content", "contents", "blocks", "text", "value")


def to_messages(value: Any) -> list[Message] | None:
    """Converts a message or a list of them, also as JSON text. Returns None if the value is anything else.

    The content of each message is text, unless it has attachments. Every tool call gets an id.
    """
    value = parsed(value)
    items = value if isinstance(value, list) else [value]
    if len(items) == 1 and isinstance(items[0], list) and not _is_pair(items[0]):  # LangChain's batch of one
        items = items[0]
    conversation = _Conversation()
    return conversation.messages if items and all(map(conversation.add, items)) else None


def _is_pair(item: Any) -> bool:
    """Whether it is LangChain's `(role, content)`."""
    return isinstance(item, list) and len(item) == 2 and isinstance(item[0], str) and item[0] in _ROLES


def _unwrapped(item: Json) -> Json:
    """Returns the message itself, without what LangChain or a model's reply wraps it in."""
    if isinstance(item.get("message"), dict):
        return _unwrapped({"role": "assistant"} | item["message"] if "index" in item else item["message"])
    if isinstance(item.get("kwargs"), dict) and isinstance(item.get("id"), list) and item["id"]:
        return {**item["kwargs"], "type": item["id"][-1]}
    if isinstance(item.get("data"), dict) and "content" in item["data"]:
        return {"type": item.get("type"), **item["data"]}
    return item


def _written_calls(item: Json) -> list[Call]:
    """Returns the calls that stand beside a message's content."""
    for holder in (item, item.get("additional_kwargs")):
        if isinstance(holder, dict):
            calls = parsed(holder.get("tool_calls") or holder.get("toolCalls") or holder.get("function_call"))
            if calls:
                listed = calls if isinstance(calls, list) else [calls]
                return [read_call(call) for call in listed if isinstance(call, dict)]
    return []


class _Conversation:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._unanswered: list[Call] = []
        self._calls_made = 0

    def add(self, item: Any) -> bool:
        """Adds an item. Returns False if it is no message."""
        if _is_pair(item):
            item = {"role": item[0], "content": item[1]}
        if not isinstance(item, dict):
            return False
        item = _unwrapped(item)
        written = str(item.get("role") or item.get("from") or item.get("type") or "")
        role = _ROLES.get(written.lower().removesuffix("chunk").removesuffix("message"))
        content = next((item[key] for key in _CONTENT_KEYS if item.get(key)), item.get("content"))
        if not item.get("role") and content is None and is_tool_part(item):
            self._add_parts("assistant", read_parts(item), joins=True)
        elif role == "tool" or any(call.name == written for call in self._unanswered):
            self._add_tool_message(item, content, str(item.get("name") or written))
        elif role and (item.keys() & {*_CONTENT_KEYS} or item.keys() == {"role"} or _written_calls(item)):
            parts = read_parts(content)
            has_calls = any(isinstance(part, Call) for part in parts)  # LangChain lists Anthropic's twice
            self._add_parts(role, parts if has_calls else [*parts, *_written_calls(item)])
        elif not written and isinstance(item.get("parts"), list):  # Gemini's role is optional
            self._add_parts("user", read_parts(content))
        else:  # the Responses API's reasoning, and the tools that it runs itself
            return written == "reasoning" or written.endswith("_call")
        return True

    def _add_tool_message(self, item: Json, content: Any, name: str) -> None:
        call_id = str(first(item, "tool_call_id", "toolCallId") or "")
        data = content if call_id else parsed(content)
        parts = read_parts(data)
        if isinstance(data, dict) and data.get("type") == "function" and not call_id:
            return  # Langfuse lists the tools' definitions as messages
        if parts and all(isinstance(part, Call | Result) for part in parts):
            self._add_parts("assistant", parts)
        else:
            is_text = "parts" in item and all(isinstance(part, str) for part in parts)
            text = "\n".join(map(str, parts)) if is_text else result_text(content)
            self._add_result(Result(call_id, name, text))

    def _add_parts(self, role: str, parts: list[Part], joins: bool = False) -> None:
        """With `joins`, calls belong to an assistant's message that comes just before them."""
        results = [part for part in parts if isinstance(part, Result)]
        calls = [self._with_id(part) for part in parts if isinstance(part, Call)]
        shown = [part for part in parts if isinstance(part, str | dict)]
        if not calls:
            for result in results:
                self._add_result(result)
        if shown or (calls and not (joins and self.messages and self.messages[-1]["role"] == role)):
            self.messages.append({"role": role, "content": _content(shown)})
        elif not parts and role != "assistant":
            self.messages.append({"role": role, "content": ""})
        if calls:
            self.messages[-1].setdefault("tool_calls", []).extend(
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                }
                for call in calls
            )
            self._unanswered += calls
            for result in results:
                self._add_result(result)

    def _with_id(self, call: Call) -> Call:
        self._calls_made += 1
        return call if call.id else call._replace(id=f"call_{self._calls_made}")

    def _add_result(self, result: Result) -> None:
        """A result answers the call with its id, or else the first open one of its name, or else the first."""
        call = next((call for call in self._unanswered if call.id == result.call_id), None)
        call = call or next((call for call in self._unanswered if call.name == result.name), None)
        if not call and not result.call_id and self._unanswered:
            call = self._unanswered[0]
        if call:
            self._unanswered.remove(call)
        call_id = call.id if call else result.call_id
        self.messages.append({"role": "tool", "tool_call_id": call_id, "content": result.content})


def _content(parts: list[str | Json]) -> str | list[Json] | None:
    if all(isinstance(part, str) for part in parts):
        return "\n".join(map(str, parts)) or None
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
