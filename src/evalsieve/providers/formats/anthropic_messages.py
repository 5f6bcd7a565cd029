"""Anthropic's Messages format."""

from collections.abc import Iterable, Sequence

from evalsieve.answer import Answer, Usage, tool_call
from evalsieve.providers.config import Model
from evalsieve.providers.formats.base import JoinedStream, WireFormat
from evalsieve.providers.formats.finishes import read_finish
from evalsieve.providers.formats.translation import (
    SYSTEM_ROLES,
    content_parts,
    usage_with_cache_apart,
    written_calls,
)
from evalsieve.providers.media import read_media
from evalsieve.providers.reasoning import without_reasoning
from evalsieve.providers.reply import Json, Reply, text_of

_DEFAULT_MAX_TOKENS = 4096  # the API requires one
# A streamed delta's field, and the field of the content block that it extends.
_DELTA_FIELDS = {"text": "text", "thinking": "thinking", "partial_json": "input"}


class AnthropicMessages(WireFormat):
    path = "/messages"
    other_paths = ("/invoke", "/invoke-with-response-stream", ":rawPredict", ":streamRawPredict")  # on clouds
    vendor = "anthropic"

    def build_request(
        self, model: Model, messages: Sequence[Json], tools: Sequence[Json], schema: Json | None
    ) -> Json:
        body: Json = {
            "model": model.model,
            "max_tokens": _DEFAULT_MAX_TOKENS,
            "messages": [self._translate(m) for m in messages if m["role"] not in SYSTEM_ROLES],
        }
        if system := [m["content"] for m in messages if m["role"] in SYSTEM_ROLES]:
            all_text = all(isinstance(content, str) for content in system)
            parts = [part for content in system for part in content_parts(content)]
            body["system"] = "\n\n".join(system) if all_text else parts
        if tools:
            body["tools"] = [
                {"input_schema" if key == "parameters" else key: value for key, value in tool.items()}
                for tool in tools
            ]
        body |= model.params
        # The user's `output_config` may hold other settings, such as `effort`, so the schema joins it.
        if schema and isinstance(configured := body.get("output_config", {}), dict):
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}} | configured
        return body

    def tool_result_messages(self, results: Sequence[tuple[str, str]]) -> list[Json]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call_id, "content": text} for call_id, text in results
        ]
        return [{"role": "user", "content": blocks}]

    def is_tool_result(self, message: Json) -> bool:
        blocks = content_parts(message.get("content"))
        return super().is_tool_result(message) or any(block.get("type") == "tool_result" for block in blocks)

    def read_reply(self, body: Json) -> Reply:
        blocks = body["content"] or []  # Ollama sends null for a tool call that it could not parse
        uses = [block for block in blocks if block["type"] == "tool_use"]
        answer = Answer(
            text_of(blocks),
            finish=read_finish(body.get("stop_reason"), bool(uses)),
            reasoning="".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
            tool_calls=[tool_call(str(use["name"]), use.get("input")) for use in uses],
            usage=self.read_usage(body.get("usage")),
            steps=1,
            model=str(body.get("model") or ""),
        )
        message = {"role": "assistant", "content": blocks}
        return Reply(without_reasoning(answer), message, [use["id"] for use in uses])

    def read_recorded_reply(self, body: Json) -> Reply:
        """Also counts the tools that Anthropic runs itself, such as web search and MCP's, as tool calls.

        `read_reply` must not, or our tool loop would try to answer them.
        """
        blocks = [
            block | {"type": "tool_use"} if block["type"].endswith("_tool_use") else block
            for block in body["content"] or []
        ]
        return super().read_recorded_reply(body | {"content": blocks})

    def read_usage(self, usage: Json | None) -> Usage | None:
        names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return usage_with_cache_apart(usage, names)

    def join_stream(self, events: Iterable[Json]) -> JoinedStream:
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
                    for source, field in _DELTA_FIELDS.items():
                        if piece := event["delta"].get(source):
                            pieces.setdefault((event["index"], field), []).append(piece)
                case "message_delta":  # its counts are totals so far
                    body["stop_reason"] = event["delta"].get("stop_reason")
                    body["usage"] |= {name: n for name, n in (event.get("usage") or {}).items() if n}
                case "error":
                    body["error"] = event.get("error") or event
        for (index, field), parts in pieces.items():
            blocks[index][field] = "".join(parts)
        return JoinedStream(body | {"content": list(blocks.values())}, bool(body.get("stop_reason")))

    def _translate(self, message: Json) -> Json:
        """Converts Chat Completions' media, tool calls and results, as cases write them, to content blocks."""
        if isinstance(message.get("content"), list):
            message = message | {"content": [_with_media_block(part) for part in message["content"]]}
        if message["role"] == "tool":
            return self.tool_result_messages([(message.get("tool_call_id", ""), message["content"])])[0]
        if not message.get("tool_calls"):
            return message
        blocks = content_parts(message.get("content"))
        for call_id, call in written_calls(message):
            blocks.append({"type": "tool_use", "id": call_id, "name": call.name, "input": call.arguments})
        return {"role": "assistant", "content": blocks}


def _with_media_block(part: Json) -> Json:
    """Returns the block for an image or a document, and any other part as it is."""
    if (media := read_media(part)) is None:
        return part
    inline = {"type": "base64", "media_type": media.media_type, "data": media.data}
    source = {"type": "url", "url": media.url} if media.url else inline
    block = {key: value for key, value in part.items() if key != part["type"]} | {"source": source}
    if part["type"] == "image_url" or media.media_type.startswith("image/"):
        return block | {"type": "image"}
    return block | {"type": "document"} | ({"title": media.name} if media.name else {})
