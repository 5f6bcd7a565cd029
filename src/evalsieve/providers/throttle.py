"""Adaptive concurrency: fewer calls at once after a rate limit, and more again as calls succeed."""

import asyncio
import time
from collections import deque


class Throttle:
    """Limits the calls in flight to one model; use it with `async with`. It starts with no limit."""

    def __init__(self) -> None:
        self.limit = float("inf")
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._lowered_at = self._paused_until = 0.0

    async def __aenter__(self) -> None:
        while True:
            if (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            elif self._active + 1 > self.limit:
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

    def on_rate_limit(self, started: float, pause: float) -> bool:
        """Halves the limit, and holds all calls back for `pause` seconds.

        Calls that were in flight together halve it only once. Returns whether the limit is lower than it
        was when the call `started`, which is false once it is down to 1.
        """
        lowered = self.limit >= 2 or started < self._lowered_at
        if started >= self._lowered_at and self.limit >= 2:
            self.limit = max(1.0, min(self.limit, self._active + 1) / 2)
            self._lowered_at = time.monotonic()
        self._paused_until = max(self._paused_until, time.monotonic() + pause)
        return lowered
