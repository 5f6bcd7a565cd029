"""Reads one part of a message's content: text, an attachment, a tool call or a tool's result."""

from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from evalsieve.answer import as_text
from evalsieve.spelling import letters

Json = dict[str, Any]

_TEXT = {"text", "inputtext", "outputtext", "refusal", ""}
_CALL = {"toolcall", "tooluse", "functioncall", "function", "customtoolcall"}
_RESULT = {"toolresult", "toolcallresponse", "functioncalloutput", "functionresponse", "customtoolcalloutput"}
# Gemini and Bedrock give a part no type. Its one key says what it is.
_KEYED = _CALL | _RESULT | {"inlinedata", "filedata", "reasoningcontent", "cachepoint"}
_NOT_SHOWN = ("reasoning", "thinking", "cachepoint", "stepstart")


class Call(NamedTuple):
    id: str
    name: str
    arguments: str


class Result(NamedTuple):
    call_id: str
    name: str
    content: str


Part = str | Json | Call | Result  # a mapping is an attachment, or a part of an unknown type


def first(data: Json, *keys: str) -> Any:
    """Returns the value of the first of these keys that has one."""
    for key in keys:
        if (value := data.get(key)) is not None:
            return value
    return None


def parsed(value: Any) -> Any:
    """Returns the list or mapping that a text spells in JSON, or else the value itself."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
            return msgspec.json.decode(value)
    return value


def read_parts(content: Any) -> list[Part]:
    """Returns the parts of a message's content. Content that is data, and not parts, is one text in JSON."""
    if content is None or isinstance(content, str):
        return [content] if content else []
    items = content if isinstance(content, list) else [content]
    if not all(isinstance(item, str) or _is_part(item) for item in items):
        return [as_text(content)]
    return [part for item in items if (part := item if isinstance(item, str) else _read_part(item))]


def is_tool_part(item: Json) -> bool:
    """Whether it is a call or a result. The Responses API and the AI SDK list those beside messages."""
    return (_kind(item) in _CALL | _RESULT and "parameters" not in item) or "toolCallId" in item


def read_call(call: Json) -> Call:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = first(function, "arguments", "args", "input")
    name = first(function, "name", "toolName") or ""
    return Call(_call_id(call), str(name), as_text({} if arguments is None else arguments))


def result_text(value: Any) -> str:
    """Returns a tool's result as the text that a model gets."""
    if isinstance(value, dict) and value.keys() == {"type", "value"}:  # the AI SDK
        value = value["value"]
    if isinstance(value, list) and value and all(_is_result_block(block) for block in value):
        return "\n".join(as_text(first(block, "text", "json")) for block in value)
    return "" if value is None else as_text(value)


def _is_result_block(block: Any) -> bool:
    return isinstance(block, dict) and (
        block.keys() in ({"text"}, {"json"}) or (_kind(block) in _TEXT - {""} and "text" in block)
    )


def _kind(part: Json) -> str:
    return letters(str(part.get("type") or ""))


def _keyed(part: Json) -> tuple[str, Json] | None:
    found = ((letters(str(key)), value) for key, value in part.items() if isinstance(value, dict))
    return next(((kind, value) for kind, value in found if kind in _KEYED), None)


def _is_part(item: Any) -> bool:
    return isinstance(item, dict) and bool(
        isinstance(item.get("type"), str)
        or item.keys() & {"text", "toolCallId", "thoughtSignature", "thought_signature"}
        or _keyed(item)
    )


def _call_id(part: Json) -> str:
    return str(first(part, "call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id") or "")


def _read_part(part: Json) -> Part | None:
    kind = _kind(part)
    if not kind and "toolCallId" in part:
        kind = "toolresult" if part.keys() & {"output", "result"} else "toolcall"
    elif not kind and (keyed := _keyed(part)):
        kind, inner = keyed
        part = part if kind == "function" else inner
    if part.get("thought") is True or any(word in kind for word in _NOT_SHOWN):
        return None
    if kind in _TEXT:
        text = first(part, "text", "content", "refusal")
        return None if text is None else as_text(text)
    if kind in _CALL:
        return read_call(part)
    if kind in _RESULT:
        value = first(part, "response", "result", "output", "content")
        return Result(_call_id(part), str(first(part, "name", "toolName") or ""), result_text(value))
    return _attachment(kind, part)


def _attachment(kind: str, part: Json) -> Json:
    """Returns an image or a PDF as Chat Completions spells it. Any other part stays as it is."""
    source = part["source"] if isinstance(part.get("source"), dict) else part
    media_type = str(first(source, "media_type", "mime_type", "mimeType", "mediaType") or "")
    data = first(source, "image_url", "url", "uri", "fileUri", "file_uri", "file_data", "image", "data")
    data = data or first(source, "base64", "content")
    if isinstance(data, str):
        url = data if ":" in data[:10] else f"data:{media_type};base64,{data}"
        if "image" in kind or media_type.startswith("image/") or part.get("modality") == "image":
            return {"type": "image_url", "image_url": {"url": url}}
        if url.startswith("data:application/pdf"):
            return {"type": "file", "file": {"filename": part.get("filename", "file.pdf"), "file_data": url}}
    return {"type": kind} | part
