"""One request that passed through the proxy. Neither its headers nor its body are kept."""

import asyncio
import time
from collections.abc import Mapping

from msgspec import Struct, field


class Exchange(Struct):
    upstream: str
    path: str
    request_hash: int  # equal for a request and its retries
    started: float = field(default_factory=time.monotonic)
    status: int = 0  # 0 until the upstream answers
    headers: Mapping[str, str] = {}
    body: bytearray = field(default_factory=bytearray)
    connection_error: str = ""  # how the upstream's connection failed
    fully_received: bool = False
    finished: asyncio.Event = field(default_factory=asyncio.Event)


class Lane:
    """The way to the upstreams for one process. It runs one sample at a time, so its calls are that sample's."""

    def __init__(self, variables: dict[str, str]) -> None:
        self.variables = variables
        self.exchanges: list[Exchange] = []

    async def collect(self, patience: float) -> list[Exchange]:
        """The calls since last time. A client can be done with a stream just before the proxy is."""
        taken, self.exchanges = self.exchanges, []
        if waits := [asyncio.create_task(one.finished.wait()) for one in taken if not one.finished.is_set()]:
            try:
                await asyncio.wait(waits, timeout=patience)
            finally:
                for wait in waits:
                    wait.cancel()
        return taken
