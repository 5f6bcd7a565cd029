"""Builds a Responses request from messages, tools and parameters that are written for Chat Completions."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from evalsieve.answer import as_text
from evalsieve.providers.config import Model
from evalsieve.providers.formats.translation import forced_function, functions_in, json_schema_in
from evalsieve.providers.media import media_fields
from evalsieve.providers.reply import Json, text_of
from evalsieve.schema import merged

OUTPUT = "output"  # the key under which an assistant's message holds a response's items

_CHAT_ONLY_PARAMS = frozenset(
    {"audio", "frequency_penalty", "function_call", "functions", "logit_bias", "logprobs", "modalities"}
    | {"prediction", "presence_penalty", "seed", "stop", "web_search_options"}
)
_CHAT_ONLY_MODELS = re.compile(r"-(search|audio|embedding)\b")
_REASONING_MODELS = re.compile(r"(o\d|gpt-[5-9])(?!.*-chat)")
_TOKEN_CAPS = ("max_tokens", "max_completion_tokens")
_LOWEST_CAP = 16  # of `max_output_tokens`


def model_needs_chat(model: Model) -> bool:
    """Whether the model, or one of its parameters, does not work with Responses."""
    params, choice = model.params, model.params.get("tool_choice")
    return bool(
        _CHAT_ONLY_MODELS.search(model.model.split(":")[:2][-1])  # `ft:BASE:ORGANISATION:NAME:ID`
        or any(params.get(name) is not None for name in _CHAT_ONLY_PARAMS)
        or any(isinstance(cap := params.get(name), int) and cap < _LOWEST_CAP for name in _TOKEN_CAPS)
        or (isinstance(choice, dict) and choice.keys() & {"allowed_tools", "custom"})
        or any(isinstance(tool, dict) and "custom" in tool for tool in _list_or_empty(params.get("tools")))
    )


def messages_need_chat(messages: Sequence[Json]) -> bool:
    """Whether a message names its speaker or holds audio, for which Responses has no field."""
    return any(
        ("name" in message and message["role"] != "tool")
        or any(part.get("type") == "input_audio" for part in _list_or_empty(message.get("content")))
        for message in messages
    )


def build(model: Model, messages: Sequence[Json], tools: Sequence[Json], schema: Json | None) -> Json:
    functions, params = functions_in(tools, model.params)
    # Responses stores each reply and makes each tool strict, unless told not to. Chat Completions does neither.
    body: Json = {"model": model.model, "store": False}
    if functions:
        body["tools"] = [{"type": "function", "strict": False, **function} for function in functions]
    if schema:
        body["text"] = {"format": {"type": "json_schema", "name": "reply", "schema": schema, "strict": True}}
    for name, value in params.items():
        body = merged(body, _parameter(name, value))
    if functions and ("reasoning" in body or _REASONING_MODELS.match(model.model)):
        body.setdefault("include", ["reasoning.encrypted_content"])  # not every host sends it unasked
    return body | {"input": [item for message in messages for item in _items(message, body["store"])]}


def _parameter(name: str, value: Any) -> Json:
    """Returns the request's fields for one of `params`. Responses' own are kept as they are."""
    if value is None and name in (*_CHAT_ONLY_PARAMS, "store", "reasoning_effort", "response_format"):
        return {}
    if name in _TOKEN_CAPS:
        return {"max_output_tokens": value}
    if name == "reasoning_effort":
        return {"reasoning": {"effort": value}}
    if name == "verbosity":
        return {"text": {"verbosity": value}}
    if name == "response_format":
        schema = json_schema_in(value)
        return {"text": {"format": {"type": "json_schema", "strict": False, **schema} if schema else value}}
    if name == "tool_choice" and (function := forced_function(value)):
        return {name: {"type": "function", "name": function}}
    return {name: value}


def _items(message: Json, stored: bool) -> Iterator[Json]:
    role, content = message["role"], message.get("content")
    if OUTPUT in message:
        yield from message[OUTPUT] if stored else _self_contained(message[OUTPUT])
    elif role == "tool":
        call_id = message.get("tool_call_id", "")
        yield {"type": "function_call_output", "call_id": call_id, "output": _input(content)}
    elif role == "assistant":
        if text := text_of(content):
            yield {"role": role, "content": text} | (
                {"phase": message["phase"]} if "phase" in message else {}
            )
        for call in message.get("tool_calls") or ():
            function = call["function"]
            fields = {"name": function.get("name", ""), "arguments": as_text(function.get("arguments") or {})}
            yield {"type": "function_call", "call_id": call.get("id", ""), **fields}
    else:
        yield {"role": role, "content": _input(content)}


def _self_contained(items: list[Json]) -> list[Json]:
    """Returns a response's items, less any reasoning that is only an id, which the server did not keep."""
    kept = [i for i in items if i["type"] != "reasoning" or i.get("encrypted_content") or i.get("content")]
    if len(kept) == len(items):
        return items
    # With its id, an item is refused unless the reasoning before it is there.
    return [{key: value for key, value in item.items() if key != "id"} for item in kept]


def _input(content: str | list[Json] | None) -> str | list[Json]:
    return [_input_part(part) for part in content] if isinstance(content, list) else content or ""


def _input_part(part: Json) -> Json:
    others = {key: value for key, value in part.items() if key != part.get("type")}
    match part.get("type"):
        case "text":
            return part | {"type": "input_text"}
        case "image_url":
            image = media_fields(part)
            source = {"image_url": image.get("url"), "detail": image.get("detail", "auto")}
            return others | {"type": "input_image", **source}
        case "file":
            return others | {"type": "input_file", **media_fields(part)}
    return part


def _list_or_empty(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
