"""The retry policy for every HTTP call: to a model, to the user's service and to a forge.

A temporary failure or a rate limit is retried after the wait that the server asked for, or else after an
exponential backoff. Any other failure is final.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from evalsieve.errors import EvalsieveError
from evalsieve.providers.failures import Failure
from evalsieve.providers.throttle import Throttle

T = TypeVar("T")

FIRST_BACKOFF = 0.5  # seconds; it doubles with each retry
LONGEST_BACKOFF = 8.0
LONGEST_WAIT = 120.0  # if a server asks for more, the call fails at once
MAX_ATTEMPTS = 30  # also bounds the attempts that use up no retry


async def with_retries(
    send: Callable[[], Awaitable[T | Failure]],
    to_error: Callable[[Failure, int], EvalsieveError],
    *,
    retries: int = 3,
    throttle: Throttle | None = None,
) -> T:
    """Returns the first success of `send`, which makes one attempt. An exception from it is not retried.

    On giving up, raises `to_error(last failure, number of attempts)`.
    With a `throttle`, a rate limit first lowers the concurrency, and uses up a retry only once that is 1.
    """
    call = _Call(send, throttle)
    result = await call.attempt()
    # Most calls succeed at once, and skip tenacity's import and its CPU cost for each call.
    if _is_retryable(result):
        result = await _retry(call, result, retries)
    if isinstance(result, Failure):
        raise to_error(result, call.attempts)
    return result


class _Call(Generic[T]):
    """One request, and the count of its attempts."""

    def __init__(self, send: Callable[[], Awaitable[T | Failure]], throttle: Throttle | None) -> None:
        self._send, self._throttle = send, throttle
        self.attempts = 0
        self.counted_failures = 0  # those that use up a retry
        self.wait = 0.0  # seconds before the next attempt

    async def attempt(self) -> T | Failure:
        self.attempts += 1
        if self._throttle is None:
            started, result = time.monotonic(), await self._send()
        else:
            async with self._throttle:
                started, result = time.monotonic(), await self._send()
        if not isinstance(result, Failure):
            if self._throttle:
                self._throttle.on_success()
        elif _is_retryable(result):
            self._note_failure(result, started)
        return result

    def _note_failure(self, failure: Failure, started: float) -> None:
        self.wait = _backoff(self.counted_failures) if failure.retry_after is None else failure.retry_after
        slowed_down = (
            self._throttle is not None
            and failure.kind == "rate_limited"
            and self._throttle.on_rate_limit(started, failure.retry_after or 0)
        )
        if not slowed_down:
            self.counted_failures += 1


async def _retry(call: _Call[T], first: T | Failure, retries: int) -> T | Failure:
    """Continues a call whose first attempt has failed. Returns the last attempt's result."""
    import tenacity

    result = first
    retrying = tenacity.AsyncRetrying(
        sleep=asyncio.sleep,
        retry=tenacity.retry_if_result(_is_retryable),
        wait=lambda _: call.wait,
        stop=lambda _: call.counted_failures > retries or call.attempts >= MAX_ATTEMPTS,
        retry_error_callback=lambda _: None,  # giving up ends the loop, and the caller raises
    )
    async for step in retrying:
        if step.retry_state.attempt_number > 1:
            result = await call.attempt()
        step.retry_state.set_result(result)
    return result


def _is_retryable(result: object) -> bool:
    return (
        isinstance(result, Failure)
        and result.kind in ("temporary", "rate_limited")
        and not result.final
        and (result.retry_after or 0) <= LONGEST_WAIT
    )


def _backoff(failures: int) -> float:
    """Returns the seconds to wait. The jitter keeps calls that failed together from retrying together."""
    return min(LONGEST_BACKOFF, FIRST_BACKOFF * 2.0**failures) * random.uniform(0.75, 1)
