"""Puts a stream of server-sent events together into the body that the same call has unstreamed."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from evalsieve.providers.reply import Json

Assembled = tuple[Json, bool]  # the body, and whether the stream reached its end


def read_events(text: str) -> Iterator[Json]:
    for block in re.split(r"\r?\n\r?\n", text):
        data = "\n".join(line[5:] for line in block.split("\n") if line.startswith("data:"))
        try:
            event = msgspec.json.decode(data)
        except msgspec.DecodeError:  # a comment, or an event that was cut short
            event = {"type": "done"} if data.strip() == "[DONE]" else None
        if isinstance(event, dict):
            yield event


def assemble_chat(events: list[Json]) -> Assembled:
    body: Json = {}
    said: dict[str, list[str]] = {"content": [], "refusal": []}
    calls: list[Json] = []
    slots: dict[Any, Json] = {}
    choice: Json = {}
    for event in events:
        body |= {key: event[key] for key in ("model", "usage", "error") if event.get(key)}
        for part in event.get("choices") or []:
            if part.get("index"):
                continue
            choice |= {key: part[key] for key in ("finish_reason", "error") if part.get(key)}
            delta = part.get("delta") or {}
            for key, pieces in said.items():
                if isinstance(delta.get(key), str):
                    pieces.append(delta[key])
            for piece in delta.get("tool_calls") or []:
                _add_call_piece(as_function_call(piece), slots, calls)
            if older := delta.get("function_call"):  # the form that the `functions` parameter gets
                _add_call_piece({"function": older}, slots, calls)
    for call in calls:
        call["function"]["arguments"] = "".join(call["function"]["arguments"])
    choice["message"] = {key: "".join(pieces) for key, pieces in said.items()} | {"tool_calls": calls}
    ended = "finish_reason" in choice or any(event.get("type") == "done" for event in events)
    return body | {"choices": [choice]}, ended


def as_function_call(call: Json) -> Json:
    """A custom tool takes free text, which stands for its arguments."""
    if custom := call.get("custom"):
        return call | {"function": {"name": custom.get("name"), "arguments": custom.get("input")}}
    return call


def _add_call_piece(piece: Json, slots: dict[Any, Json], calls: list[Json]) -> None:
    """Some servers give every call the same index, or none; a new id and name then start a new call."""
    function, call = piece.get("function") or {}, slots.get(piece.get("index"))
    if call is None or (function.get("name") and piece.get("id") and piece["id"] != call["id"]):
        call = slots[piece.get("index")] = {"id": piece.get("id"), "function": {"name": "", "arguments": []}}
        calls.append(call)
    call["function"]["name"] = function.get("name") or call["function"]["name"]
    call["function"]["arguments"].append(function.get("arguments") or "")


def assemble_messages(events: list[Json]) -> Assembled:
    body: Json = {"usage": {}}
    blocks: dict[int, Json] = {}
    pieces: dict[tuple[int, str], list[str]] = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                body = event["message"] | {"usage": event["message"].get("usage") or {}}
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                for source, key in (("text", "text"), ("thinking", "thinking"), ("partial_json", "input")):
                    if piece := event["delta"].get(source):
                        pieces.setdefault((event["index"], key), []).append(piece)
            case "message_delta":  # its counts are totals so far
                body["stop_reason"] = event["delta"].get("stop_reason")
                body["usage"] |= {name: count for name, count in (event.get("usage") or {}).items() if count}
            case "error":
                body["error"] = event.get("error") or event
    for (index, key), parts in pieces.items():
        blocks[index][key] = "".join(parts)
    return body | {"content": list(blocks.values())}, bool(body.get("stop_reason"))


def assemble_responses(events: list[Json]) -> Assembled:
    body: Json = {}
    items = []
    ended = False
    for event in events:
        kind = event.get("type")
        body |= event.get("response") or {}
        ended |= kind in ("response.completed", "response.incomplete", "response.failed")
        if kind == "response.output_item.done":
            items.append(event["item"])
        elif kind == "error":
            body["error"] = event.get("error") or event
    return body | {"output": body.get("output") or items}, ended
