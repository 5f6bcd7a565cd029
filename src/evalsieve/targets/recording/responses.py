"""OpenAI's Responses wire format."""

from evalsieve.answer import Answer, Finish, ToolCall
from evalsieve.providers.openai import read_cost, read_usage
from evalsieve.providers.reply import Json, Reply, tool_call

PATH = "/responses"
_FINISHES: dict[str, Finish] = {"max_output_tokens": "length", "content_filter": "refusal"}


def read_reply(body: Json) -> Reply:
    items = body["output"] or []
    parts = [part for item in items if item["type"] == "message" for part in item.get("content") or []]
    calls = [_call(item) for item in items if item["type"].endswith("_call")]
    finish: Finish = "tool_calls" if calls else "stop"
    if any(part["type"] == "refusal" for part in parts):
        finish = "refusal"
    usage = body.get("usage") or {}
    return Reply(
        Answer(
            "".join(part.get("text") or part.get("refusal") or "" for part in parts),
            finish=_FINISHES.get((body.get("incomplete_details") or {}).get("reason", ""), finish),
            tool_calls=None if body.get("status") in ("queued", "in_progress") else calls,
            usage=read_usage(usage),
            cost=read_cost(usage),
            steps=1,
            model=str(body.get("model") or ""),
        )
    )


def _call(item: Json) -> ToolCall:
    """A built-in tool goes by its type: `web_search_call` is a call of `web_search`."""
    name = item.get("name") or item["type"].removesuffix("_call")
    return tool_call(str(name), item.get("arguments") or item.get("input") or item.get("action"))
