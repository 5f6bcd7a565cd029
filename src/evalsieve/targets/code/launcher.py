"""Starts a suite's code, and turns its crashes into errors."""

import errno
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from msgspec import Struct

from evalsieve.errors import CaseError, EvalsieveError, MissingKey, Outage
from evalsieve.project.config import SuiteConfig
from evalsieve.providers.failures import Failure
from evalsieve.providers.registry import PROVIDERS
from evalsieve.targets.code.environment import TargetEnvironment
from evalsieve.targets.code.event_log import EventLog
from evalsieve.targets.code.processes import Process
from evalsieve.targets.code.trace import Trace
from evalsieve.targets.code.workspace import Workspace
from evalsieve.targets.recording.recorder import Recorder
from evalsieve.targets.recording.recording import Recording
from evalsieve.targets.recording.transient import Transient, kind_of_crash, run_with_retries

T = TypeVar("T")

_KEY_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]*_API_KEY\b")
_NOT_A_PROGRAM = (errno.ENOENT, errno.EACCES, errno.ENOEXEC)
_MAX_MESSAGE_LENGTH = 2000


class Launcher(Struct, frozen=True, eq=False):
    """All that is needed to start a suite's processes, for its target and for its checks and tools."""

    config: SuiteConfig
    environment: TargetEnvironment
    workspace: Workspace
    recorder: Recorder
    trace: Trace
    is_head: bool
    rehearsal: bool = False  # each process is ended at its first model call, which is not sent

    async def start_recording(self, record: bool = True, proxied: bool = False) -> Recording:
        """Returns a recording for one process. `proxied` is for one that may be neither Python nor Node."""
        config = self.config
        if not (self.rehearsal or (record and config.record is not False)):
            return Recording()
        upstreams = {}
        if candidates := self.environment.upstreams:
            # One that only an env file sets is left alone: the code may not load that file, or may prefer another.
            wanted = {
                *self.workspace.environ(config),
                *(config.record if isinstance(config.record, dict) else ()),
            }
            upstreams = {name: url for name, url in candidates.items() if name in wanted}
        stop_log = self.trace.log.path if self.rehearsal else None
        recording = Recording(EventLog(self.workspace.processes.scratch), upstreams, stop_log)
        if proxied:
            await self.recorder.proxy(recording)
        return recording

    async def with_retries(self, name: str, attempt: Callable[[], Awaitable[T]], timeout: float) -> T:
        """Runs `attempt` again while it ends in throttling or a timeout. A rehearsal gets one attempt."""
        if self.rehearsal:
            return await attempt()
        return await run_with_retries(attempt, timeout, self.recorder.throttles[name])

    async def start(self, command: str | Sequence[str], recording: Recording) -> Process:
        """Starts a process in the workspace, with its model calls going to `recording`."""
        environ = recording.environ(self.workspace.environ(self.config) | self.trace.environ)
        try:
            process = await self.workspace.processes.start(command, self.workspace.folder, environ)
        except OSError as error:
            kind = CaseError if error.errno in _NOT_A_PROGRAM else Outage
            raise kind(self.workspace.relative(f"The target could not be started: {error}.")) from None
        recording.kill = process.kill
        return process

    def failure(self, message: str, trace: str = "", causes: str = "") -> EvalsieveError:
        """Returns the error for a crash: `CaseError`, unless it says nothing about the change.

        A missing API key is `MissingKey`. Throttling or a timeout is `Transient`, and is looked for in
        `causes`: the errors that led to the crash, or what the process printed.
        """
        text = self.environment.redact.error(self.workspace.relative(message))
        if len(text) > _MAX_MESSAGE_LENGTH:
            text = f"{text[: _MAX_MESSAGE_LENGTH // 2]} … {text[-_MAX_MESSAGE_LENGTH // 2 :]}"
        named = _keys_named_in(message)
        if named and not self.environment.defined.intersection(named):
            return MissingKey(
                f"{named[0]} is not set. Export it, or in CI add it as a secret. {text}", named[0]
            )
        if kind := kind_of_crash(causes):
            return Transient(
                f"{text}\nThat is throttling or a timeout. Rerun when it is over.", Failure(kind, text)
            )
        return CaseError(f"{text}\n{self.environment.redact.error(self.workspace.relative(trace))}".rstrip())


def _keys_named_in(crash: str) -> list[str]:
    """Returns the API key variables that the application's error text points to."""
    named: list[str] = _KEY_VARIABLE.findall(crash)
    for provider in PROVIDERS.values():
        if provider.sdk and provider.sdk.missing_key_error and provider.sdk.missing_key_error in crash:
            named.append(provider.default_key_variable)
    return named
