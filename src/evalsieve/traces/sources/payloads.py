"""Finds messages and documents in a span's input and output, which have each framework's own shape."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from evalsieve.answer import as_text
from evalsieve.project.cases import Message
from evalsieve.project.foreign_messages import to_messages
from evalsieve.project.foreign_messages.parts import Json, first, parsed
from evalsieve.spelling import letters
from evalsieve.traces.span import Span

_HIDDEN = ("__REDACTED__", "<elided>", "null", "None", "")  # what stands in for content that was not captured
_REQUEST_KEYS = ("messages", "contents", "input", "prompt", "prompts", "kwargs", "args")
_REPLY_KEYS = ("choices", "candidates", "generations", "output", "messages", "content")
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_SPEAKER = re.compile(r"^(system|developer|user|human|assistant|ai|tool): ", re.IGNORECASE | re.MULTILINE)
_spelled = lru_cache(maxsize=1024)(letters)


def by_letters(record: Json) -> Json:
    """Returns a record with its keys spelt one way, whether they were `traceId`, `trace_id` or `Trace ID`."""
    return {_spelled(key): value for key, value in record.items()}


def decoded(value: Any) -> Any:
    """Undoes JSON encoding, which exports apply up to twice. Content that was not captured is None."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(msgspec.DecodeError, UnicodeError):
            value = msgspec.json.decode(value)
    return None if isinstance(value, str) and value in _HIDDEN else parsed(value)


def mapping(value: Any) -> Json:
    return data if isinstance(data := decoded(value), dict) else {}


def add_payloads(span: Span, input: Any, output: Any) -> None:
    """Fills in what the span's kind takes from its input and its output, unless the span has it already."""
    if span.kind == "model":
        span.request = span.request or request_messages(input)
        span.reply = span.reply or reply_messages(output)
    elif span.kind == "retriever":
        span.input, span.documents = span.input or decoded(input), span.documents or documents(output)
    elif span.kind == "prompt":
        span.variables = span.variables or mapping(input)
        rendered = mapping(output).get("output", output)
        span.output = request_messages(mapping(rendered).get("text", rendered))
    elif span.input is None and span.output is None:
        span.input, span.output = decoded(input), decoded(output) if span.kind == "tool" else None


def request_messages(value: Any) -> list[Message]:
    """Returns the messages of a request to a model. A bare text is the user's."""
    value = decoded(value)
    if messages := to_messages(value):
        return messages
    if isinstance(value, str):
        return _split_transcript(value) or [{"role": "user", "content": value}]
    if isinstance(value, list):
        return request_messages(value[0]) if len(value) == 1 else []
    if not isinstance(value, dict):
        return []
    messages = next(filter(None, (request_messages(value.get(key)) for key in _REQUEST_KEYS)), [])
    system = first(value, *_SYSTEM_KEYS) or first(mapping(value.get("config")), *_SYSTEM_KEYS)
    return with_system(system, messages)


def with_system(system: Any, messages: list[Message]) -> list[Message]:
    return [{"role": "system", "content": as_text(system)}, *messages] if system and messages else messages


def reply_messages(value: Any) -> list[Message]:
    """Returns the messages of a model's reply. Only their tool calls are of use, so a bare text gives none."""
    value = decoded(value)
    if not isinstance(value, dict):
        return to_messages(value) or []
    return to_messages(value) or next(filter(None, (reply_messages(value.get(k)) for k in _REPLY_KEYS)), [])


def documents(value: Any) -> list[str]:
    """Returns the text of each document that a retriever found."""
    value = decoded(value) if not isinstance(value, str) or value.startswith(("[", "{", '"')) else value
    if isinstance(value, list):
        return [text for item in value for text in documents(item)]
    if isinstance(value, dict):
        keys = ("documents", "document", "kwargs", "page_content", "pageContent", "content", "text", "output")
        return documents(first(value, *keys, "document.content", "nodes", "node", "results", "context"))
    return [value] if isinstance(value, str) and value not in _HIDDEN else []


def _split_transcript(text: str) -> list[Message] | None:
    """Reads a request that was logged as one text, with lines such as `user: Hello`."""
    before, *pieces = _SPEAKER.split(text)
    if before or not pieces:
        return None
    turns = zip(pieces[::2], pieces[1::2], strict=True)
    return to_messages([{"role": role, "content": content.strip()} for role, content in turns])
