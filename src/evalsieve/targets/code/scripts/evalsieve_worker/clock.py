"""The clock that times a call."""

from __future__ import annotations

import time
from importlib.machinery import SourceFileLoader
from typing import Any


class Clock:
    """Measures latency without time spent on imports, which SDKs put off until their first call."""

    def __init__(self) -> None:
        self._importing, self._paused = False, 0.0
        execute = SourceFileLoader.exec_module

        def exec_module(loader: Any, module: Any) -> None:
            if self._importing:
                return execute(loader, module)
            self._importing, started = True, time.perf_counter()
            try:
                return execute(loader, module)
            finally:
                self._importing = False
                self._paused += time.perf_counter() - started

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]

    def milliseconds(self) -> float:
        return (time.perf_counter() - self._paused) * 1000
