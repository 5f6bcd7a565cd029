"""One request to a provider and its response, and how the hooks' log of them is read."""

import binascii
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, field

from evalsieve import limits
from evalsieve.providers import rate_limits
from evalsieve.targets.code.scripts.evalsieve_calls.endpoints import Endpoint

# The only headers that the hooks log, all of them the response's.
LOGGED_HEADERS = (
    "content-type",
    "retry-after",
    "retry-after-ms",
    "x-should-retry",
    "x-amzn-errortype",
    *rate_limits.HEADERS,
)
# The id of a notice that a model is reached by the protocol in its endpoint's `kind`.
UNRECORDED = "unrecorded"
_KEPT_BYTES = 4 * limits.ANSWER_BYTES  # a stream is many times the size of its text


class Exchange(Struct):
    """One HTTP request and its response. The request's headers and query are not kept, since they may hold a key."""

    endpoint: Endpoint
    request_hash: str  # equal for a request and its retries
    started: float  # by the wall clock, which all processes share
    on_event_loop: bool = False  # if so, it stands still while a worker waits for its next sample
    request: bytes = b""  # its body, if that could be seen
    status: int = 0  # 0 until the provider answers
    headers: Mapping[str, str] = {}
    body: bytearray = field(default_factory=bytearray)
    connection_error: str = ""
    fully_received: bool = False
    stopped: bool = False  # the application gave it up
    unreadable: bool = False  # the hook could not decode the body

    @property
    def is_open(self) -> bool:
        return not (self.connection_error or self.fully_received or self.stopped or self.unreadable)

    def receive(self, piece: bytes) -> None:
        if len(self.body) < _KEPT_BYTES:
            self.body += piece


def apply_events(lines: Iterable[bytes], exchanges: dict[str, Exchange]) -> None:
    """Updates `exchanges`, by id, with lines of the log. The rest of an earlier sample's call is ignored."""
    for line in lines:
        with suppress(ValueError, TypeError):  # a process was killed as it wrote
            name, event, details = msgspec.json.decode(line, type=tuple[str, str, list[Any]])
            if event == "start":
                exchanges[name] = Exchange(Endpoint(*details[:3]), *details[3:])
            elif name in exchanges:
                _apply(exchanges[name], event, details)


def _apply(exchange: Exchange, event: str, details: list[Any]) -> None:
    match event:
        case "request":
            exchange.request = binascii.a2b_base64(details[0])
        case "reply":
            exchange.status, exchange.headers = details
        case "data":
            exchange.receive(binascii.a2b_base64(details[0]))
        case "end":
            exchange.fully_received = True
        case "error":
            exchange.connection_error = details[0]
        case "stop":
            exchange.stopped = True
        case "unreadable":
            exchange.unreadable = True
