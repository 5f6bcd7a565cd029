"""Fewer calls at once while a provider says that it is crowded, and more again as it recovers."""

import asyncio
import time
from collections import deque


class Throttle:
    def __init__(self) -> None:
        self.limit = float("inf")
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._cut_at = self._paused_until = 0.0

    async def __aenter__(self) -> None:
        while True:
            if (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            elif self._active + 1 > self.limit:
                self._waiting.append(turn := asyncio.get_running_loop().create_future())
                await turn
            else:
                self._active += 1
                return

    async def __aexit__(self, *_: object) -> None:
        self._active -= 1
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)

    def succeeded(self) -> None:
        self.limit += 0.25 / self.limit

    def crowded(self, started: float, pause: float) -> bool:
        """Halves the limit, once for all calls that were in flight together. False if it was already 1."""
        could_shrink = self.limit >= 2 or started < self._cut_at
        if started >= self._cut_at and self.limit >= 2:
            self.limit = max(1.0, min(self.limit, self._active + 1) / 2)
            self._cut_at = time.monotonic()
        self._paused_until = max(self._paused_until, time.monotonic() + pause)
        return could_shrink
