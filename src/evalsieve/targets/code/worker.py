"""A long-lived process that has imported one of the user's functions, and runs one call at a time."""

import asyncio
from typing import Any

import msgspec

from evalsieve.answer import Answer, keep_cost_on_error
from evalsieve.errors import Outage
from evalsieve.targets.code.launch import Launch
from evalsieve.targets.code.processes import SCRIPTS, Process
from evalsieve.targets.code.scripts.evalsieve_worker import REPLY
from evalsieve.targets.recording.exchange import Lane

_START_SECONDS = 60.0  # at least this, however short the suite's timeout: imports are slow on a busy machine


class Outcome(msgspec.Struct):
    value: Any
    milliseconds: float
    recorded: Answer


class Worker:
    def __init__(self, launch: Launch, reference: str, process: Process, lane: Lane) -> None:
        self._launch, self._reference, self._process, self._lane = launch, reference, process, lane
        self.reads: list[str] = []  # since it started: a module is read once, but counts for every call
        self._killed = False

    @classmethod
    async def start(cls, launch: Launch, reference: str, module: str, name: str, record: bool) -> "Worker":
        python = launch.workspace.python(launch.config)
        lane = await launch.recorder.open_lane(launch.settings.upstreams if record else {})
        process = await launch.start([python, str(SCRIPTS / "evalsieve_worker.py"), module, name], lane)
        worker = cls(launch, reference, process, lane)
        try:
            await worker._ask({}, max(launch.config.timeout, _START_SECONDS), "could not be loaded")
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
        self._launch.recorder.close_lane(self._lane)

    async def run(self, method: str, argument: object, timeout: float) -> Outcome:
        return await self._ask({"method": method, "argument": argument}, timeout, "failed")

    async def _ask(self, request: dict[str, object], timeout: float, failed: str) -> Outcome:
        launch, line = self._launch, None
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
        recorded = await launch.recorder.collect(self._lane, launch.settings.redact)
        with keep_cost_on_error([recorded]):
            if line is None:
                raise launch.failure(f"{self._reference} {self._process.ending}")
            reply, reads = msgspec.json.decode(launch.settings.redact(line))
            self.reads += reads
            if "error" in reply:
                raise launch.failure(f"{self._reference} {failed}: {reply['error']}", reply["trace"])
        return Outcome(reply["value"], reply["ms"], recorded)

    async def _reply(self) -> str | None:
        """None if the process ended instead."""
        process = self._process
        while not (process.output.endswith(b"\n") and (start := process.output.rfind(REPLY)) >= 0):
            if process.ended.is_set():
                return None
            process.changed.clear()
            await process.changed.wait()
        line = process.output[start + len(REPLY) :].partition(b"\n")[0].decode()
        process.output.clear()
        return line
