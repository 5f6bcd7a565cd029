"""Amazon Bedrock's Converse format."""

from collections.abc import Iterable, Sequence

from evalsieve.answer import Answer, Usage, tool_call
from evalsieve.providers.config import Model
from evalsieve.providers.formats import converse_request
from evalsieve.providers.formats.base import JoinedStream, WireFormat
from evalsieve.providers.formats.finishes import read_finish
from evalsieve.providers.formats.translation import usage_with_cache_apart
from evalsieve.providers.reasoning import without_reasoning
from evalsieve.providers.reply import Json, Reply


class Converse(WireFormat):
    path = "/converse"
    other_paths = ("/converse-stream",)
    vendor = "bedrock"

    def build_request(
        self, model: Model, messages: Sequence[Json], tools: Sequence[Json], schema: Json | None
    ) -> Json:
        return converse_request.build(model, messages, tools, schema)

    def sets_output_format(self, params: Json) -> bool:
        config = converse_request.with_params({}, params).get("outputConfig")
        return isinstance(config, dict) and "textFormat" in config

    def read_reply(self, body: Json) -> Reply:
        blocks = body["output"]["message"]["content"]
        uses = [use for block in blocks if (use := block.get("toolUse")) and not use.get("type")]
        thoughts = (block["reasoningContent"] for block in blocks if "reasoningContent" in block)
        answer = Answer(
            "".join(map(_text, blocks)),
            finish=read_finish(body["stopReason"] or "none", bool(uses)),
            reasoning="".join((thought.get("reasoningText") or {}).get("text", "") for thought in thoughts),
            tool_calls=[tool_call(str(use["name"]), use.get("input")) for use in uses],
            usage=self.read_usage(body.get("usage")),
            steps=1,
        )
        turn = {"role": "assistant", "content": blocks}
        return Reply(without_reasoning(answer), turn, [use["toolUseId"] for use in uses])

    def read_recorded_reply(self, body: Json) -> Reply:
        """Also counts the tools that Bedrock runs itself, which have a `type`, as tool calls."""
        blocks = [
            {"toolUse": block["toolUse"] | {"type": None}} if "toolUse" in block else block
            for block in body["output"]["message"]["content"]
        ]
        return super().read_recorded_reply(body | {"output": {"message": {"content": blocks}}})

    def read_usage(self, usage: Json | None) -> Usage | None:
        names = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
        return usage_with_cache_apart(usage, names)

    def join_stream(self, events: Iterable[Json]) -> JoinedStream:
        body: Json = {}
        texts, thoughts = [], []
        uses: dict[int, Json] = {}
        for event in events:
            body |= event.get("messageStop") or event.get("metadata") or {}
            if "error" in event:
                body["error"] = event["error"]
            step = event.get("contentBlockStart") or event.get("contentBlockDelta") or {}
            if use := step.get("start", {}).get("toolUse"):
                uses[step["contentBlockIndex"]] = use | {"input": ""}
            delta = step.get("delta", {})
            texts.append(delta.get("text", ""))
            thoughts.append(delta.get("reasoningContent", {}).get("text", ""))
            if "toolUse" in delta:
                uses[step["contentBlockIndex"]]["input"] += delta["toolUse"]["input"]
        blocks = [
            {"reasoningContent": {"reasoningText": {"text": "".join(thoughts)}}},
            {"text": "".join(texts)},
            *({"toolUse": use} for use in uses.values()),
        ]
        whole = {"stopReason": "end_turn", **body, "output": {"message": {"content": blocks}}}
        return JoinedStream(whole, "stopReason" in body)


def _text(block: Json) -> str:
    cited = block.get("citationsContent", {}).get("content") or []
    return block.get("text") or "".join(part.get("text", "") for part in cited)
