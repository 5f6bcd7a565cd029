"""One command that installs a project's packages."""

import shlex
from typing import NamedTuple


class Install(NamedTuple):
    manager: str  # such as "uv" or "pnpm"
    manifest: str  # the file that decides what is installed, which is the lock file if there is one
    folder: str  # where the command runs
    command: str
    tool: str = ""  # the manager, as pip or npm installs it; empty if it comes with the runtime

    @property
    def line(self) -> str:
        """The command, for the repository's root."""
        return f"(cd {shlex.quote(self.folder)} && {self.command})" if self.folder else self.command
