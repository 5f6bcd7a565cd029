"""A program in any language as a target: the case on standard input, the answer on standard output."""

import asyncio
import shlex
import time

from evalsieve.answer import Answer
from evalsieve.attachment import key_parts
from evalsieve.digest import digest
from evalsieve.project.cases import Case
from evalsieve.targets.code.attached import as_paths
from evalsieve.targets.code.launcher import Launcher
from evalsieve.targets.code.results import build_answer, case_json, parse_output
from evalsieve.targets.code.target import CodeTarget
from evalsieve.targets.recording.transient import timed_out


class CommandTarget(CodeTarget):
    def key(self, case: Case) -> bytes:
        return digest(self._identity, case_json(case), *key_parts(case.files))

    async def prepare(self) -> None:
        await self.open_launcher()

    @property
    def _name(self) -> str:
        command = self._config.command or ""
        return f"`{command if isinstance(command, str) else shlex.join(command)}`"

    async def _run(self, launcher: Launcher, case: Case) -> Answer:
        return await launcher.with_retries(
            self._name, lambda: self._attempt(launcher, case), launcher.config.timeout
        )

    async def _attempt(self, launcher: Launcher, case: Case) -> Answer:
        redact, timeout = launcher.environment.redact, launcher.config.timeout
        recording = await launcher.start_recording(proxied=True)
        try:
            with as_paths(case.files, launcher.workspace.processes.scratch) as paths:
                started = time.monotonic()
                async with asyncio.timeout(timeout):
                    process = await launcher.start(self._config.command or "", recording)
                    await process.finish(case_json(case, paths))
                milliseconds = (time.monotonic() - started) * 1000
            launcher.trace.update()
            recorded = await launcher.recorder.collect(recording, redact)
        except TimeoutError:
            await launcher.recorder.discard(recording, redact)
            raise timed_out(redact(self._name), timeout) from None
        finally:
            launcher.recorder.stop_recording(recording)
        with launcher.recorder.counting(recorded):
            if process.code != 0 or process.overflowed:
                raise launcher.failure(f"{self._name} {process.exit_description}", causes=process.output_tail)
            if not (text := process.output.decode("utf-8-sig", errors="replace").rstrip("\r\n")):
                raise launcher.failure(
                    f"{self._name} printed no answer, and {process.exit_description}",
                    causes=process.output_tail,
                )
        return build_answer(redact(self._name), [redact.within(parse_output(text))], milliseconds, recorded)
