"""What it takes to start a suite's code, shared by its target and its Python checks."""

import errno
import re
from collections.abc import Sequence

from msgspec import Struct

from evalsieve.errors import CaseError, EvalsieveError, InputError, Outage
from evalsieve.project.config import SuiteConfig
from evalsieve.providers.registry import PROVIDERS
from evalsieve.targets.code.processes import Process
from evalsieve.targets.code.settings import Settings
from evalsieve.targets.code.workspace import Workspace
from evalsieve.targets.recording.exchange import Lane
from evalsieve.targets.recording.recorder import Recorder

_KEY_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]*_API_KEY\b")
_NOT_A_PROGRAM = (errno.ENOENT, errno.EACCES, errno.ENOEXEC)
_LONGEST = 2000


class Launch(Struct, frozen=True):
    config: SuiteConfig
    settings: Settings
    workspace: Workspace
    recorder: Recorder

    async def start(self, command: str | Sequence[str], lane: Lane) -> Process:
        environ = self.workspace.environ(self.config) | lane.variables
        if lane.variables and any(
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

    def failure(self, said: str, trace: str = "") -> EvalsieveError:
        """A crash, unless it is for want of a key: that says nothing about the change."""
        text = self.settings.redact(self.workspace.relative(said))
        if len(text) > _LONGEST:
            text = f"{text[: _LONGEST // 2]} … {text[-_LONGEST // 2 :]}"
        named = _keys_named_in(said)
        if named and not self.settings.defined.intersection(named):
            return InputError(f"{named[0]} is not set. Export it, or in CI add it as a secret. {text}")
        return CaseError(f"{text}\n{self.settings.redact(self.workspace.relative(trace))}".rstrip())


def _keys_named_in(crash: str) -> list[str]:
    """Returns the API key variables that the application's error text points to."""
    named: list[str] = _KEY_VARIABLE.findall(crash)
    for provider in PROVIDERS.values():
        if provider.sdk and provider.sdk.missing_key_error and provider.sdk.missing_key_error in crash:
            named.append(provider.default_key_variable)
    return named
