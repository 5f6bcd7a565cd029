"""Reads one exchange: the model's reply in it, or how it failed."""

from typing import Any

import msgspec

from evalsieve.answer import Answer
from evalsieve.providers import anthropic, openai
from evalsieve.providers.failures import Failure, classify
from evalsieve.providers.reply import Json, Reply
from evalsieve.redaction import Redactor
from evalsieve.targets.recording import responses, streams
from evalsieve.targets.recording.exchange import Exchange


def _read_chat(body: Json) -> Reply:
    message = body["choices"][0]["message"]
    message["tool_calls"] = [streams.as_function_call(call) for call in message.get("tool_calls") or []]
    return openai.read_reply(body)


def _read_message(body: Json) -> Reply:
    """Tools that Anthropic runs itself, such as web search and MCP's, are calls too."""
    blocks = [
        b | {"type": "tool_use"} if b["type"].endswith("_tool_use") else b for b in body["content"] or []
    ]
    return anthropic.read_reply(body | {"content": blocks})


_FORMATS = {
    openai.PATH: (_read_chat, streams.assemble_chat),
    responses.PATH: (responses.read_reply, streams.assemble_responses),
    anthropic.PATH: (_read_message, streams.assemble_messages),
}
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError, RecursionError)


def is_model_call(exchange: Exchange) -> bool:
    return exchange.path.endswith(tuple(_FORMATS)) and "/threads/" not in exchange.path


def read_call(exchange: Exchange, redact: Redactor) -> Answer | Failure | None:
    """None for a request that is neither billed by the token nor an outage, such as a list of models."""
    if not exchange.status:
        return Failure("temporary", exchange.broken or "the target stopped waiting for its reply")
    text = redact(exchange.body.decode(errors="replace"))
    if not 200 <= exchange.status < 300:
        return classify(exchange.status, exchange.headers, _json(text)) if exchange.status >= 400 else None
    if is_model_call(exchange):
        try:
            return _read_reply(exchange, text)
        except _MALFORMED:
            return Failure(
                "temporary", exchange.broken or f"the reply holds no answer: {text.strip()[:200]!r}"
            )
    if exchange.broken:
        return Failure("temporary", exchange.broken)
    if exchange.path.endswith(("/embeddings", "/completions")) and isinstance(body := _json(text), dict):
        usage = body.get("usage") or {}
        return Answer(
            "", usage=openai.read_usage(usage), cost=openai.read_cost(usage), model=body.get("model") or ""
        )
    return None


def _read_reply(exchange: Exchange, text: str) -> Answer | Failure:
    read, assemble = next(ways for path, ways in _FORMATS.items() if exchange.path.endswith(path))
    streamed = "event-stream" in exchange.headers.get("Content-Type", "") or text.startswith(
        ("data:", "event:")
    )
    body, ended = assemble(list(streams.read_events(text))) if streamed else (_json(text), True)
    if failure := classify(exchange.status, exchange.headers, body):
        return failure
    if not ended and (exchange.whole or exchange.broken):
        return Failure("temporary", exchange.broken or "the stream ended before the reply did")
    answer = read(body).answer
    if not ended:  # the target had heard enough
        answer.usage = answer.cost = None
    return answer


def _json(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return text
