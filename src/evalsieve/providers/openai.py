"""The Chat Completions wire format, which OpenRouter and most other servers speak too."""

from collections.abc import Sequence

from evalsieve.answer import Answer, Finish, Usage
from evalsieve.providers.reply import Json, Reply, split_thinking, text_of, tool_call

PATH = "/chat/completions"


def build_body(messages: Sequence[Json], tools: Sequence[Json], schema: Json | None) -> Json:
    body: Json = {"messages": messages}
    if tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
    if schema:
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "schema": schema, "strict": True},
        }
    return body


def tool_messages(results: Sequence[tuple[str, str]]) -> list[Json]:
    return [{"role": "tool", "tool_call_id": call_id, "content": text} for call_id, text in results]


def read_reply(body: Json) -> Reply:
    choice = body["choices"][0]
    message, ending = choice["message"], choice.get("finish_reason")
    if ending == "error":
        raise ValueError("the provider ended the reply with an error")
    text, thinking = split_thinking(text_of(message.get("content")))
    older = message.get("function_call")  # the form that the `functions` parameter gets
    calls = message.get("tool_calls") or ([{"function": older}] if older else [])
    finish: Finish = "stop"
    if message.get("refusal") or ending == "content_filter":
        finish, text = "refusal", text or text_of(message.get("refusal"))
    elif ending == "length":
        finish = "length"
    elif calls:  # Gemini ends a tool call with "stop"
        finish = "tool_calls"
    usage = body.get("usage") or {}
    answer = Answer(
        text,
        finish=finish,
        reasoning=str(message.get("reasoning") or message.get("reasoning_content") or thinking),
        tool_calls=[
            tool_call(str(call["function"]["name"]), call["function"].get("arguments")) for call in calls
        ],
        usage=read_usage(usage),
        cost=read_cost(usage),
        steps=1,
        model=str(body.get("model") or ""),
    )
    return Reply(answer, message, [call.get("id", "") for call in calls])


def read_usage(usage: Json | None) -> Usage | None:
    """Reads the Responses API's names too."""
    usage = usage or {}
    sent, got = (
        ("prompt_tokens", "completion_tokens")
        if "prompt_tokens" in usage
        else ("input_tokens", "output_tokens")
    )
    if not usage.get(sent) and not usage.get(got):
        return None  # servers that do not count report zeros
    details = usage.get(f"{sent}_details") or {}
    return Usage(
        int(usage.get(sent) or 0),
        int(usage.get(got) or 0),
        int(details.get("cached_tokens") or 0),
        int(details.get("cache_write_tokens") or 0),
        int((usage.get(f"{got}_details") or {}).get("reasoning_tokens") or 0),
    )


def read_cost(usage: Json) -> float | None:
    cost = usage.get("cost")
    if not isinstance(cost, int | float) or cost < 0:
        return None
    if not usage.get("is_byok"):
        return float(cost)
    # With the user's own provider key, `cost` is only OpenRouter's fee.
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost")
    return None if upstream is None else cost + float(upstream)
