"""Google's generateContent format, on the Gemini API and on Vertex AI."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from evalsieve.answer import Answer, Finish, ToolCall, Usage, tool_call
from evalsieve.providers.config import Model
from evalsieve.providers.formats import gemini_request
from evalsieve.providers.formats.base import JoinedStream, WireFormat
from evalsieve.providers.formats.finishes import read_finish
from evalsieve.providers.formats.openai_usage import with_total
from evalsieve.providers.formats.translation import camel_case
from evalsieve.providers.reasoning import without_reasoning
from evalsieve.providers.reply import Json, Reply

_OUTPUT_FORMAT = {"responseFormat", "responseMimeType", "responseSchema", "responseJsonSchema"}


class Gemini(WireFormat):
    path = ":generateContent"
    other_paths = (":streamGenerateContent",)
    vendor = "gemini"
    usage_field = "usageMetadata"

    def build_request(
        self, model: Model, messages: Sequence[Json], tools: Sequence[Json], schema: Json | None
    ) -> Json:
        return gemini_request.build(model, messages, tools, schema)

    def sets_output_format(self, params: Json) -> bool:
        config = gemini_request.with_params({}, params).get("generationConfig")
        return isinstance(config, dict) and not _OUTPUT_FORMAT.isdisjoint(map(camel_case, config))

    def read_reply(self, body: Json) -> Reply:
        finish: Finish = "refusal"
        parts: list[Json] = []
        calls: list[Json] = []
        if not _prompt_is_blocked(body):
            candidate = body["candidates"][0]
            parts = (candidate.get("content") or {}).get("parts") or []
            calls = [part["functionCall"] for part in parts if part.get("functionCall")]
            finish = read_finish(candidate["finishReason"] or "none", bool(calls))
        answer = Answer(
            "".join(part.get("text") or "" for part in parts if not part.get("thought")),
            finish=finish,
            reasoning="".join(part.get("text") or "" for part in parts if part.get("thought")),
            tool_calls=[tool_call(str(call["name"]), call.get("args")) for call in calls],
            usage=self.read_usage(body.get(self.usage_field)),
            steps=1,
            model=str(body.get("modelVersion") or "").removeprefix("models/"),
        )
        turn = {"role": "assistant", "content": parts}
        return Reply(without_reasoning(answer), turn, [call.get("id") or "" for call in calls])

    def read_recorded_reply(self, body: Json) -> Reply:
        """Also counts Google's own search and code execution as tool calls."""
        reply = super().read_recorded_reply(body)
        candidate = (body.get("candidates") or [{}])[0]
        queries = (candidate.get("groundingMetadata") or {}).get("webSearchQueries")
        programs = [part["executableCode"] for part in reply.message["content"] if "executableCode" in part]
        reply.answer.tool_calls = [
            *([ToolCall("google_search", {"queries": queries})] if queries else []),
            *(ToolCall("code_execution", program) for program in programs),
            *(reply.answer.tool_calls or []),
        ]
        return reply

    def read_usage(self, usage: Json | None) -> Usage | None:
        """Thoughts are counted apart from the output, and built-in tools' results apart from the prompt."""
        names = ("prompt", "toolUsePrompt", "candidates", "thoughts", "cachedContent", "total")
        prompt, results, output, thoughts, cached, total = (
            int((usage or {}).get(f"{name}TokenCount") or 0) for name in names
        )
        counted = Usage(prompt + results, output + thoughts, cached, 0, thoughts)
        return with_total(counted, total) if counted.total else None

    def join_stream(self, events: Iterable[Json]) -> JoinedStream:
        body: Json = {}
        candidate: Json = {}
        parts: list[Json] = []
        for event in events:
            usage = body.get("usageMetadata", {}) | (event.get("usageMetadata") or {})  # totals so far
            body |= event | {"usageMetadata": usage}
            for piece in event.get("candidates") or []:
                if not piece.get("index"):  # only the first candidate is the answer
                    candidate |= {key: value for key, value in piece.items() if value}
                    parts += (piece.get("content") or {}).get("parts") or []
        complete = "finishReason" in candidate or _prompt_is_blocked(body)
        whole = {"finishReason": "STOP", **candidate, "content": {"parts": _with_whole_calls(parts)}}
        return JoinedStream(body | {"candidates": [whole]}, complete)


def _prompt_is_blocked(body: Json) -> bool:
    return bool((body.get("promptFeedback") or {}).get("blockReason"))


def _with_whole_calls(parts: list[Json]) -> list[Json]:
    """Joins the calls whose arguments Vertex AI streamed in pieces, each with the JSON path of its value."""
    joined: list[Json] = []
    arguments: Json = {}
    for part in parts:
        call = part.get("functionCall")
        if call is None:
            joined.append(part)
            continue
        if call.get("name"):
            arguments = dict(call.get("args") or {})
            joined.append(part | {"functionCall": call | {"args": arguments}})
        for piece in call.get("partialArgs") or []:
            _add_piece(arguments, piece)
    return joined


def _add_piece(arguments: Json, piece: Json) -> None:
    path = piece["jsonPath"].removeprefix("$.").replace("[", ".[").split(".")
    steps = [int(step[1:-1]) if step.startswith("[") else step for step in path]
    holder: Any = arguments
    for step, following in pairwise(steps):
        holder = _child(holder, step, [] if isinstance(following, int) else {})
    so_far = _child(holder, steps[-1], None)
    if "stringValue" in piece:
        holder[steps[-1]] = (so_far or "") + piece["stringValue"]
    else:
        holder[steps[-1]] = piece.get("numberValue", piece.get("boolValue", so_far))


def _child(holder: Any, step: int | str, empty: Any) -> Any:
    """Returns a list's item or a mapping's value, which starts as `empty` if it is new."""
    if not isinstance(holder, list):
        return holder.setdefault(step, empty)
    if step == len(holder):
        holder.append(empty)
    return holder[int(step)]
