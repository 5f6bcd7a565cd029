"""A long-lived process that has imported one of the user's functions, and runs one call at a time."""

import asyncio
from collections.abc import Sequence
from typing import Any

import msgspec

from evalsieve.answer import Answer
from evalsieve.attachment import Attachment
from evalsieve.errors import CaseError, EvalsieveError, InputError
from evalsieve.targets.code.attached import as_paths
from evalsieve.targets.code.launcher import Launcher
from evalsieve.targets.code.processes import Process
from evalsieve.targets.code.scripts.evalsieve_worker.protocol import REPLY
from evalsieve.targets.recording.transient import Transient, timed_out

_START_SECONDS = 60.0  # at least this, however short the suite's timeout: imports are slow on a busy machine


class CallResult(msgspec.Struct):
    value: Any
    milliseconds: float
    recorded: Answer  # the model calls that the function made


class Worker:
    """Our side of a process that speaks scripts/evalsieve_worker/protocol.py, in either language."""

    def __init__(self, launcher: Launcher, reference: str, command: list[str], record: bool) -> None:
        self._launcher, self._reference, self._command, self._record = launcher, reference, command, record
        self._killed = True

    @classmethod
    async def start(cls, launcher: Launcher, reference: str, command: list[str], record: bool) -> "Worker":
        worker = cls(launcher, reference, command, record)
        await launcher.with_retries(reference, worker._load, max(launcher.config.timeout, _START_SECONDS))
        return worker

    async def _load(self) -> None:
        """Starts the process, and waits until it has imported the function."""
        launcher = self._launcher
        self._recording = await launcher.start_recording(self._record)
        self._process: Process = await launcher.start(self._command, self._recording)
        self._killed, self._calls = False, 0
        try:
            loaded = await self._ask({}, max(launcher.config.timeout, _START_SECONDS), "could not be loaded")
        except BaseException:
            self.kill()
            raise
        launcher.recorder.waste([loaded.recorded])

    @property
    def usable(self) -> bool:
        return not self._killed and self._process.code is None

    def kill(self) -> None:
        self._killed = True
        self._process.kill()
        self._launcher.recorder.stop_recording(self._recording)

    async def run(
        self, method: str, argument: object, timeout: float, files: Sequence[Attachment] = ()
    ) -> CallResult:
        """Calls one of the worker's methods, such as "call", with a case's `files` on offer."""

        async def attempt() -> CallResult:
            if self._killed:
                await self._load()
            self._calls += method != "declares"
            try:
                with as_paths(files, self._launcher.workspace.processes.scratch) as paths:
                    request = {"method": method, "argument": argument, "files": paths}
                    return await self._ask(request, timeout, "failed")
            except Transient:
                self.kill()  # the code may have cached its fallback, or stopped calling the model
                raise

        return await self._launcher.with_retries(self._reference, attempt, timeout)

    async def _ask(self, request: dict[str, object], timeout: float, on_error: str) -> CallResult:
        launcher, redact, line = self._launcher, self._launcher.environment.redact, None
        try:
            async with asyncio.timeout(timeout):
                self._process.stdin.write(msgspec.json.encode(request) + b"\n")
                line = await self._reply()
            launcher.trace.update()
            recorded = await launcher.recorder.collect(self._recording, redact, running=line is not None)
        except TimeoutError:
            await launcher.recorder.discard(self._recording, redact)
            raise timed_out(self._reference, timeout) from None
        finally:
            if line is None:
                self.kill()
        with launcher.recorder.counting(recorded):
            if line is None:
                raise launcher.failure(f"{self._reference} {self._process.exit_description}")
            reply = redact.within(msgspec.json.decode(line))
            if "error" in reply:
                raise self._failure(f"{self._reference} {on_error}: {reply['error']}", reply)
        return CallResult(reply["value"], reply["ms"], recorded)

    def _failure(self, message: str, reply: dict[str, str]) -> EvalsieveError:
        error = self._launcher.failure(message, reply["trace"], reply["causes"])
        if reply.get("kind") == "stray":
            self.kill()
            if self._calls > 1:  # it may be an earlier sample's; in a new process it can only be this one's
                return Transient(str(error))
        if reply.get("kind") == "setup" and isinstance(error, CaseError) and self._launcher.is_head:
            return InputError(str(error))  # on base it is a crash, which the change may repair
        return error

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
