"""A pool of worker processes for one function."""

import asyncio
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from copy import copy

from evalsieve.targets.code.worker import Worker

# After this many calls in a row that are this quick, as most checks are, more workers cost more than they save.
_QUICK_SECONDS, _QUICK_RUN = 0.02, 4
_SLOW_RUN = 3  # and it takes this many slow ones to undo that, since any process pauses now and then
# The first worker has this many start-up times, and at most this long, to show that it is enough. A new worker
# costs more than its start-up, since its first calls are slow too.
_TRIAL_STARTS, _TRIAL_SECONDS = 2, 0.25
_STARTS_AT_ONCE = max(2, os.cpu_count() or 1)


class Pool:
    """Lends workers, and starts more, up to `size`, only while calls are waiting for one."""

    def __init__(self, start: Callable[[], Awaitable[Worker]], size: int) -> None:
        self._start, self._size = start, size
        self.alive = self._quick_calls = self._slow_calls = 0
        self._is_quick = self._is_on_trial = False
        self._trial_seconds = 0.0  # of a trial that begins when a call first has to wait
        self._idle: list[Worker] = []
        self._waiting: deque[asyncio.Future[Worker]] = deque()
        self._starting: set[asyncio.Task[None]] = set()
        self._failure: Exception | None = None

    @asynccontextmanager
    async def worker(self) -> AsyncIterator[Worker]:
        worker = await self._acquire()
        started = time.monotonic()
        try:
            yield worker
        finally:
            self._count_call(time.monotonic() - started < _QUICK_SECONDS)
            self._release(worker)

    def stop_idle_worker(self) -> bool:
        """Stops one idle worker, unless it is the last. Returns whether it did."""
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

    def _count_call(self, is_quick: bool) -> None:
        self._quick_calls = self._quick_calls + 1 if is_quick else 0
        self._slow_calls = 0 if is_quick else self._slow_calls + 1
        self._is_quick = self._slow_calls < _SLOW_RUN if self._is_quick else self._quick_calls >= _QUICK_RUN

    async def _acquire(self) -> Worker:
        while self._idle:
            if (worker := self._idle.pop()).usable:
                return worker
            self.alive -= 1
        waiter: asyncio.Future[Worker] = asyncio.get_running_loop().create_future()
        self._waiting.append(waiter)
        self._grow()
        try:
            return await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled() and not waiter.exception():
                self._release(waiter.result())
            raise

    def _release(self, worker: Worker) -> None:
        if not worker.usable:
            self.alive -= 1
            if not self.alive and not self._starting:
                self._failure = None  # this one did start, so another may
        elif waiter := self._next_waiter():
            waiter.set_result(worker)
        else:
            self._idle.append(worker)
        self._grow()

    def _next_waiter(self) -> asyncio.Future[Worker] | None:
        while self._waiting:
            if not (waiter := self._waiting.popleft()).done():
                return waiter
        return None

    def _grow(self) -> None:
        """Starts workers for the waiting calls.

        The first starts alone, as it may fail. If a later one fails, the running workers take its calls.
        """
        if self._failure:
            while not self.alive and not self._starting and (waiter := self._next_waiter()):
                waiter.set_exception(copy(self._failure))
            return
        if self._trial_seconds and self._waiting:
            asyncio.get_running_loop().call_later(self._trial_seconds, self._end_trial)
            self._trial_seconds = 0.0
        if self.alive and (self._is_quick or self._is_on_trial):
            return
        at_once = _STARTS_AT_ONCE if self.alive else 1
        while len(self._starting) < min(at_once, len(self._waiting), self._size - self.alive):
            task = asyncio.create_task(self._add())
            self._starting.add(task)
            task.add_done_callback(self._started)

    async def _add(self) -> None:
        started = time.monotonic()
        try:
            worker = await self._start()
        except Exception as error:
            self._failure = error
        else:
            if not self.alive:
                self._is_on_trial = True
                self._trial_seconds = min(_TRIAL_STARTS * (time.monotonic() - started), _TRIAL_SECONDS)
            self.alive += 1
            self._release(worker)

    def _end_trial(self) -> None:
        self._is_on_trial = False
        self._grow()

    def _started(self, task: asyncio.Task[None]) -> None:
        self._starting.discard(task)
        self._grow()
