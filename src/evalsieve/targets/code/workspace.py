"""Where one side's code runs: a copy of its revision, and the environment that goes with it."""

import asyncio
import json
import os
import posixpath
import shutil
import sys
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from evalsieve.errors import InputError, Outage
from evalsieve.project.config import SuiteConfig
from evalsieve.project.project import Project
from evalsieve.project.revision import Commit, WorkingTree
from evalsieve.targets.code.access_times import AccessTimes
from evalsieve.targets.code.build_inputs import BuildInputs
from evalsieve.targets.code.copying import copy_revision, in_thread
from evalsieve.targets.code.digests import BUILT_FROM, EVERYTHING, digest_on_disk
from evalsieve.targets.code.ignored import IgnoredFiles, IgnoredKind, holds_packages
from evalsieve.targets.code.ignored_copier import IgnoredFileCopier
from evalsieve.targets.code.native_reads import NativeReads
from evalsieve.targets.code.node_wrapper import PRELOAD, may_set_node_options, wrap_node
from evalsieve.targets.code.outside_files import OWN_FOLDER_VARIABLES
from evalsieve.targets.code.packages.node_modules import NodeModules
from evalsieve.targets.code.processes import BIN, PYTHON, SCRIPTS, Processes
from evalsieve.targets.code.recipe import Recipe
from evalsieve.targets.code.setup_command import SetupCommand, may_write_node_modules
from evalsieve.targets.code.untracked import scan_copy, undeclared_files
from evalsieve.targets.code.variables import CopyVariables, without_git_locations
from evalsieve.targets.recording.setup_calls import SetupCalls

if TYPE_CHECKING:
    from evalsieve.targets.code.packages.provision import Provision

SETUP_SECONDS = 1800


