"""Parses one recorded exchange into the model's answer, or into the way in which it failed."""

from typing import Any

import msgspec

from evalsieve.answer import Answer
from evalsieve.providers.failures import Failure, classify
from evalsieve.providers.formats import sse
from evalsieve.providers.formats.base import MALFORMED, ReplyReader
from evalsieve.providers.formats.openai_usage import read_spend
from evalsieve.providers.registry import RECORDED_FORMATS
from evalsieve.redaction import Redactor
from evalsieve.targets.recording.exchange import Exchange


def format_of(exchange: Exchange) -> ReplyReader | None:
    """Returns the wire format of a call to a chat model, and None for any other request."""
    if "/threads/" in exchange.path:  # the Assistants API has a `/messages` too
        return None
    return next((reader for reader in RECORDED_FORMATS if exchange.path.endswith(reader.path)), None)


def read_call(exchange: Exchange, redact: Redactor) -> Answer | Failure | None:
    """Returns None for a request that neither used tokens nor failed, such as for a list of models."""
    if not exchange.status:
        return Failure("temporary", exchange.connection_error or "the target stopped waiting for its reply")
    text = redact(exchange.body.decode(errors="replace"))
    if not 200 <= exchange.status < 300:
        return classify(exchange.status, exchange.headers, _json(text)) if exchange.status >= 400 else None
    if reader := format_of(exchange):
        try:
            return _read_reply(reader, exchange, text)
        except MALFORMED:
            problem = exchange.connection_error or f"the reply holds no answer: {text.strip()[:200]!r}"
            return Failure("temporary", problem)
    if exchange.connection_error:
        return Failure("temporary", exchange.connection_error)
    if exchange.path.endswith(("/embeddings", "/completions")) and isinstance(body := _json(text), dict):
        return read_spend(body)
    return None


def _read_reply(reader: ReplyReader, exchange: Exchange, text: str) -> Answer | Failure:
    content_type = exchange.headers.get("Content-Type", "")
    streamed = "event-stream" in content_type or text.startswith(("data:", "event:"))
    body, complete = reader.join_stream(sse.read_events(text)) if streamed else (_json(text), True)
    if failure := classify(exchange.status, exchange.headers, body):
        return failure
    if not complete and (exchange.fully_received or exchange.connection_error):
        return Failure("temporary", exchange.connection_error or "the stream ended before the reply did")
    answer = reader.read_recorded_reply(body).answer
    if not complete:  # the application stopped reading, so the token counts are not final
        answer.usage = answer.cost = None
    return answer


def _json(text: str) -> Any:
    """Returns the parsed JSON, or the text itself if it is not JSON."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return text
