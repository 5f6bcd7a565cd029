"""What the proxy records: exchanges, grouped by the process that made them."""

import asyncio
import time
from collections.abc import Mapping

from msgspec import Struct, field


class Exchange(Struct):
    """One request that passed through the proxy, and its response. The request's content is not kept."""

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


class Recording:
    """The exchanges of one process. It runs one sample at a time, so they belong to that sample."""

    def __init__(self, variables: dict[str, str]) -> None:
        """`variables` are the environment variables that point the process at the proxy."""
        self.variables = variables
        self.exchanges: list[Exchange] = []

    async def collect(self, timeout: float) -> list[Exchange]:
        """Returns the exchanges since the last call, after waiting up to `timeout` for unfinished ones.

        A client can be done with a stream just before the proxy is.
        """
        taken, self.exchanges = self.exchanges, []
        if waits := [asyncio.create_task(one.finished.wait()) for one in taken if not one.finished.is_set()]:
            try:
                await asyncio.wait(waits, timeout=timeout)
            finally:
                for wait in waits:
                    wait.cancel()
        return taken
