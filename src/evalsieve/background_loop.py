"""An event loop in a thread of its own, on which synchronous code can wait even from inside another loop."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")
_POLL_SECONDS = 0.1


class BackgroundLoop:
    def __init__(self, name: str) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name=name, daemon=True)
        self._thread.start()

    @property
    def is_closed(self) -> bool:
        return self._loop.is_closed()

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, work: Coroutine[Any, Any, T], meanwhile: Callable[[], None] = lambda: None) -> T:
        """Returns the work's result. `meanwhile` is called now and then, and may raise to stop the work."""
        running = self.start(work)
        try:
            while not wait([running], _POLL_SECONDS).done:
                meanwhile()
            return running.result()
        finally:
            running.cancel()  # as after Ctrl-C, so that it stops spending

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
