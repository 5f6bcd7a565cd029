"""The retry policy for every HTTP call: to a model, to the user's service and to a forge.

A temporary failure or a rate limit is retried after the wait that the server asked for, or else after an
exponential backoff. A model's rate limit that names no wait is waited out by all its calls together.
Any other failure is final.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from evalsieve.errors import EvalsieveError
from evalsieve.providers.failures import Failure
from evalsieve.providers.throttle import Throttle, backoff, now

T = TypeVar("T")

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
    One that names no wait uses up none: the throttle waits it out, unless `retries` is 0.
    """
    call = _Call(send, throttle, retries)
    result = await call.attempt()
    # Most calls succeed at once, and skip tenacity's import and its CPU cost for each call.
    if _is_retryable(result):
        result = await _retry(call, result)
    if isinstance(result, Failure):
        raise to_error(result, call.attempts)
    return result


class _Call(Generic[T]):
    """One request, and the count of its attempts."""

    def __init__(
        self, send: Callable[[], Awaitable[T | Failure]], throttle: Throttle | None, retries: int
    ) -> None:
        self._send, self._throttle, self.retries_left = send, throttle, retries
        self._may_wait_out = retries > 0
        self.attempts = 0
        self._counted_failures = 0  # those that use up a retry
        self.wait = 0.0  # seconds before the next attempt

    async def attempt(self) -> T | Failure:
        self.attempts += 1
        if self._throttle is None:
            started, result = now(), await self._send()
        else:
            async with self._throttle:
                started, result = now(), await self._send()
        if not isinstance(result, Failure):
            if self._throttle:
                self._throttle.on_success()
        elif _is_retryable(result):
            self._note_failure(result, started)
        return result

    def _note_failure(self, failure: Failure, started: float) -> None:
        throttle = self._throttle if failure.kind == "rate_limited" else None
        if throttle and failure.retry_after is None and self._may_wait_out:
            self.wait = 0.0
            if not throttle.wait_out(started, failure.resets_in or 0):
                self.retries_left = -1
            return
        self.wait = backoff(self._counted_failures) if failure.retry_after is None else failure.retry_after
        if not (throttle and throttle.on_rate_limit(started, failure.retry_after or 0)):
            self._counted_failures += 1
            self.retries_left -= 1


async def _retry(call: _Call[T], first: T | Failure) -> T | Failure:
    """Continues a call whose first attempt has failed. Returns the last attempt's result."""
    import tenacity

    result = first
    retrying = tenacity.AsyncRetrying(
        sleep=asyncio.sleep,
        retry=tenacity.retry_if_result(_is_retryable),
        wait=lambda _: call.wait,
        stop=lambda _: call.retries_left < 0 or call.attempts >= MAX_ATTEMPTS,
        retry_error_callback=lambda _: None,  # giving up ends the loop, and the caller raises
    )
    async for step in retrying:
        if step.retry_state.attempt_number > 1:
            result = await call.attempt()
        step.retry_state.set_result(result)
    return result


def _is_retryable(result: object) -> bool:
    if not isinstance(result, Failure) or result.final or result.kind not in ("temporary", "rate_limited"):
        return False
    wait = result.resets_in if result.retry_after is None else result.retry_after
    return (wait or 0) <= LONGEST_WAIT
