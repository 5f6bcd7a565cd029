"""What the processes of one target have loaded, on one side.

scripts/startup/evalsieve_reads.py and scripts/node/events.cjs log pairs of a kind and a subject:

    read, look, list, write   a path that was opened, looked for, listed, or written from scratch
    outside read              a file outside the repository that its own code, and not a library, opened
    outside write             one that any code wrote from scratch; or that its own code found missing, and may now make
    outside change            one that was appended to, or changed since the process began, as by a program that it ran
    temporary                 the start of a new temporary path
    resolve                   a package.json that a module loader read
    env file                  one that Node or a dotenv library loaded, whatever its name
    installed                 a folder of installed packages
    installed file            one of their files that was read
    package                   an import, found or not, like `python:yaml` or `node:zod`
    deferred                  an import within a library's function, which a stopped rehearsal may not have got to
    variable                  an environment variable that was looked up, if they are watched
    start, spawn, online      the process began, started another program, or opened a connection
    native                    it loaded native code that may open files
    request                   the method and origin of an HTTP request to neither a model nor a database
    model                     the origin of a model call, if it is known
    stop                      a rehearsal got to a model call, with that request's body

native_reads.py adds the files that were read out of their sight.
"""

import os
import posixpath
import re
import sys
import tempfile
from contextlib import AbstractAsyncContextManager
from pathlib import Path

import msgspec

from evalsieve.errors import InputError
from evalsieve.impact.environment import is_manifest
from evalsieve.impact.mentions import SOURCE
from evalsieve.project.project import Suite
from evalsieve.targets.code.build_script import ignored_file_remedy
from evalsieve.targets.code.digests import (
    ALIKE,
    BUILT,
    BUILT_FROM,
    ENV_FILE,
    EVERYTHING,
    GENERATED,
    IGNORED,
    INSTALLED,
    LINKS,
    MODULE_SETTINGS,
    OUTSIDE,
    SETTINGS,
    UNSEEN,
    UNWATCHED,
    DependencyDigests,
)
from evalsieve.targets.code.env_files import is_env_file, is_settings_file
from evalsieve.targets.code.environment import TargetEnvironment
from evalsieve.targets.code.event_log import EventLog
from evalsieve.targets.code.generated import InstalledFiles, known_inputs
from evalsieve.targets.code.ignored import IgnoredKind
from evalsieve.targets.code.offered_tools import offered_tools
from evalsieve.targets.code.outside_files import (
    OutsideFiles,
    holds_credentials,
    may_come_from_a_revision,
    outside_file_problem,
)
from evalsieve.targets.code.untracked import untracked_at
from evalsieve.targets.code.workspace import Workspace

ANY_PACKAGE = "*"  # among the packages, if some were loaded out of sight
_STANDARD_LIBRARY = {f"python:{name}" for name in sys.stdlib_module_names}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")
_NOT_UTF8 = re.compile(r"[\ud800-\udfff]")


