"""Builds a generateContent request from messages, tools and parameters."""

from collections.abc import Iterator, Sequence
from typing import Any

from evalsieve.answer import json_or
from evalsieve.errors import InputError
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
from evalsieve.providers.reply import Json, text_of
from evalsieve.schema import as_list, merged

# Any other parameter belongs in `generationConfig`.
_TOP_LEVEL = frozenset(
    {"generationConfig", "safetySettings", "tools", "toolConfig", "cachedContent", "systemInstruction"}
    | {"labels", "serviceTier", "modelArmorConfig", "outputConfig"}
)
_CALLING_MODES = {"auto": "AUTO", "required": "ANY", "none": "NONE"}
_UNSIGNED = "skip_thought_signature_validator"  # Google's signature for a call that the model did not make


def build(model: Model, messages: Sequence[Json], tools: Sequence[Json], schema: Json | None) -> Json:
    functions, params = functions_in(tools, model.params)
    body: Json = {"contents": alternating(_turns(messages), "parts")}
    if system := [part for m in messages if m["role"] in SYSTEM_ROLES for part in _parts(m["content"])]:
        body["systemInstruction"] = {"role": "user", "parts": system}
    if functions:
        body["tools"] = [{"functionDeclarations": [_declaration(function) for function in functions]}]
    if schema:
        body["generationConfig"] = _json_output(schema)
    return with_params(body, params)


def with_params(body: Json, params: Json) -> Json:
    """Adds parameters that have Gemini's names, in either case, or Chat Completions' names."""
    for name, value in params.items():
        body = merged(body, _parameter(camel_case(name), value))
    return body


def _parameter(name: str, value: Any) -> Json:
    if name == "toolChoice":
        function = forced_function(value)
        mode = "ANY" if function else _CALLING_MODES.get(str(value), value)
        allowed = {"allowedFunctionNames": [function]} if function else {}
        return {"toolConfig": {"functionCallingConfig": {"mode": mode, **allowed}}}
    return {name: value} if name in _TOP_LEVEL else {"generationConfig": _generation_fields(name, value)}


def _generation_fields(name: str, value: Any) -> Json:
    match name:
        case "maxTokens" | "maxCompletionTokens":
            return {"maxOutputTokens": value}
        case "stop":
            return {"stopSequences": as_list(value)} if value else {}
        case "reasoningEffort":
            return {"thinkingConfig": {"thinkingLevel": str(value).upper()}}
        case "responseFormat" if isinstance(value, dict) and "type" in value:
            return (
                {} if value["type"] == "text" else _json_output((json_schema_in(value) or {}).get("schema"))
            )
    return {name: value}


def _json_output(schema: Json | None) -> Json:
    return {"responseMimeType": "application/json"} | ({"responseJsonSchema": schema} if schema else {})


def _declaration(function: Json) -> Json:
    """Gemini's `parameters` takes only a subset of JSON Schema, and it has no `strict`."""
    renamed = {"parameters": "parametersJsonSchema"}
    return {renamed.get(key, key): value for key, value in function.items() if key != "strict"}


def _turns(messages: Sequence[Json]) -> Iterator[tuple[str, list[Json]]]:
    waiting: list[tuple[str, Json]] = []  # the calls with no result yet, each after its id
    for message in messages:
        if message["role"] == "user":
            yield "user", _parts(message["content"])
        elif message["role"] == "tool":
            yield "user", [_result(message, waiting)]
        elif message["role"] == "assistant":
            parts = _parts(message.get("content"))
            waiting = [(call.get("id") or "", call) for part in parts if (call := part.get("functionCall"))]
            for call_id, call in written_calls(message):
                signature = {} if waiting else {"thoughtSignature": _UNSIGNED}  # only a step's first has one
                waiting.append((call_id, {"name": call.name, "args": call.arguments}))
                parts.append({"functionCall": waiting[-1][1], **signature})
            yield "model", parts


def _result(message: Json, waiting: list[tuple[str, Json]]) -> Json:
    """Returns a tool's result, which Gemini needs the tool's name for, and takes its call from `waiting`."""
    if not waiting:
        raise InputError("A `tool` message must follow an `assistant` message with its call in `tool_calls`.")
    ids = [call_id for call_id, _ in waiting]
    _, call = waiting.pop(ids.index(message["tool_call_id"]) if message.get("tool_call_id") in ids else 0)
    text = text_of(message["content"])
    parsed = json_or(text, None)
    response = parsed if isinstance(parsed, dict) else {"output": text}
    return {
        "functionResponse": {key: call[key] for key in ("id", "name") if key in call} | {"response": response}
    }


def _parts(content: str | list[Json] | None) -> list[Json]:
    return [_part(part) for part in content_parts(content)]


def _part(part: Json) -> Json:
    """A part without a `type` is Gemini's own, such as the model's with its thought signature."""
    if "type" not in part:
        return part
    if part["type"] == "text":
        return {"text": part.get("text", "")}
    if (media := read_media(part)) is None:
        raise unsupported_part(part, "Gemini")
    if media.url:
        return {
            "fileData": {"fileUri": media.url} | ({"mimeType": media.media_type} if media.media_type else {})
        }
    return {"inlineData": {"mimeType": media.media_type, "data": media.data}}
