"""What the processes of one target have loaded, on one side.

scripts/startup/evalsieve_reads.py and scripts/node/events.cjs log pairs of a kind and a subject:

    read, look, list, write   a path that was opened, looked for, listed, or written from scratch
    env file                  one that Node or a dotenv library loaded, whatever its name
    installed                 a folder of installed packages
    package                   an import, found or not, like `python:yaml` or `node:zod`
    deferred                  an import within a library's function, which a stopped rehearsal may not have got to
    prisma                    Prisma's client was loaded, which is generated into node_modules
    variable                  an environment variable that was looked up, if they are watched
    start, spawn, online      the process began, started another program, or opened a connection
    stop                      a rehearsal got to a model call
"""

import os
import posixpath
import sys
from pathlib import Path

import msgspec

from evalsieve.errors import InputError
from evalsieve.impact.environment import is_manifest
from evalsieve.impact.mentions import SOURCE
from evalsieve.project.project import Suite
from evalsieve.targets.code.build_script import build_command, python_build_command
from evalsieve.targets.code.digests import (
    BUILT,
    ENV_FILE,
    IGNORED,
    INSTALLED,
    SETTINGS,
    UNSEEN,
    DependencyDigests,
)
from evalsieve.targets.code.env_files import is_env_file, is_settings_file
from evalsieve.targets.code.environment import TargetEnvironment
from evalsieve.targets.code.event_log import EventLog
from evalsieve.targets.code.ignored import IgnoredKind
from evalsieve.targets.code.workspace import Workspace

_STANDARD_LIBRARY = {f"python:{name}" for name in sys.stdlib_module_names}


