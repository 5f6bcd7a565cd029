"""OpenAI's Responses format."""

from collections.abc import Iterable, Sequence

from evalsieve.answer import Answer, ToolCall, Usage, tool_call
from evalsieve.providers.config import Model
from evalsieve.providers.formats import openai_usage, responses_request
from evalsieve.providers.formats.base import JoinedStream, WireFormat
from evalsieve.providers.formats.finishes import read_finish
from evalsieve.providers.reasoning import without_reasoning
from evalsieve.providers.reply import Json, Reply

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_OUR_CALLS = ("function_call", "custom_tool_call")  # the provider runs the other tools


class Responses(WireFormat):
    path = "/responses"
    vendor = "openai"

    def build_request(
        self, model: Model, messages: Sequence[Json], tools: Sequence[Json], schema: Json | None
    ) -> Json:
        return responses_request.build(model, messages, tools, schema)

    def sets_output_format(self, params: Json) -> bool:
        text = params.get("text")
        return "response_format" in params or (isinstance(text, dict) and "format" in text)

    def read_reply(self, body: Json) -> Reply:
        items = body["output"] or []
        messages = [item for item in items if item["type"] == "message"]
        said = _parts(message for message in messages if message.get("phase") != "commentary")
        shown = [part for part in said if part["type"] != "reasoning_text"]
        calls = [item for item in items if item["type"] in _OUR_CALLS]
        reason = (body.get("incomplete_details") or {}).get("reason") or body.get("status")
        finish, usage = read_finish(reason, bool(calls)), body.get("usage") or {}
        answer = Answer(
            "".join(part.get("text") or part.get("refusal") or "" for part in shown),
            finish="refusal" if any(part["type"] == "refusal" for part in _parts(messages)) else finish,
            reasoning=_reasoning(items),
            tool_calls=[_tool_call(call) for call in calls],
            usage=self.read_usage(usage),
            cost=openai_usage.read_cost(usage),
            steps=1,
            model=str(body.get("model") or ""),
        )
        turn = {"role": "assistant", responses_request.OUTPUT: items}
        return Reply(without_reasoning(answer), turn, [call.get("call_id", "") for call in calls])

    def read_recorded_reply(self, body: Json) -> Reply:
        """Also counts built-in tools as tool calls, and reads a response that runs on in the background."""
        items = [
            item | {"type": "function_call", "name": item.get("name") or item["type"].removesuffix("_call")}
            if item["type"].endswith("_call")
            else item
            for item in body["output"] or []
        ]
        pending = body.get("status") in ("queued", "in_progress")
        reply = super().read_recorded_reply(body | {"output": items} | ({"status": None} if pending else {}))
        if pending:
            reply.answer.tool_calls = None
        return reply

    def read_usage(self, usage: Json | None) -> Usage | None:
        return openai_usage.read_usage(usage)

    def join_stream(self, events: Iterable[Json]) -> JoinedStream:
        body: Json = {}
        items = []
        complete = False
        for event in events:
            kind = event.get("type")
            body |= event.get("response") or {}
            complete |= kind in _LAST_EVENTS
            if kind == "response.output_item.done":
                items.append(event["item"])
            elif kind == "error":
                body["error"] = event.get("error") or event
        return JoinedStream(body | {"output": body.get("output") or items}, complete)


def _parts(items: Iterable[Json]) -> list[Json]:
    return [part for item in items for part in item.get("content") or []]


def _reasoning(items: list[Json]) -> str:
    """Returns the reasoning or its summary, and the commentary that a model writes before its answer."""
    thoughts = (item for item in items if item["type"] == "reasoning" or item.get("phase") == "commentary")
    parts = (part for item in thoughts for part in item.get("content") or item.get("summary") or [])
    return "\n".join(part.get("text") or "" for part in parts)


def _tool_call(item: Json) -> ToolCall:
    return tool_call(str(item["name"]), item.get("arguments") or item.get("input") or item.get("action"))
