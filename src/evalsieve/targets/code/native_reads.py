"""Finds the reads that no hook saw, and whose they are. Several suites may run in one copy at once."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from evalsieve.targets.code.access_times import AccessTimes
from evalsieve.targets.code.copying import in_thread

if TYPE_CHECKING:
    from evalsieve.targets.code.trace import Trace

_FEW_FILES = 1000  # files, which take about a millisecond to look at
_PAUSE_FACTOR = 4  # after a look at more, the next waits this many times as long as that took


class NativeReads:
    """An access time does not say who read a file, so code that can make such reads has the copy to itself."""

    def __init__(self, times: AccessTimes) -> None:
        self._times = times
        self.traces: list[Trace] = []  # all that have run here
        self.announced: set[str] = set()  # opened in sight of a hook, and not yet seen in the access times
        self._running: Counter[Trace] = Counter()
        self._has_run: set[Trace] = set()
        self._checks: set[Trace] = set()
        self._freed, self._looking = asyncio.Condition(), asyncio.Lock()
        self._looks, self._next_look = 0, 0.0

    @asynccontextmanager
    async def turn(self, trace: "Trace", is_sample: bool, is_check: bool) -> AsyncIterator[None]:
        """Runs some of a trace's code, and then adds what that read unseen. Its first sample runs alone.

        A check has no stored answers, so it only keeps out of the way of others.
        """
        if not self._times.are_kept:
            try:
                yield
            finally:
                trace.add_unwatched()
            return
        self._checks.update([trace] * is_check)
        async with self._freed:
            await self._freed.wait_for(lambda: self._has_room_for(trace))
            self._running[trace] += 1
        try:
            try:
                yield
            except Exception:
                await self._look()
                raise
            await self._look()
        finally:
            self._has_run.update([trace] * is_sample)
            self._running -= Counter([trace])
            async with self._freed:
                self._freed.notify_all()

    def _has_room_for(self, trace: "Trace") -> bool:
        together = {trace, *self._running}
        others = together - self._checks
        return len(together) == 1 or all(t in self._has_run and not t.can_read_unseen for t in others)

    async def _look(self) -> None:
        """Samples that end while they wait for a look share it."""
        seen = self._looks
        async with self._looking:
            if self._looks > seen:
                return
            is_slow = len(self._times.paths) > _FEW_FILES
            if is_slow:
                await asyncio.sleep(self._next_look - time.monotonic())
            self._looks += 1
            self._add_to_traces(await in_thread(self._take) if is_slow else self._times.take())

    def _take(self) -> set[str]:
        started = time.thread_time()
        read = self._times.take()
        self._next_look = time.monotonic() + _PAUSE_FACTOR * (time.thread_time() - started)
        return read

    def _add_to_traces(self, read: set[str]) -> None:
        for trace in self.traces if read else ():
            trace.take_events()
        unseen = read - self.announced
        self.announced -= read
        for trace in self._running:
            unseen -= trace.opened  # a hook tells of a file only once
        for trace in self._running.keys() - self._checks:
            is_in_doubt = trace.can_read_unseen and len(self._running) > 1  # it has only just become able to
            trace.add_native_reads(read - trace.opened if is_in_doubt else unseen)
