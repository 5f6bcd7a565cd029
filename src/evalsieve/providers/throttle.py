"""Adaptive concurrency: fewer calls at once after a rate limit, and more again as calls succeed."""

import asyncio
import random
from collections import deque

FIRST_BACKOFF = 0.5  # seconds; it doubles with each retry
LONGEST_BACKOFF = 8.0
PATIENCE = 90.0  # seconds for which a rate limit is waited out: most limits count by the minute


def backoff(failures: int) -> float:
    """Returns the seconds to wait. The jitter keeps calls that failed together from retrying together."""
    return min(LONGEST_BACKOFF, FIRST_BACKOFF * 2.0**failures) * random.uniform(0.75, 1)


def now() -> float:
    return asyncio.get_running_loop().time()


class Throttle:
    """Limits the calls in flight to one model; use it with `async with`. It starts with no limit.

    While a rate limit is being waited out, one call at a time tries whether it has lifted.
    """

    def __init__(self) -> None:
        self.limit = float("inf")
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._lowered_at = self._paused_until = 0.0
        self._pauses = 0  # since the last success
        self._paused_at = self._waited = 0.0  # the start of the last one, and the seconds of them all

    async def __aenter__(self) -> None:
        while True:
            if (pause := self._paused_until - now()) > 0:
                await asyncio.sleep(pause)
            elif self._active + 1 > (1 if self._pauses else self.limit):
                self._waiting.append(waiter := asyncio.get_running_loop().create_future())
                await waiter
            else:
                self._active += 1
                return

    async def __aexit__(self, *_: object) -> None:
        self._active -= 1
        while self._waiting:
            if not (waiter := self._waiting.popleft()).done():
                waiter.set_result(None)

    def on_success(self) -> None:
        """Raises the limit slowly: by 1 after about four times `limit` successes."""
        self.limit += 0.25 / self.limit
        self._pauses, self._waited = 0, 0.0

    def wait_out(self, started: float, resets_in: float) -> bool:
        """Holds all calls back after a rate limit that named no wait. Returns false after `PATIENCE` seconds."""
        if started < self._paused_at:  # it was in flight together with the call that began this pause
            return True
        if self._waited >= PATIENCE:
            return False
        pause = max(backoff(self._pauses), resets_in)
        if not self._pauses:  # the later tries fail with no other call in flight, so fewer would not help
            self.on_rate_limit(started, 0)
        self._paused_at = now()
        self._paused_until = max(self._paused_until, now() + pause)
        self._pauses += 1
        self._waited += pause
        return True

    def on_rate_limit(self, started: float, pause: float) -> bool:
        """Halves the limit, and holds all calls back for `pause` seconds.

        Calls that were in flight together halve it only once. Returns whether the limit is lower than it
        was when the call `started`, which is false once it is down to 1.
        """
        lowered = self.limit >= 2 or started < self._lowered_at
        if started >= self._lowered_at and self.limit >= 2:
            self.limit = max(1.0, min(self.limit, self._active + 1) / 2)
            self._lowered_at = now()
        self._paused_until = max(self._paused_until, now() + pause)
        return lowered
