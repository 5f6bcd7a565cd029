"""A long-lived process that has imported one of the user's functions, and runs one call at a time."""

import asyncio
from typing import Any

import msgspec

from evalsieve.answer import Answer, keep_cost_on_error
from evalsieve.errors import Outage
from evalsieve.targets.code.launcher import Launcher
from evalsieve.targets.code.processes import SCRIPTS, Process
from evalsieve.targets.code.scripts.evalsieve_worker import REPLY
from evalsieve.targets.recording.exchange import Recording

_START_SECONDS = 60.0  # at least this, however short the suite's timeout: imports are slow on a busy machine


class CallResult(msgspec.Struct):
    value: Any
    milliseconds: float
    recorded: Answer  # the model calls that the function made


class Worker:
    """Our side of a process that runs scripts/evalsieve_worker.py."""

    def __init__(self, launcher: Launcher, reference: str, process: Process, recording: Recording) -> None:
        self._launcher, self._reference = launcher, reference
        self._process, self._recording = process, recording
        self.reads: list[str] = []  # since it started: a module is read once, but counts for every call
        self._killed = False

    @classmethod
    async def start(
        cls, launcher: Launcher, reference: str, module: str, name: str, record: bool
    ) -> "Worker":
        python = launcher.workspace.python(launcher.config)
        recording = await launcher.recorder.start_recording(launcher.environment.upstreams if record else {})
        process = await launcher.start(
            [python, str(SCRIPTS / "evalsieve_worker.py"), module, name], recording
        )
        worker = cls(launcher, reference, process, recording)
        try:
            await worker._ask({}, max(launcher.config.timeout, _START_SECONDS), "could not be loaded")
        except BaseException:
            worker.kill()
            raise
        return worker

    @property
    def usable(self) -> bool:
        return not self._killed and self._process.code is None

    def kill(self) -> None:
        self._killed = True
        self._process.kill()
        self._launcher.recorder.stop_recording(self._recording)

    async def run(self, method: str, argument: object, timeout: float) -> CallResult:
        """Calls a method of the script's `Function`: "call" or "run_conversation"."""
        return await self._ask({"method": method, "argument": argument}, timeout, "failed")

    async def _ask(self, request: dict[str, object], timeout: float, on_error: str) -> CallResult:
        launcher, line = self._launcher, None
        try:
            async with asyncio.timeout(timeout):
                self._process.stdin.write(msgspec.json.encode(request) + b"\n")
                line = await self._reply()
        except TimeoutError:
            raise Outage(
                f"{self._reference} did not finish within {timeout:g} s. If it needs longer, raise `timeout`."
            ) from None
        finally:
            if line is None:
                self.kill()
        recorded = await launcher.recorder.collect(self._recording, launcher.environment.redact)
        with keep_cost_on_error([recorded]):
            if line is None:
                raise launcher.failure(f"{self._reference} {self._process.exit_description}")
            reply, reads = msgspec.json.decode(launcher.environment.redact(line))
            self.reads += reads
            if "error" in reply:
                raise launcher.failure(f"{self._reference} {on_error}: {reply['error']}", reply["trace"])
        return CallResult(reply["value"], reply["ms"], recorded)

    async def _reply(self) -> str | None:
        """Returns the next reply line, or None if the process ends first."""
        process = self._process
        while not (process.output.endswith(b"\n") and (start := process.output.rfind(REPLY)) >= 0):
            if process.ended.is_set():
                return None
            process.changed.clear()
            await process.changed.wait()
        line = process.output[start + len(REPLY) :].partition(b"\n")[0].decode()
        process.output.clear()
        return line
