"""A program in any language as a target: the case on standard input, the answer on standard output."""

import asyncio
import shlex
import time
from collections.abc import Awaitable, Callable

from evalsieve.answer import Answer, keep_cost_on_error
from evalsieve.digest import digest
from evalsieve.errors import Outage
from evalsieve.project.cases import Case
from evalsieve.targets.code.launcher import Launcher
from evalsieve.targets.code.results import build_answer, case_json, parse_output


class CommandTarget:
    def __init__(
        self, command: str | list[str], identity: bytes, open_launcher: Callable[[], Awaitable[Launcher]]
    ) -> None:
        self._command, self._identity, self._open_launcher = command, identity, open_launcher
        self._name = f"`{command if isinstance(command, str) else shlex.join(command)}`"

    def key(self, case: Case) -> bytes:
        return digest(self._identity, case_json(case))

    def accepts(self, answer: Answer) -> bool:
        return True

    async def prepare(self) -> None:
        await self._open_launcher()

    async def answer(self, case: Case) -> Answer:
        launcher = await self._open_launcher()
        redact, timeout = launcher.environment.redact, launcher.config.timeout
        recording = await launcher.recorder.start_recording(launcher.environment.upstreams)
        try:
            started = time.monotonic()
            async with asyncio.timeout(timeout):
                process = await launcher.start(self._command, recording)
                await process.finish(case_json(case))
            milliseconds = (time.monotonic() - started) * 1000
        except TimeoutError:
            message = (
                f"{self._name} did not finish within {timeout:g} s. If it needs longer, raise `timeout`."
            )
            raise Outage(redact(message)) from None
        finally:
            launcher.recorder.stop_recording(recording)
        recorded = await launcher.recorder.collect(recording, redact)
        with keep_cost_on_error([recorded]):
            if process.code != 0 or process.overflowed:
                raise launcher.failure(f"{self._name} {process.exit_description}")
            if not (text := process.output.decode("utf-8-sig", errors="replace").rstrip("\r\n")):
                raise launcher.failure(f"{self._name} printed no answer, and {process.exit_description}")
        return build_answer(redact(self._name), [parse_output(redact(text))], milliseconds, recorded)
