"""OpenAI's Chat Completions format, which OpenRouter and most other servers speak too."""

from collections.abc import Iterable, Sequence

from evalsieve.answer import Answer, Usage, tool_call
from evalsieve.providers.config import Model
from evalsieve.providers.formats import openai_usage, sse
from evalsieve.providers.formats.base import JoinedStream, WireFormat
from evalsieve.providers.formats.finishes import read_finish
from evalsieve.providers.reasoning import without_reasoning
from evalsieve.providers.reply import Json, Reply, text_of


class ChatCompletions(WireFormat):
    path = "/chat/completions"
    vendor = "openai"

    def build_request(
        self, model: Model, messages: Sequence[Json], tools: Sequence[Json], schema: Json | None
    ) -> Json:
        body: Json = {"model": model.model, "messages": messages}
        if tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in tools]
        if schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": schema, "strict": True},
            }
        return body | model.params

    def sets_output_format(self, params: Json) -> bool:
        return "response_format" in params

    def read_reply(self, body: Json) -> Reply:
        choice = body["choices"][0]
        message = choice["message"]
        content, calls = message.get("content"), _function_calls(message)
        parts = content if isinstance(content, list) else []
        part_types = {part.get("type") for part in parts}
        if not calls and part_types & {"tool_use", "tool_call", "function_call"}:
            raise ValueError("the reply has a tool call among its content parts, and none in `tool_calls`")
        refusal = text_of(message.get("refusal")) or "".join(part.get("refusal") or "" for part in parts)
        finish = read_finish(choice.get("finish_reason"), bool(calls))
        usage = body.get("usage") or {}
        answer = Answer(
            text_of(content) or refusal,
            finish="refusal" if refusal else finish,
            reasoning=str(message.get("reasoning") or message.get("reasoning_content") or ""),
            tool_calls=[
                tool_call(str(call["function"]["name"]), call["function"].get("arguments")) for call in calls
            ],
            usage=self.read_usage(usage),
            cost=openai_usage.read_cost(usage),
            steps=1,
            model=str(body.get("model") or ""),
        )
        return Reply(without_reasoning(answer), message, [call.get("id", "") for call in calls])

    def read_usage(self, usage: Json | None) -> Usage | None:
        return openai_usage.read_usage(usage)

    def join_stream(self, events: Iterable[Json]) -> JoinedStream:
        body: Json = {}
        choice: Json = {}
        texts: dict[str, list[str]] = {"content": [], "refusal": []}
        call_deltas: list[Json] = []
        done = False
        for event in events:
            done |= event.get("type") == sse.DONE["type"]
            body |= {key: event[key] for key in ("model", "usage", "error") if event.get(key)}
            for part in event.get("choices") or []:
                if part.get("index"):  # only the first choice is the answer
                    continue
                choice |= {key: part[key] for key in ("finish_reason", "error") if part.get(key)}
                delta = part.get("delta") or {}
                for key, pieces in texts.items():
                    if isinstance(delta.get(key), str | list):
                        pieces.append(text_of(delta[key]))
                call_deltas += _function_calls(delta)
        message = {key: "".join(pieces) for key, pieces in texts.items()}
        choice["message"] = message | {"tool_calls": _join_calls(call_deltas)}
        return JoinedStream(body | {"choices": [choice]}, done or "finish_reason" in choice)


def _function_calls(message: Json) -> list[Json]:
    """Returns the tool calls of a message or a delta, each with a `function`, whichever form they came in."""
    if calls := message.get("tool_calls"):
        return [_as_function_call(call) for call in calls]
    legacy = message.get("function_call")  # the form that the `functions` parameter gets
    return [{"function": legacy}] if legacy else []


def _as_function_call(call: Json) -> Json:
    """A custom tool takes free text, which is treated as its arguments."""
    if custom := call.get("custom"):
        return call | {"function": {"name": custom.get("name"), "arguments": custom.get("input")}}
    return call


def _join_calls(deltas: Iterable[Json]) -> list[Json]:
    """Combines streamed pieces of tool calls into whole calls."""
    calls: list[Json] = []
    by_index: dict[int | None, Json] = {}
    for delta in deltas:
        function, call = delta.get("function") or {}, by_index.get(delta.get("index"))
        # Some servers give every call the same index, or none; a new id and name then start a new call.
        if call is None or (function.get("name") and delta.get("id") and delta["id"] != call["id"]):
            call = by_index[delta.get("index")] = {"id": delta.get("id"), "name": "", "pieces": []}
            calls.append(call)
        call["name"] = function.get("name") or call["name"]
        call["pieces"].append(function.get("arguments") or "")
    return [
        {"id": call["id"], "function": {"name": call["name"], "arguments": "".join(call["pieces"])}}
        for call in calls
    ]
