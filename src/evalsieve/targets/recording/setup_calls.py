"""Runs a `setup` command with its model calls recorded, as when it embeds documents for an index."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from evalsieve.answer import Answer
from evalsieve.errors import EvalsieveError, Outage
from evalsieve.project.config import SuiteConfig
from evalsieve.redaction import Redactor
from evalsieve.targets.code.event_log import EventLog
from evalsieve.targets.code.processes import Process, Processes
from evalsieve.targets.recording.recorder import Call, Recorder, retry_time_ms
from evalsieve.targets.recording.recording import Recording
from evalsieve.targets.recording.upstreams import find_upstreams

_POLL_SECONDS = 0.02


class SetupCalls(Struct, frozen=True):
    """Records through the hooks only, with no proxy: a build could write the proxy's short-lived URL into a file."""

    recorder: Recorder
    redact: Redactor
    charge: Callable[[Sequence[Answer]], None]  # raises past `max_spend`

    async def run(
        self,
        label: str,
        command: str,
        folder: Path,
        environ: Mapping[str, str],
        processes: Processes,
        config: SuiteConfig,
    ) -> Process:
        """Returns the ended process. Raises if it spends too much, or goes on without a call that failed."""
        log = None if config.record is False else EventLog(processes.scratch)
        recording = Recording(log, find_upstreams(True, environ, label))
        calls: list[Call] = []
        process = await processes.start(command, folder, recording.environ(environ))
        running = asyncio.ensure_future(process.finish(b""))
        try:
            while not running.done():
                await asyncio.wait([running], timeout=_POLL_SECONDS)
                exchanges = await recording.take() if running.done() else recording.take_finished()
                new = self.recorder.read(exchanges, self.redact)
                self.charge([answer for _, answer in new if isinstance(answer, Answer)])
                for exchange, _ in new:
                    exchange.body.clear()  # all of an index's vectors would otherwise stay in memory
                calls += new
            running.result()
        finally:
            running.cancel()
            process.kill()
            self.recorder.stop_recording(recording)
        try:
            retry_time_ms(sorted(calls, key=lambda call: call[0].started), self.redact)
        except EvalsieveError as error:
            raise Outage(f"{label} may have built too little. {error}") from None
        return process
