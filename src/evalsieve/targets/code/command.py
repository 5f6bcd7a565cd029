"""A program in any language as a target: the case on standard input, the answer on standard output."""

import asyncio
import shlex
import time
from collections.abc import Awaitable, Callable

from evalsieve.answer import Answer, keep_cost_on_error
from evalsieve.digest import digest
from evalsieve.errors import Outage
from evalsieve.project.cases import Case
from evalsieve.targets.code.launch import Launch
from evalsieve.targets.code.results import build_answer, case_json, printed_result


class CommandTarget:
    def __init__(
        self, command: str | list[str], identity: bytes, open_launch: Callable[[], Awaitable[Launch]]
    ) -> None:
        self._command, self._identity, self._open_launch = command, identity, open_launch
        self._name = f"`{command if isinstance(command, str) else shlex.join(command)}`"

    def key(self, case: Case) -> bytes:
        return digest(self._identity, case_json(case))

    def accepts(self, answer: Answer) -> bool:
        return True

    async def prepare(self) -> None:
        await self._open_launch()

    async def answer(self, case: Case) -> Answer:
        launch = await self._open_launch()
        redact, timeout = launch.settings.redact, launch.config.timeout
        lane = await launch.recorder.open_lane(launch.settings.upstreams)
        try:
            started = time.monotonic()
            async with asyncio.timeout(timeout):
                process = await launch.start(self._command, lane)
                await process.finish(case_json(case))
            milliseconds = (time.monotonic() - started) * 1000
        except TimeoutError:
            said = f"{self._name} did not finish within {timeout:g} s. If it needs longer, raise `timeout`."
            raise Outage(redact(said)) from None
        finally:
            launch.recorder.close_lane(lane)
        recorded = await launch.recorder.collect(lane, redact)
        with keep_cost_on_error([recorded]):
            if process.code or process.overflowed:
                raise launch.failure(f"{self._name} {process.ending}")
            if not (text := process.output.decode("utf-8-sig", errors="replace").rstrip("\r\n")):
                raise launch.failure(f"{self._name} printed no answer, and {process.ending}")
        return build_answer(redact(self._name), [printed_result(redact(text))], milliseconds, recorded)