class Workspace:
    """A temporary copy of a revision, with its packages."""

    def __init__(
        self,
        project: Project,
        environ: Mapping[str, str],
        processes: Processes,
        recipe: Recipe,
        setup_calls: SetupCalls,
    ) -> None:
        self._recipe, self._setup_calls = recipe, setup_calls
        self.processes = processes
        self._project, self._root, self._environ = project, project.revision.root, environ
        self.copy = Path(tempfile.mkdtemp(dir=processes.scratch)) / (self._root.name or "root")
        self.folder = self.copy / project.folder
        self.ignored = IgnoredFiles(project.revision, recipe.shared)
        self.shared_outside = recipe.shared_outside
        self._variables = CopyVariables(self._root, self.copy)
        self._injected: dict[str, str] = {}
        self._has_pnpm = False
        self._inherited: dict[str, str] = {}
        self._venv: Path | None = None
        self._has_own_venv = False
        self._node_wrapper: Path | None = None
        self._own_node: Path | None = None
        self.build_inputs: set[str] = set()  # what `setup` may have built its files from
        self.untracked = frozenset[str]()  # built by `setup`, or else ignored and undeclared
        self.native_reads: NativeReads

    async def build(self, config: SuiteConfig) -> None:
        """Copies the revision, gives it its packages, and runs `setup` in it."""
        try:
            copier = await in_thread(self._fill)
            active = self._environ.get("VIRTUAL_ENV")
            users_venv = self._venv = Path(active) if active else self._project_venv(self._root)
            if self._recipe.setup or self._recipe.change:
                provision = await self._provide(config, copier.node_modules)
                node_modules, venv, command = provision.node_modules, provision.venv, provision.command
            else:
                node_modules, venv, command = [NodeModules(self._root, copier.node_modules)], None, ""
            self._venv, self._has_own_venv = venv or self._venv, bool(venv)
            for each in node_modules:
                await in_thread(partial(each.add_to, self.copy, writable=may_write_node_modules(command)))
                self._injected |= each.injected
                self._has_pnpm |= any((self.copy / name / ".modules.yaml").exists() for name in each.folders)
            if command:
                await self._set_up(command, config, node_modules)
            self._link_environments(copier.environments, users_venv, config)
            # The suites share the copy.
            commands = [suite.config.command for suite in self._project.suites.values()]
            if any(commands) and may_set_node_options(self._project.revision, commands):
                environ, scratch = self.environ(config), self.processes.scratch
                self._node_wrapper = await in_thread(wrap_node, environ, self.folder, scratch)
        except OSError as error:
            raise Outage(f"Could not copy the repository to a temporary folder: {error}") from None
        if not (self._recipe.setup or isinstance(self._project.revision, Commit)):
            self.untracked = frozenset(await in_thread(undeclared_files, self.copy, self.ignored))
        watched = self.untracked.union(self._project.revision.files)
        self.native_reads = NativeReads(await in_thread(AccessTimes, self.copy, watched))

    def environ(self, config: SuiteConfig) -> dict[str, str]:
        """Returns the environment variables for a process that runs in the copy."""
        environ = self._inherited | {
            name: self._variables.rewrite(value) for name, value in config.env.items()
        }
        for name in config.env.keys() & OWN_FOLDER_VARIABLES:
            if not Path(environ[name]).is_absolute():
                environ[name] = str(self.folder / environ[name])
                Path(environ[name]).mkdir(parents=True, exist_ok=True)
        if self._venv:
            environ["VIRTUAL_ENV"] = environ["UV_PROJECT_ENVIRONMENT"] = str(self._venv)
        if self._venv and not self._recipe.setup:
            environ["UV_NO_SYNC"] = "1"  # `uv run` would install the copy into the user's environment
        if front := [
            each for each in (self._node_wrapper, self._own_node, self._venv and self._venv / BIN) if each
        ]:
            environ["PATH"] = os.pathsep.join([*map(str, front), environ.get("PATH", os.defpath)])
        if self._has_pnpm:  # it would take the copy for a project that needs installing
            environ |= {f"{tool}_config_verify_deps_before_run": "false" for tool in ("npm", "pnpm")}
        search = [str(SCRIPTS / "startup"), environ.get("PYTHONPATH")]
        return environ | {
            "NODE_OPTIONS": f"{PRELOAD} {environ.get('NODE_OPTIONS', '')}".rstrip(),
            "PYTHONPATH": os.pathsep.join(filter(None, search)),
            "PYTHONDONTWRITEBYTECODE": "1",  # until sitecustomize has chosen a place for it
            "PYTHONIOENCODING": "utf-8",
            "PWD": str(self.folder),
            "EVALSIEVE_CHECKOUT": str(self._root),
            "EVALSIEVE_COPY": str(self.copy),
            "EVALSIEVE_INJECTED": json.dumps([str(self.copy / place) for place in self._injected]),
            "EVALSIEVE_COMMITTED": "" if isinstance(self._project.revision, WorkingTree) else "1",
        }

    def python(self, config: SuiteConfig) -> str:
        """Returns the interpreter to run, which is in the side's own environment if it has one."""
        if not (self._has_own_venv and self._venv):
            return self._users_python(config, _python_of(config))
        made = _is_local(_python_of(config)) and shutil.which(self.folder / str(config.interpreter))
        return str(made or self._venv / BIN / PYTHON)

    def node(self, config: SuiteConfig, needed_by: str) -> str:
        """Returns the Node to run: the suite's `interpreter` if that is one, or else the one on PATH."""
        if config.interpreter and not _python_of(config):
            return self._interpreter(config, config.interpreter)
        if found := self._which(config, "node"):
            return found
        raise InputError(
            f"{self._project.path}: {needed_by} needs Node.js, and there is no `node` on PATH. Install it "
            "(in GitHub Actions, `uses: actions/setup-node@v4`), or add `interpreter: path/to/node` to the suite."
        )

    def is_ignored(self, path: str) -> bool:
        """Whether the checkout has this file, git ignores it, and it is no part of this side's revision."""
        revision = self._project.revision
        return bool(self.ignored.kind(path)) and not (isinstance(revision, Commit) and revision.exists(path))

    def stamps(self) -> dict[str, object]:
        """Returns something that changes with each of the copy's files, installed packages aside."""
        return scan_copy(self.copy)[0]

    def digest(self, path: str) -> str | None:
        """Returns a digest of a built file, which may hold the path of the copy that it was built in."""
        return digest_on_disk(self.copy / path, without=os.fsencode(self.copy.parent))

    @property
    def has_injected_packages(self) -> bool:
        return bool(self._injected)

    def source_of(self, path: str) -> str:
        """Returns the source of a workspace package's file that was copied into node_modules, or else `path`."""
        for place, source in self._injected.items():
            if path.startswith(f"{place}/") and not path.startswith(f"{place}/node_modules/"):
                return posixpath.normpath(source + path.removeprefix(place))
        return path

    def relative(self, text: str) -> str:
        """Returns `text` with the copy's paths made relative to the repository's root."""
        return text.replace(f"{self.copy}{os.sep}", "").replace(str(self.copy), ".")

    def _which(self, config: SuiteConfig, program: str) -> str | None:
        return shutil.which(program, path=self.environ(config).get("PATH"))

    def _users_python(self, config: SuiteConfig, name: str | None) -> str:
        if name:
            return self._interpreter(config, name)
        return self._which(config, "python") or self._which(config, "python3") or sys.executable

    def _interpreter(self, config: SuiteConfig, name: str) -> str:
        is_bare = Path(name).name == name
        program = name if is_bare else str(self._root / self._project.folder / Path(name).expanduser())
        if found := self._which(config, program):
            return found
        raise InputError(
            f"{self._project.path}: `interpreter: {name}` is not a program here. "
            "Give a name on PATH, or a path from the config's folder."
        )

    def _fill(self) -> IgnoredFileCopier:
        revision, setup = self._project.revision, self._recipe.setup
        copy_revision(revision, self.copy)
        self.folder.mkdir(parents=True, exist_ok=True)
        copier = IgnoredFileCopier(self._root, self.copy)
        if not setup and not isinstance(revision, Commit):
            paths = self.ignored.paths
        else:  # a `pip install --target` folder, for one, must not stand in for what `setup` installs
            command = SetupCommand(setup or "")
            afresh = IgnoredKind.INSTALLED if command.installs_python or command.installs_node else None
            declared = self.ignored.declared().items()
            paths = [
                path for path, kind in declared if kind is not afresh or holds_packages(self._root / path)
            ]
        for path in paths:
            copier.add(path)
        self._inherited = self._variables.inherited(self._environ)
        return copier

    def _project_venv(self, root: Path) -> Path | None:
        folder = Path(self._project.folder)
        places = (root / parent / name for parent in (folder, *folder.parents) for name in (".venv", "venv"))
        return next((place for place in places if (place / BIN / PYTHON).exists()), None)

    async def _provide(self, config: SuiteConfig, node_modules: list[str]) -> "Provision":
        from evalsieve.targets.code.packages import provision
        from evalsieve.targets.code.packages.side import CannotInstall, Side

        setup, change, folder = self._recipe.setup, self._recipe.change, self._project.folder
        runtimes = dict(change.runtimes if change else ())
        if "node" in runtimes:  # alone in a folder, so that it brings no other program with it
            self._own_node = Path(tempfile.mkdtemp(dir=self.processes.scratch))
            (self._own_node / "node").symlink_to(runtimes["node"])
        environ = without_git_locations(self._environ)
        environ |= config.env | {"PATH": self.environ(config).get("PATH", os.defpath)}
        side = Side(self._project.revision, self.copy, environ, self.processes)
        is_unmade = (
            _is_local(config.interpreter) and not (self._root / folder / str(config.interpreter)).exists()
        )
        python = self._users_python(config, None if setup and is_unmade else _python_of(config))
        if "python" in runtimes:
            python = await provision.on_other_python(side, python, runtimes["python"], setup)
        try:
            if change and not setup:
                return await provision.without_setup(side, change, python, node_modules)
            return await provision.for_setup(
                side, change, python, node_modules, SetupCommand(str(setup)), folder
            )
        except CannotInstall as error:
            if setup or not change:
                raise Outage(f"`setup: {setup}` failed. {self.relative(str(error))}") from None
            whose = "head's are not installed here" if side.revision is change.head else "base needs its own"
            raise InputError(
                f"{change.edited[0]} changes the packages, and {whose}. Add this line to the suite in "
                f"{self._project.path}: `setup: {provision.suggested_setup(change, folder)}`. "
                + self.relative(str(error))
            ) from None

    async def _set_up(self, command: str, config: SuiteConfig, lent: list[NodeModules]) -> None:
        before, _ = await in_thread(scan_copy, self.copy)
        inputs = await in_thread(BuildInputs, self.copy, self._project.revision.files)
        label = f"`setup: {self._recipe.setup}`"
        try:
            async with asyncio.timeout(SETUP_SECONDS):
                run = self._setup_calls.run
                process = await run(label, command, self.folder, self.environ(config), self.processes, config)
        except TimeoutError:
            raise Outage(f"{label} did not finish in {SETUP_SECONDS // 60} minutes.") from None
        if process.code != 0:
            raise Outage(f"{label} {self.relative(process.exit_description)}")
        inputs.stop_watching()
        self._venv = self._project_venv(self.copy) or self._venv
        after, node_modules = await in_thread(scan_copy, self.copy)
        self.untracked = frozenset(path for path, stamp in after.items() if before.get(path) != stamp)
        self._injected = NodeModules(self.copy, node_modules).injected
        # A command reads an injected package's copy, and not its source.
        names = {EVERYTHING} if self._injected else inputs.of(self.untracked)
        self.build_inputs = {BUILT_FROM + name for name in names}
        for each in lent:  # so that injected packages get what was just built
            await in_thread(each.inject, self.copy)

    def _link_environments(self, paths: list[str], users_venv: Path | None, config: SuiteConfig) -> None:
        """Links the checkout's virtual environments. The one in use leads to the side's own, if it has one."""
        interpreter = self._root / self._project.folder / (config.interpreter or "")
        for path in paths:
            original, link = self._root / path, self.copy / path
            in_use = original == users_venv or Path(os.path.normpath(interpreter)).is_relative_to(original)
            target = self._venv if in_use and self._has_own_venv else None if self._recipe.setup else original
            if target and not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)


def _python_of(config: SuiteConfig) -> str | None:
    """Returns the suite's `interpreter`, unless it is a Node. A suite may have code in both languages."""
    return None if Path(config.interpreter or "").name.startswith("node") else config.interpreter


def _is_local(interpreter: str | None) -> bool:
    """Whether it is a path within the project, which `setup` may be about to make."""
    path = Path(interpreter or "").expanduser()
    return len(path.parts) > 1 and not path.is_absolute()