class Trace:
    """One log serves all of the processes: a file that any sample read might be read by any other."""

    def __init__(
        self,
        workspace: Workspace,
        environment: TargetEnvironment,
        digests: DependencyDigests,
        suite: Suite,
        compared: bool,
        watch_variables: bool,
        outside: OutsideFiles,
        rehearsal: bool,
    ) -> None:
        """If the side is `compared` with another, a file that only one of them can have is an error."""
        self._outside, self._is_rehearsal = outside, rehearsal
        self._temporary: tuple[str, ...] = (str(workspace.processes.scratch),)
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
        self.installed_files: list[str] = []
        self.opened: set[str] = set()  # the copy's files that a hook saw being opened
        self.native_reads: set[str] = set()  # those that none saw
        self.requests: set[str] = set()
        self.model_origins: set[str] = set()
        self.tools: dict[str, bool] = {}  # as `offered_tools` returns them
        self.started = self.online = self.stopped = self.called_model = False
        self.can_read_unseen = False  # it has native code, has started a program, or has made such a read
        self._events: dict[bytes, list[str]] = {}  # each with the files that it opens
        self._written: set[str] = set()
        self._changed_outside: set[Path] = set()
        self._installed = InstalledFiles(self._checkout)
        self._problem: str | None = None
        workspace.native_reads.traces.append(self)

    def turn(self, is_sample: bool = True, is_check: bool = False) -> AbstractAsyncContextManager[None]:
        """Wraps all running of the code, so that its native reads can be told from those of other code."""
        return self._workspace.native_reads.turn(self, is_sample, is_check)

    def update(self) -> None:
        """Takes in what has happened since the last call. Raises if a side used what was not its own."""
        self.take_events()
        if self._problem:
            raise InputError(self._problem)

    def take_events(self) -> None:
        for line in self.log.take():
            if line not in self._events:
                try:
                    kind, subject = msgspec.json.decode(line.decode(errors="replace"), type=tuple[str, str])
                except msgspec.DecodeError:  # a name that is not UTF-8 cannot be stored, so every file counts
                    self.dependencies.add(EVERYTHING)
                    continue
                self._add(kind, subject)
                self._events[line] = self._in_copy(subject) if kind in ("read", "write") else []
                self.opened.update(self._events[line])
            self._workspace.native_reads.announced.update(self._events[line])

    def add_native_reads(self, paths: set[str]) -> None:
        """Adds files that only their access times show. Package managers read every manifest."""
        for path in sorted(path for path in paths - self.native_reads if not is_manifest(path)):
            self.can_read_unseen = True
            if _NOT_UTF8.search(path) and self._digests.is_source(path):
                self.dependencies.add(EVERYTHING)
                continue
            self.native_reads.add(path)
            self.dependencies.add(LINKS)
            self._add_path("read", self._workspace.copy / path)
            if self._digests.is_source(path):  # it may have been found by a listing, which is not seen
                folder, extension = path.rpartition("/")[0], posixpath.splitext(path)[1]
                self.dependencies.add(ALIKE + posixpath.join(folder, f"*{extension}"))
            if path.endswith(SOURCE) and not path.endswith(".py"):  # a bundler reads what that imports too
                self.packages.add(ANY_PACKAGE)
                self.dependencies.update([UNSEEN] * self._workspace.has_injected_packages)

    def add_unwatched(self) -> None:
        """Without access times, any file may be read."""
        if UNWATCHED not in self.dependencies:
            self.take_events()
            self.dependencies.update([UNWATCHED, LINKS])
            for path in sorted(self._workspace.untracked):
                self._add_untracked(path)

    def _in_copy(self, file: str) -> list[str]:
        """Returns the files and links of the copy that opening a file reads."""
        top, paths = f"{self._workspace.copy}/", (file, os.path.realpath(file)) if "\0" not in file else ()
        inside = [path.removeprefix(top) for path in paths if path.startswith(top)]
        return [untracked_at(self._workspace.untracked, path) or path for path in inside]

    def _add(self, kind: str, subject: str) -> None:
        match kind:
            case "start":
                self.started = True
            case "stop":
                self.stopped = True
                self.tools |= offered_tools(subject)
            case "online":
                self.online = True
            case "request":
                self.requests.add(subject)
            case "model":
                self.called_model = True
                self.model_origins.add(subject)
            case "spawn":
                self.dependencies.add(UNSEEN)
                self.can_read_unseen = True
            case "native":
                self.can_read_unseen = True
            case "variable":
                self.variables.add(subject)
            case "package" if subject not in _STANDARD_LIBRARY:
                self.packages.add(subject)
            case "env file":
                self._environment.load_env_file(Path(subject))
            case "deferred" if subject not in _STANDARD_LIBRARY:
                self.deferred_packages.add(subject)
            case "temporary":
                self._temporary += (os.path.realpath(subject),)
            case "outside read" | "outside write" | "outside change" if _is_path(subject):
                self._add_outside(Path(os.path.realpath(subject)), kind)
            case "installed file":
                self._add_installed_file(os.path.realpath(subject))
            case "installed":
                self._add_package_folder(subject)
            case "read" | "resolve" | "look" | "list" | "write" if _is_path(subject):
                if kind == "read" and is_env_file(subject):
                    self._environment.load_env_file(Path(subject))
                for path in dict.fromkeys([subject, os.path.realpath(subject)]):
                    self._add_path(kind, Path(path))

    def _add_outside(self, file: Path, kind: str) -> None:
        if str(file).startswith(self._temporary) or file.is_relative_to(self._checkout):
            return
        if is_read := kind == "outside read":
            self._environment.load_outside_file(file, holds_credentials(file))
        if not may_come_from_a_revision(file, self._workspace.shared_outside):
            return
        if kind == "outside change":
            self._changed_outside.add(file)
        elif is_read and file in self._changed_outside:
            # It may hold an earlier run's work. With no answer reused, the other side shows whether it reads it too.
            self.dependencies.add(OUTSIDE + "*")
        side = self._suite.project
        if self._outside.read(side, file) if is_read else self._outside.write(side, file):
            return
        path = _portable(file, self._checkout)
        self.dependencies.add(OUTSIDE + path)
        if self._compared and not (self._problem or self._is_rehearsal):  # the suite may not have to run
            is_temporary = file.is_relative_to(os.path.realpath(tempfile.gettempdir()))
            problem = outside_file_problem(path, is_temporary, self._suite.config.env)
            self._problem = f"{self._suite.where}: {problem}"

    def _add_installed_file(self, real: str) -> None:
        self.installed_files.append(real)
        if not self._installed.is_generated(real):
            return
        workspace, file = self._workspace, Path(real)
        path = file.relative_to(workspace.copy).as_posix() if file.is_relative_to(workspace.copy) else None
        if path and (original := self._checkout / path).exists():
            file = original if original.stat().st_mtime_ns == file.stat().st_mtime_ns else file
        if not file.is_relative_to(workspace.processes.scratch):
            self.dependencies.add(GENERATED + _portable(file, self._checkout))
        elif known := known_inputs(real, self._suite.project.revision.files):
            self.dependencies.update(known)
        elif path and self._suite.config.setup:
            self._add_untracked(path)
        else:  # it is this side's own, but has no path by which to compare it with the other's
            inputs = (name.removeprefix(BUILT_FROM) for name in workspace.build_inputs)
            self.dependencies.update([UNSEEN], (name for name in inputs if not is_manifest(name)))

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
            prefix = {"read": SETTINGS, "resolve": MODULE_SETTINGS}.get(kind)
            self.dependencies.update([prefix + path] if prefix else [])
        elif untracked := untracked_at(workspace.untracked, path):
            if kind == "read":
                self._add_untracked(untracked if self._suite.config.setup else path)
        elif self._digests.is_source(path) or not workspace.is_ignored(path):
            if kind == "list" or path != ".":
                self.dependencies.add(path + "/" * (kind == "list"))
            if kind == "read" and not in_copy and not self._digests.is_as_in_checkout(path):
                self._problem = self._problem or (
                    f"{self._suite.where}: base's code read {path} in the checkout, where it is head's. "
                    "Find it from the code's own folder or the working folder, not by an absolute path."
                )
        elif kind == "read" and workspace.ignored.kind(path) is IgnoredKind.ENV_FILE:
            self.dependencies.add(ENV_FILE + path)
        elif kind == "read" and not in_copy and workspace.ignored.kind(path) is IgnoredKind.UNDECLARED:
            self._add_ignored(path)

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
            remedy = ignored_file_remedy(self._suite.project, path, top, self.dependencies)
            if UNWATCHED in self.dependencies:
                remedy += (
                    " That it reads the file is assumed, since the temporary folder's file system keeps no access "
                    "times. To have it checked, set TMPDIR to a folder on one that does."
                )
            self._problem = (
                f"{self._suite.where}: the target reads {path}, which git ignores, so base has no version of its "
                f"own. {remedy}"
            )


def _is_path(text: str) -> bool:
    """Code may ask whether any text, such as a whole prompt, names a file."""
    return (len(text) < 1024 and not _CONTROL_CHARACTER.search(text)) or os.path.lexists(text)


def _portable(folder: Path, root: Path) -> str:
    """Returns a folder's path from the checkout or the home folder, since results and snapshots are shared."""
    if folder.is_relative_to(root):
        return folder.relative_to(root).as_posix()
    return (
        Path("~") / folder.relative_to(Path.home()) if folder.is_relative_to(Path.home()) else folder
    ).as_posix()
