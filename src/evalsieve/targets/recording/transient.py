"""Runs a sample again when throttling, a timeout or a broken connection spoiled it."""

import re
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from msgspec.structs import replace

from evalsieve.errors import Outage
from evalsieve.providers.failures import Failure, FailureKind
from evalsieve.providers.retry import with_retries
from evalsieve.providers.throttle import Throttle

T = TypeVar("T")

_RETRY_WINDOW = 1.5  # in timeouts: once a sample's attempts have run this long, there is no other


def _pattern(classes: str, statuses: str, phrases: str) -> re.Pattern[str]:
    """Matches an error's class at the start of a line, a field that Node prints, or words in its message.

    Indented lines are otherwise left out: they are source code, which may only name the error.
    """
    return re.compile(
        rf"^(\s*\[cause\]: |\w*(Error|Exception):? \[?)?[\w.]*({classes})(\]?:|$| \[)"
        rf"|^\s+(status|statusCode|httpStatusCode|code): '?({statuses})'?,?$"
        rf"|^(?=\S)(?!.*[;{{]$).{{0,300}}?(\(({classes})\)|\b(?i:{phrases})\b)",
        re.MULTILINE,
    )


_CRASH_PATTERNS: dict[FailureKind, re.Pattern[str]] = {
    "rate_limited": _pattern(
        r"RateLimit\w*|Throttl\w+|TooManyRequests\w*|ResourceExhausted\w*",
        "429|rate_limit_exceeded",
        r"too many requests|resource_exhausted|rate[ _]limit(ed|_error|[ _](exceeded|reached))"
        r"|(status|code|error|http)\W{0,3}429",
    ),
    "temporary": _pattern(
        r"Timeout(Error|Exception)?|socket\.timeout|DeadlineExceeded|APIConnectionError|InternalServer(Error|Exception)"
        r"|ServiceUnavailable\w*|Overloaded\w*|ModelNotReadyException|ModelStreamErrorException",
        r"408|529|ETIMEDOUT|UND_ERR_\w+_TIMEOUT",
        r"deadline[ _]exceeded|(request|read|operation|connection|error) timed out|overloaded_error|ETIMEDOUT",
    ),
}


class Transient(Outage):
    """One attempt at a sample failed for a reason that says nothing about the code."""

    def __init__(self, message: str, failure: Failure | None = None) -> None:
        super().__init__(message)
        self.failure = failure or Failure("temporary", message)


def timed_out(name: str, seconds: float) -> Transient:
    return Transient(f"{name} did not finish within {seconds:g} s. If it needs longer, raise `timeout`.")


def kind_of_crash(text: str) -> FailureKind | None:
    """Returns the kind of failure if the text is an SDK's report of throttling or a timeout, and else None."""
    return next((kind for kind, pattern in _CRASH_PATTERNS.items() if pattern.search(text)), None)


async def run_with_retries(attempt: Callable[[], Awaitable[T]], timeout: float, throttle: Throttle) -> T:
    """Returns the first result of `attempt` that is not `Transient`. Raises `Outage` if there is none."""
    spent = 0.0

    async def send() -> T | Failure:
        nonlocal spent
        started = time.monotonic()
        try:
            return await attempt()
        except Transient as error:
            spent += time.monotonic() - started
            final = error.failure.final or spent > _RETRY_WINDOW * timeout
            return replace(error.failure, message=str(error), final=final)

    def give_up(failure: Failure, attempts: int) -> Outage:
        return Outage(failure.message + (f"\nIt was tried {attempts} times." if attempts > 1 else ""))

    return await with_retries(send, give_up, throttle=throttle)
