"""Keeps workers for one function, and starts more only while calls are waiting for one."""

import asyncio
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from evalsieve.targets.code.worker import Worker

# After a run of calls this quick, such as most checks, more workers would cost more than they save.
_QUICK_SECONDS, _QUICK_RUN = 0.02, 4


class Pool:
    def __init__(self, start: Callable[[], Awaitable[Worker]], size: int) -> None:
        self._start, self._size = start, size
        self.alive = self._quick_calls = 0
        self._idle: list[Worker] = []
        self._waiting: deque[asyncio.Future[Worker]] = deque()
        self._starting: set[asyncio.Task[None]] = set()
        self._failure: Exception | None = None

    @asynccontextmanager
    async def worker(self) -> AsyncIterator[Worker]:
        worker = await self._take()
        started = time.monotonic()
        try:
            yield worker
        finally:
            self._quick_calls = self._quick_calls + 1 if time.monotonic() - started < _QUICK_SECONDS else 0
            self._give(worker)

    def shed(self) -> bool:
        """Ends an idle worker, if there is one to spare."""
        if not self._idle or self.alive < 2:
            return False
        self._idle.pop(0).kill()
        self.alive -= 1
        return True

    async def close(self) -> None:
        self._size = 0
        for task in self._starting:
            task.cancel()
        await asyncio.gather(*self._starting, return_exceptions=True)

    async def _take(self) -> Worker:
        while self._idle:
            if (worker := self._idle.pop()).usable:
                return worker
            self.alive -= 1
        turn: asyncio.Future[Worker] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._grow()
        try:
            return await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and not turn.exception():
                self._give(turn.result())
            raise

    def _give(self, worker: Worker) -> None:
        if not worker.usable:
            self.alive -= 1
            if not self.alive and not self._starting:
                self._failure = None  # this one did start, so another may
        elif turn := self._next_turn():
            turn.set_result(worker)
        else:
            self._idle.append(worker)
        self._grow()

    def _next_turn(self) -> asyncio.Future[Worker] | None:
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                return turn
        return None

    def _grow(self) -> None:
        """The first starts alone, as it may fail. If a later one fails, those that run do the work."""
        if self._failure:
            while not self.alive and not self._starting and (turn := self._next_turn()):
                turn.set_exception(type(self._failure)(*self._failure.args))
            return
        if self.alive and self._quick_calls >= _QUICK_RUN:
            return
        at_once = max(2, os.cpu_count() or 1) if self.alive else 1
        while len(self._starting) < min(at_once, len(self._waiting), self._size - self.alive):
            task = asyncio.create_task(self._add())
            self._starting.add(task)
            task.add_done_callback(self._started)

    async def _add(self) -> None:
        try:
            worker = await self._start()
        except Exception as error:
            self._failure = error
        else:
            self.alive += 1
            self._give(worker)

    def _started(self, task: asyncio.Task[None]) -> None:
        self._starting.discard(task)
        self._grow()
