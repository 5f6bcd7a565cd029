"""Anthropic's Messages wire format."""

from collections.abc import Sequence

from evalsieve.answer import Answer, Finish, Usage
from evalsieve.providers.reply import Json, Reply, split_thinking, text_of, tool_call

PATH = "/messages"
VERSION = "2023-06-01"  # the later version refuses `temperature` for every model
_MAX_TOKENS = 4096  # the API requires one
_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "refusal",
}


def build_body(messages: Sequence[Json], tools: Sequence[Json], schema: Json | None) -> Json:
    instructions = [m["content"] for m in messages if m["role"] in ("system", "developer")]
    body: Json = {
        "max_tokens": _MAX_TOKENS,
        "messages": [_translate(m) for m in messages if m["role"] not in ("system", "developer")],
    }
    if instructions:
        plain = all(isinstance(content, str) for content in instructions)
        body["system"] = "\n\n".join(instructions) if plain else [b for c in instructions for b in _blocks(c)]
    if tools:
        body["tools"] = [{"input_schema" if k == "parameters" else k: v for k, v in t.items()} for t in tools]
    if schema:
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return body


def tool_messages(results: Sequence[tuple[str, str]]) -> list[Json]:
    blocks = [{"type": "tool_result", "tool_use_id": call_id, "content": text} for call_id, text in results]
    return [{"role": "user", "content": blocks}]


def holds_tool_results(message: Json) -> bool:
    return any(block.get("type") == "tool_result" for block in _blocks(message.get("content")))


def _translate(message: Json) -> Json:
    """Cases spell earlier tool calls the Chat Completions way, whichever model answers them."""
    if message["role"] == "tool":
        return tool_messages([(message.get("tool_call_id", ""), message["content"])])[0]
    if not message.get("tool_calls"):
        return message
    blocks = _blocks(message.get("content"))
    for written in message["tool_calls"]:
        function = written.get("function", {})
        call = tool_call(function.get("name", ""), function.get("arguments"))
        blocks.append(
            {"type": "tool_use", "id": written.get("id"), "name": call.name, "input": call.arguments}
        )
    return {"role": "assistant", "content": blocks}


def _blocks(content: str | list[Json] | None) -> list[Json]:
    if isinstance(content, list):
        return list(content)
    return [{"type": "text", "text": content}] if content else []


def read_reply(body: Json) -> Reply:
    blocks = body["content"] or []  # Ollama sends null for a tool call that it could not parse
    ending = body.get("stop_reason")
    if ending == "schema_enforcement_failed":
        raise ValueError("the reply did not follow its schema")
    uses = [block for block in blocks if block["type"] == "tool_use"]
    text, thinking = split_thinking(text_of(blocks))
    answer = Answer(
        text,
        finish=_FINISHES.get(ending or "", "tool_calls" if uses else "stop"),
        reasoning="".join(block["thinking"] for block in blocks if block["type"] == "thinking") or thinking,
        tool_calls=[tool_call(str(use["name"]), use.get("input")) for use in uses],
        usage=read_usage(body.get("usage")),
        steps=1,
        model=str(body.get("model") or ""),
    )
    return Reply(answer, {"role": "assistant", "content": blocks}, [use["id"] for use in uses])


def read_usage(usage: Json | None) -> Usage | None:
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    fresh, output, cached, written = (int((usage or {}).get(name) or 0) for name in names)
    counted = Usage(fresh + cached + written, output, cached, written)  # `input_tokens` leaves the cache out
    return counted if counted.total else None
