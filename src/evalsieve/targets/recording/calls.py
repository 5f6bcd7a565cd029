"""Parses one recorded exchange into the model's answer, or into the way in which it failed."""

import re
from typing import Any
from urllib.parse import unquote

from evalsieve.answer import Answer, ToolCall, json_or
from evalsieve.providers.failures import Failure, classify
from evalsieve.providers.formats import aws_events, sse
from evalsieve.providers.formats.anthropic_messages import AnthropicMessages
from evalsieve.providers.formats.base import MALFORMED, WireFormat
from evalsieve.providers.formats.chat_completions import ChatCompletions
from evalsieve.providers.formats.openai_usage import read_spend
from evalsieve.providers.registry import RECORDED_FORMATS
from evalsieve.redaction import Redactor
from evalsieve.targets.recording.exchange import Exchange

_STOPPED = "the target stopped waiting for its reply"
_CALLS_NO_TOOLS = re.compile(r"embed|rerank|/audio/|/images/|/completions$", re.IGNORECASE)
_MODEL_IN_PATH = re.compile(r"/models?/(.+)(?:/[a-z-]+|:[a-zA-Z]+)$")
# Anthropic's reply, or its first event as Bedrock streams it, in base64.
_ANTHROPIC_BODY = re.compile(
    rb'"stop_reason".*"input_tokens"|"message_start"|eyJ0eXBlIjoibWVzc2FnZV9zdGFydC', re.DOTALL
)
# Bedrock reports a failure within a stream as a binary event with this header.
_AWS_STREAM_ERROR = re.compile(
    r":exception-type...((throttling|serviceUnavailable|internalServer|model\w+)Exception)", re.DOTALL
)


def format_of(exchange: Exchange) -> WireFormat | None:
    """Returns the wire format of a call to a chat model, and None for any other request."""
    if not exchange.endpoint.path and exchange.endpoint.kind == "model" and b'"choices"' in exchange.body:
        return ChatCompletions()  # a gateway with a path of its own
    path = unquote(exchange.endpoint.path)
    reader = next((each for each in RECORDED_FORMATS if path.endswith((each.path, *each.other_paths))), None)
    if isinstance(reader, AnthropicMessages) and not path.endswith(reader.path):
        # These endpoints serve every vendor's models, each with a body of its own.
        return reader if "claude" in path or _ANTHROPIC_BODY.search(exchange.body) else None
    return reader


def is_on_bedrock(exchange: Exchange) -> bool:
    return exchange.endpoint.path.startswith("/model/")


def generates(exchange: Exchange) -> bool:
    """Whether it is a call to a chat model, in any format, which may have answered with tool calls."""
    _, path, kind = exchange.endpoint
    return bool(format_of(exchange)) or (kind == "model" and not _CALLS_NO_TOOLS.search(path))


def read_call(exchange: Exchange, redact: Redactor) -> Answer | Failure | None:
    """Returns None for a request that neither used tokens nor failed, such as for a list of models."""
    if not exchange.status:
        return Failure("temporary", exchange.connection_error or _STOPPED)
    text = redact.json(exchange.body.decode(errors="replace"))
    if exchange.status >= 400:
        is_throttled = "Throttl" in exchange.headers.get("x-amzn-errortype", "")  # some AWS APIs say 400
        return classify(429 if is_throttled else exchange.status, exchange.headers, json_or(text, text))
    if exchange.status >= 300:
        return None
    if exchange.unreadable or (exchange.is_open and not text):  # the application did not read it
        return unknown_answer(exchange)
    if not text and exchange.stopped:
        return Failure("temporary", _STOPPED)
    if reader := format_of(exchange):
        try:
            return _redact_calls(_read_reply(reader, exchange, text), redact)
        except MALFORMED:
            problem = exchange.connection_error or f"the reply holds no answer: {text.strip()[:200]!r}"
            return Failure("temporary", problem)
    return _read_other(exchange, text)


def unknown_answer(exchange: Exchange) -> Answer | None:
    """Returns what a model call counts as when its reply cannot be read: unknown cost, unknown tool calls."""
    if exchange.endpoint.kind != "model":
        return None
    return Answer("", steps=1 if generates(exchange) else None)


def _read_reply(reader: WireFormat, exchange: Exchange, text: str) -> Answer | Failure:
    body, complete = _whole_body(reader, exchange, text)
    if failure := classify(exchange.status, exchange.headers, body):
        return failure
    if not complete and (exchange.fully_received or exchange.connection_error):
        return Failure("temporary", exchange.connection_error or "the stream ended before the reply did")
    answer = reader.read_recorded_reply(body).answer
    if not complete:  # the application stopped reading, so the token counts are not final
        answer.usage = answer.cost = None
    named = _MODEL_IN_PATH.search(unquote(exchange.endpoint.path))
    if named and (is_on_bedrock(exchange) or not answer.model):  # Bedrock's id decides the price
        answer.model = named[1]
    return answer


def _whole_body(reader: WireFormat, exchange: Exchange, text: str) -> tuple[Any, bool]:
    """Returns the reply as it would be without streaming, and whether all of it came."""
    if aws_events.CONTENT_TYPE in exchange.headers.get("content-type", ""):
        return reader.join_stream(aws_events.read_events(bytes(exchange.body)))
    if _is_event_stream(exchange, text):
        return reader.join_stream(sse.read_events(text))
    body = json_or(text, text)
    return reader.join_stream(body) if isinstance(body, list) else (body, True)  # Gemini's, without `alt=sse`


def _read_other(exchange: Exchange, text: str) -> Answer | Failure | None:
    """Reads a reply in a format that has no reader, for its failure and, where it is OpenAI's, its usage."""
    if exchange.connection_error:
        return Failure("temporary", exchange.connection_error)
    if exchange.endpoint.kind != "model":
        return None
    if found := _AWS_STREAM_ERROR.search(text):
        return Failure("rate_limited" if found[2] == "throttling" else "temporary", found[1])
    if _is_event_stream(exchange, text):
        body = [None, *sse.read_events(text)][-1]
    else:
        last_line = text.rstrip().rpartition("\n")[2]  # of JSON Lines
        body = json_or(text, None) or json_or(last_line, last_line)
    if failure := classify(exchange.status, exchange.headers, body):
        return failure
    if exchange.endpoint.path.endswith(("/embeddings", "/completions")) and isinstance(body, dict):
        try:
            return read_spend(body)
        except MALFORMED:
            pass
    return unknown_answer(exchange)


def _is_event_stream(exchange: Exchange, text: str) -> bool:
    return "event-stream" in exchange.headers.get("content-type", "") or text.startswith(("data:", "event:"))


def _redact_calls(reply: Answer | Failure, redact: Redactor) -> Answer | Failure:
    """A stream sends a tool's arguments in pieces, so a secret in them is whole only now."""
    if isinstance(reply, Answer) and reply.tool_calls:
        reply.tool_calls = [ToolCall(call.name, redact.within(call.arguments)) for call in reply.tool_calls]
    return reply