class Trace:
    """One log serves all of the processes: a file that any sample read might be read by any other."""

    def __init__(
        self,
        workspace: Workspace,
        environment: TargetEnvironment,
        digests: DependencyDigests,
        suite: Suite,
        compared: bool,
        watch_variables: bool = False,
    ) -> None:
        """If the side is `compared` with another, a file that only one of them can have is an error."""
        self._workspace, self._environment, self._digests = workspace, environment, digests
        self._suite, self._compared, self._checkout = suite, compared, workspace.ignored.root
        self.log = EventLog(workspace.processes.scratch)
        self.environ = {"EVALSIEVE_READS": self.log.path}
        if watch_variables:
            self.environ["EVALSIEVE_WATCH_VARIABLES"] = "1"
        self.dependencies: set[str] = set()  # named as in digests.py
        self.packages: set[str] = set()
        self.deferred_packages: set[str] = set()
        self.package_folders: list[str] = []
        self.variables: set[str] = set()
        self.started = self.online = self.stopped = False
        self._events: set[bytes] = set()
        self._written: set[str] = set()
        self._problem: str | None = None

    def update(self) -> None:
        """Takes in what has happened since the last call. Raises if a side used what was not its own."""
        for line in self.log.take():
            if line not in self._events:
                self._events.add(line)
                self._add(*msgspec.json.decode(line.decode(errors="replace"), type=tuple[str, str]))
        for path in sorted(self._workspace.untracked.read() - self._written):
            self._add_untracked(path)
        if self._problem:
            raise InputError(self._problem)

    def _add(self, kind: str, subject: str) -> None:
        match kind:
            case "start":
                self.started = True
            case "stop":
                self.stopped = True
            case "online":
                self.online = True
            case "spawn":
                self.dependencies.add(UNSEEN)
            case "variable":
                self.variables.add(subject)
            case "package" if subject not in _STANDARD_LIBRARY:
                self.packages.add(subject)
            case "env file":
                self._environment.load_env_file(Path(subject))
            case "deferred" if subject not in _STANDARD_LIBRARY:
                self.deferred_packages.add(subject)
            case "prisma":
                self._add_prisma_schemas()
            case "installed":
                self._add_package_folder(subject)
            case "read" | "look" | "list" | "write" if subject.isprintable() and len(subject) < 1024:
                if kind == "read" and is_env_file(subject):
                    self._environment.load_env_file(Path(subject))
                for path in dict.fromkeys([subject, os.path.realpath(subject)]):
                    self._add_path(kind, Path(path))

    def _add_prisma_schemas(self) -> None:
        for path in self._suite.project.revision.files:
            if path.endswith(".prisma"):
                self.dependencies.add(path)
                if not (self._suite.config.setup or self._digests.is_as_in_checkout(path)):
                    schema = posixpath.relpath(path, self._suite.project.folder or ".")
                    self._problem = self._problem or (
                        f"{self._suite.where}: {path} has changed, so base would run with head's Prisma client. "
                        f"Add this line to the suite: `setup: npx prisma generate --schema {schema}`."
                    )

    def _add_package_folder(self, folder: str) -> None:
        self.package_folders.append(folder)
        real, root = Path(os.path.realpath(folder)), self._checkout
        if real.is_relative_to(self._workspace.copy) and not self._suite.config.setup:
            real = root / real.relative_to(self._workspace.copy)
        if not real.is_relative_to(self._workspace.processes.scratch):  # the lock files decide what is there
            self.dependencies.add(INSTALLED + _portable(real, root))

    def _add_path(self, kind: str, file: Path) -> None:
        workspace = self._workspace
        in_copy = file.is_relative_to(workspace.copy)
        if not (in_copy or file.is_relative_to(self._checkout)):
            return
        path = workspace.source_of(file.relative_to(workspace.copy if in_copy else self._checkout).as_posix())
        if kind == "read" and is_settings_file(path) and workspace.is_ignored(path):
            self._environment.load_settings_file(file)
        elif kind == "read":
            self._environment.load_other_file(self._checkout / path)
        if kind == "write":
            self._written.add(path)
        elif path in self._written or not {".git", "node_modules"}.isdisjoint(path.split("/")):
            return
        elif is_manifest(path):  # what it installs is compared package by package
            self.dependencies.update([SETTINGS + path] if kind == "read" else [])
        elif untracked := workspace.untracked.holding(path):
            if kind == "read":
                self._add_untracked(untracked if self._suite.config.setup else path)
        elif self._digests.is_source(path) or not workspace.is_ignored(path):
            if kind == "list" or path != ".":
                self.dependencies.add(path + "/" * (kind == "list"))
            if kind == "read" and self._is_built_unseen(path):
                self.dependencies.add(UNSEEN)
            if kind == "read" and not in_copy and not self._digests.is_as_in_checkout(path):
                self._problem = self._problem or (
                    f"{self._suite.where}: base's code read {path} in the checkout, where it is head's. "
                    "Find it from the code's own folder or the working folder, not by an absolute path."
                )
        elif kind == "read" and workspace.ignored.kind(path) is IgnoredKind.ENV_FILE:
            self.dependencies.add(ENV_FILE + path)
        elif kind == "read" and not in_copy and workspace.ignored.kind(path) is IgnoredKind.UNDECLARED:
            self._add_ignored(path)

    def _is_built_unseen(self, path: str) -> bool:
        """Whether it is code that a program which is not traced, such as a bundler, has just written."""
        file = self._workspace.copy / path
        is_new = path.endswith(SOURCE) and not self._digests.is_source(path)
        return is_new and file.is_file() and file.resolve() == file

    def _add_untracked(self, path: str) -> None:
        if not self._suite.config.setup:
            self._add_ignored(path)
        elif self.started:  # in other languages, `uses` names what the program is built from
            self.dependencies.add(BUILT + path)
            self.dependencies |= self._workspace.build_inputs

    def _add_ignored(self, path: str) -> None:
        self.dependencies.add(IGNORED + path)
        if self._compared and not self._problem:
            top = next((each for each in self._workspace.ignored.paths if path.startswith(f"{each}/")), path)
            glob = posixpath.relpath(top, self._suite.project.folder or ".")
            example = python_build_command(self._suite.project, top, self.dependencies) or f"make {glob}"
            remedy = (
                "If it is built from the repository, add the command that builds it to the suite, like "
                f"`setup: {example}`. If it is not, add `shared: [{glob}]`."
            )
            if command := build_command(self._suite.project, path):
                remedy = f"Add the command that builds it to the suite: `setup: {command}`."
            self._problem = (
                f"{self._suite.where}: the target reads {path}, which git ignores, so base has no version of its "
                f"own. {remedy}"
            )


def _portable(folder: Path, root: Path) -> str:
    """Returns a folder's path from the checkout or the home folder, since results and snapshots are shared."""
    if folder.is_relative_to(root):
        return folder.relative_to(root).as_posix()
    return (
        Path("~") / folder.relative_to(Path.home()) if folder.is_relative_to(Path.home()) else folder
    ).as_posix()
