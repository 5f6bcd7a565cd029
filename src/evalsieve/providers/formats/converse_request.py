"""Builds a Converse request from messages, tools and parameters."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from evalsieve.answer import as_text
from evalsieve.providers.config import Model
from evalsieve.providers.formats.translation import (
    SYSTEM_ROLES,
    alternating,
    camel_case,
    content_parts,
    forced_function,
    functions_in,
    json_schema_in,
    unsupported_part,
    written_calls,
)
from evalsieve.providers.media import read_media
from evalsieve.providers.reply import Json
from evalsieve.schema import as_list, merged

_TOP_LEVEL = frozenset(
    {"inferenceConfig", "toolConfig", "outputConfig", "guardrailConfig", "performanceConfig", "serviceTier"}
    | {"additionalModelRequestFields", "additionalModelResponseFieldPaths", "promptVariables", "system"}
    | {"requestMetadata", "projectIdentifier"}
)
_TOOL_CHOICES: dict[str, Json] = {"auto": {"auto": {}}, "required": {"any": {}}}
_DOCUMENT_FORMATS = {"plain": "txt", "markdown": "md"}  # the others are named as in their media type


def build(model: Model, messages: Sequence[Json], tools: Sequence[Json], schema: Json | None) -> Json:
    functions, params = functions_in(tools, model.params)
    names: set[str] = set()
    body: Json = {"messages": alternating(_turns(messages, names), "content")}
    if system := [b for m in messages if m["role"] in SYSTEM_ROLES for b in _blocks(m["content"], names)]:
        body["system"] = system
    if functions:
        body["toolConfig"] = {"tools": [{"toolSpec": _specification(function)} for function in functions]}
    if schema:
        body |= _json_output({"name": "reply", "schema": schema})
    return with_params(body, params)


def with_params(body: Json, params: Json) -> Json:
    """Adds parameters that have Converse's names or Chat Completions'. Any other is the model's own."""
    for name, value in params.items():
        body = merged(body, _parameter(name, value))
    return body


def _parameter(name: str, value: Any) -> Json:
    match camel_case(name):
        case "maxTokens" | "maxCompletionTokens":
            return {"inferenceConfig": {"maxTokens": value}}
        case "temperature" | "topP" as field:
            return {"inferenceConfig": {field: value}}
        case "stop" | "stopSequences":
            return {"inferenceConfig": {"stopSequences": as_list(value)}} if value else {}
        case "toolChoice" if function := forced_function(value):
            return {"toolConfig": {"toolChoice": {"tool": {"name": function}}}}
        case "toolChoice":
            return {"toolConfig": {"toolChoice": _TOOL_CHOICES.get(str(value), value)}}
        case "responseFormat" if schema := json_schema_in(value):
            return _json_output(schema)
        case "responseFormat" if value == {"type": "text"}:
            return {}
    return {name: value} if name in _TOP_LEVEL else {"additionalModelRequestFields": {name: value}}


def _json_output(described: Json) -> Json:
    definition = {
        key: as_text(described[key]) for key in ("schema", "name", "description") if key in described
    }
    return {"outputConfig": {"textFormat": {"type": "json_schema", "structure": {"jsonSchema": definition}}}}


def _specification(function: Json) -> Json:
    """Bedrock refuses an empty description."""
    described = {key: function[key] for key in ("name", "description", "strict") if function.get(key)}
    return described | {"inputSchema": {"json": function.get("parameters") or {"type": "object"}}}


def _turns(messages: Sequence[Json], names: set[str]) -> Iterator[tuple[str, list[Json]]]:
    for message in messages:
        if message["role"] in SYSTEM_ROLES:
            continue
        blocks = _blocks(message.get("content"), names)
        if message["role"] == "tool":
            yield "user", [{"toolResult": {"toolUseId": message.get("tool_call_id", ""), "content": blocks}}]
            continue
        if any("document" in block for block in blocks) and not any("text" in block for block in blocks):
            blocks.append({"text": "See the attachment."})  # Bedrock refuses a document alone
        for call_id, call in written_calls(message):
            blocks.append({"toolUse": {"toolUseId": call_id, "name": call.name, "input": call.arguments}})
        yield message["role"], blocks


def _blocks(content: str | list[Json] | None, names: set[str]) -> list[Json]:
    """`names` collects the documents' names. Bedrock refuses blank text, even where its model wrote it."""
    blocks = []
    for part in content_parts(content):
        if "text" not in part or str(part["text"]).strip():
            blocks.append(_block(part, names))
        if "cache_control" in part:
            blocks.append({"cachePoint": {"type": "default"}})
    return blocks


def _block(part: Json, names: set[str]) -> Json:
    """A part without a `type` is Converse's own, such as the model's reasoning with its signature."""
    if "type" not in part:
        return part
    if part["type"] == "text":
        return {"text": part.get("text", "")}
    media = read_media(part)
    if media is None or (media.url and not media.url.startswith("s3://")):
        raise unsupported_part(part, "Bedrock")
    kind, _, subtype = media.media_type.partition("/")
    source = {"s3Location": {"uri": media.url}} if media.url else {"bytes": media.data}
    if kind == "image":
        return {"image": {"format": subtype, "source": source}}
    name = _document_name(media.name, names)
    return {"document": {"format": _DOCUMENT_FORMATS.get(subtype, subtype), "name": name, "source": source}}


def _document_name(file: str, taken: set[str]) -> str:
    """Returns a name that Bedrock accepts: letters, digits and brackets, and unique within the request."""
    stem = " ".join(re.findall(r"[A-Za-z0-9()\[\]-]+", file.rsplit(".", 1)[0]))[:100].strip() or "document"
    name = f"{stem} ({len(taken) + 1})" if stem in taken else stem
    taken.add(name)
    return name
