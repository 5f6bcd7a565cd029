"""Starts a suite's code, and turns its crashes into errors."""

import errno
import re
from collections.abc import Sequence

from msgspec import Struct

from evalsieve.errors import CaseError, EvalsieveError, InputError, Outage
from evalsieve.project.config import SuiteConfig
from evalsieve.providers.registry import PROVIDERS
from evalsieve.targets.code.environment import TargetEnvironment
from evalsieve.targets.code.processes import Process
from evalsieve.targets.code.workspace import Workspace
from evalsieve.targets.recording.exchange import Recording
from evalsieve.targets.recording.recorder import Recorder

_KEY_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]*_API_KEY\b")
_NOT_A_PROGRAM = (errno.ENOENT, errno.EACCES, errno.ENOEXEC)
_MAX_MESSAGE_LENGTH = 2000


class Launcher(Struct, frozen=True):
    """All that is needed to start a suite's processes, for its target and for its Python checks."""

    config: SuiteConfig
    environment: TargetEnvironment
    workspace: Workspace
    recorder: Recorder

    async def start(self, command: str | Sequence[str], recording: Recording) -> Process:
        """Starts a process in the workspace, with its model calls going to `recording`."""
        environ = self.workspace.environ(self.config) | recording.variables
        if recording.variables and any(
            name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in environ
        ):
            exempt = environ.get("no_proxy") or environ.get("NO_PROXY")
            exempt = exempt if exempt == "*" else ",".join(filter(None, [exempt, "127.0.0.1"]))
            environ |= {"no_proxy": exempt, "NO_PROXY": exempt}
        try:
            return await self.workspace.processes.start(command, self.workspace.folder, environ)
        except OSError as error:
            kind = CaseError if error.errno in _NOT_A_PROGRAM else Outage
            raise kind(self.workspace.relative(f"The target could not be started: {error}.")) from None

    def failure(self, message: str, trace: str = "") -> EvalsieveError:
        """Returns the error for a crash: `CaseError`, or `InputError` if an API key is missing.

        A missing key says nothing about the change, so it must not count against a case.
        """
        text = self.environment.redact(self.workspace.relative(message))
        if len(text) > _MAX_MESSAGE_LENGTH:
            text = f"{text[: _MAX_MESSAGE_LENGTH // 2]} … {text[-_MAX_MESSAGE_LENGTH // 2 :]}"
        named = _keys_named_in(message)
        if named and not self.environment.defined.intersection(named):
            return InputError(f"{named[0]} is not set. Export it, or in CI add it as a secret. {text}")
        return CaseError(f"{text}\n{self.environment.redact(self.workspace.relative(trace))}".rstrip())


def _keys_named_in(crash: str) -> list[str]:
    """Returns the API key variables that the application's error text points to."""
    named: list[str] = _KEY_VARIABLE.findall(crash)
    for provider in PROVIDERS.values():
        if provider.sdk and provider.sdk.missing_key_error and provider.sdk.missing_key_error in crash:
            named.append(provider.default_key_variable)
    return named
