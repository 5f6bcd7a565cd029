"""Runs one revision's code: its targets, its checks and its tools."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal

from evalsieve.answer import Answer
from evalsieve.digest import digest
from evalsieve.errors import EvalsieveError
from evalsieve.project.cases import Case
from evalsieve.project.config import SuiteConfig
from evalsieve.project.project import Project, Suite
from evalsieve.providers.http import Http
from evalsieve.providers.prices import Prices
from evalsieve.redaction import Redactor
from evalsieve.schema import as_list
from evalsieve.targets.code.command import CommandTarget
from evalsieve.targets.code.digests import EVERYTHING, DependencyDigests
from evalsieve.targets.code.environment import TargetEnvironment
from evalsieve.targets.code.function import FunctionTarget
from evalsieve.targets.code.ignored import IgnoredFiles
from evalsieve.targets.code.launcher import Launcher
from evalsieve.targets.code.outside_files import OutsideFiles, is_outside_glob
from evalsieve.targets.code.processes import Processes
from evalsieve.targets.code.recipe import PackageChange, Recipe
from evalsieve.targets.code.rehearsal import Loaded, rehearse
from evalsieve.targets.code.servers import is_server
from evalsieve.targets.code.service import ServiceTarget
from evalsieve.targets.code.support import SupportFunction
from evalsieve.targets.code.target import CodeTarget
from evalsieve.targets.code.trace import Trace
from evalsieve.targets.code.worker import CallResult
from evalsieve.targets.code.workers import Workers
from evalsieve.targets.code.workspace import Workspace
from evalsieve.targets.recording.recorder import Recorder
from evalsieve.targets.recording.setup_calls import SetupCalls
from evalsieve.targets.target import Target


class CodeRunner:
    """Owns a revision's workspaces, workers and recorder. Nothing is copied or started until needed."""

    def __init__(
        self,
        project: Project,
        side: Literal["base", "head"],
        environ: Mapping[str, str],
        concurrency: int,
        redact: Redactor,
        http: Http,
        prices: Prices,
        on_waste: Callable[[Answer], None],
        compared: bool = False,
        on_setup_calls: Callable[[Sequence[Answer]], None] = lambda calls: None,
    ) -> None:
        """`compared` says that its answers are held against another revision's."""
        self._project, self._side, self._environ, self._compared = project, side, environ, compared
        self._concurrency, self._redact, self._http = concurrency, redact, http
        self._digests = DependencyDigests(project.revision)
        self._recorder = Recorder(http, prices, project.config.models.values(), on_waste)
        self._setup_calls = SetupCalls(self._recorder, redact, on_setup_calls)
        self._environments: dict[Suite, TargetEnvironment] = {}
        self._workspaces: dict[tuple[Recipe, bytes], asyncio.Task[Workspace]] = {}
        self._launchers: dict[tuple[Workspace, bytes], Launcher] = {}
        self._workers = Workers(project, concurrency)
        self.counterparts: dict[Suite, Suite] = {}  # head's version of each of base's suites
        self.package_changes: dict[Suite, PackageChange] = {}  # of the suites that need their own packages
        self.shared_digests: dict[tuple[str, ...], list[tuple[str, str | None]]] = {}  # by globs
        self.outside_files = OutsideFiles()

    def target(self, suite: Suite, files: Iterable[str], unknown: bool) -> Target:
        """Returns a suite's target. `files` are its known dependencies; `unknown` says there may be more."""
        config = suite.config
        if config.http:
            self._environment_of(suite)  # a local service may load the env files, and show their secrets
            revision = (self._project.revision.commit, self._digests.of(EVERYTHING))
            identity = digest(config.http, revision)
            return ServiceTarget(suite, self._side, identity, self._environ, self._redact, self._http)
        return self._code(suite, {*files, *suite.used_files}, unknown, None, self._compared)

    def function(self, suite: Suite, reference: str, files: Iterable[str], is_check: bool) -> SupportFunction:
        """Returns the suite's tool function or computed prompt, or a check. `files` are its known dependencies."""
        function = self._code(suite, set(files), False, reference, self._compared and not is_check)
        assert isinstance(function, SupportFunction)
        return function

    async def rehearse(
        self, suite: Suite, code: CodeTarget, cases: Sequence[Case], watch_variables: bool
    ) -> Loaded:
        """Runs a few of the cases as far as their first model call, and returns what the code loaded."""
        workspace = await self._workspace(suite)
        new_launcher = partial(
            self._new_launcher, suite, workspace, code.compared, watch_variables, rehearsal=True
        )
        before = await asyncio.to_thread(workspace.stamps)
        try:
            return await rehearse(code, new_launcher, cases, self._concurrency)
        finally:
            if await asyncio.to_thread(workspace.stamps) != before:  # as if an index was left half built
                del self._workspaces[self._workspace_key(suite)]

    async def call(
        self,
        suite: Suite,
        reference: str,
        arguments: dict[str, Any],
        method: str = "call",
        environ: Mapping[str, str] | None = None,
        record: bool = False,
    ) -> CallResult:
        """Calls the user's function `reference`, such as a check, and returns its result.

        The first argument goes by position, and the others by name if the function declares them.
        Another `method` of the worker's calls it in another way. `environ` is added for a worker that starts.
        """
        # A check grades both sides alike, so it may read what only the checkout has.
        launcher = await self._launcher(suite, reference, self._compared and method != "call")
        launcher.trace.environ |= environ or {}
        files = arguments.get("files", ())  # the worker passes their paths
        arguments = self._redact.restore_in({name: v for name, v in arguments.items() if name != "files"})
        async with (
            launcher.trace.turn(is_check=True),
            self._workers.lend(launcher, reference, record) as worker,
        ):
            return await worker.run(method, arguments, suite.config.timeout, files)

    async def close(self) -> None:
        await self._workers.close()
        for building in self._workspaces.values():
            building.cancel()
        await asyncio.gather(*self._workspaces.values(), return_exceptions=True)
        if "_processes" in self.__dict__:
            await self._processes.close()
        await self._recorder.close()

    @cached_property
    def _processes(self) -> Processes:
        return Processes()

    def _environment_of(self, suite: Suite) -> TargetEnvironment:
        if suite not in self._environments:
            self._environments[suite] = TargetEnvironment(self._project, suite, self._environ, self._redact)
        return self._environments[suite]

    def _code(
        self, suite: Suite, known: set[str], unknown: bool, function: str | None, compared: bool
    ) -> CodeTarget:
        """Returns the suite's target, or else `function`."""
        config, environment, shared = suite.config, self._environment_of(suite), self._shared(suite)
        if shared and shared not in self.shared_digests:
            self.shared_digests[shared] = IgnoredFiles(self._project.revision, shared).shared_digests()
        identity = digest(
            (function or config.function, config.command, *_runtime_config(config)),
            environment.endpoints,
            self._digests.below(self._project.folder, known),
            self._digests.of(EVERYTHING) if unknown and config.command else None,
            *self.shared_digests.get(shared, ()),
        )
        open_launcher = partial(self._launcher, suite, function, compared)
        arguments = (suite, identity, known, self._digests, environment, compared, open_launcher)
        if function:
            return SupportFunction(self._workers, function, *arguments)
        return CommandTarget(*arguments) if config.command else FunctionTarget(self._workers, *arguments)

    async def _launcher(self, suite: Suite, function: str | None, compared: bool) -> Launcher:
        """Returns the launcher of the suite's target, or of another function. Each has a trace of its own."""
        config, workspace = suite.config, await self._workspace(suite)
        code = function or (config.function, config.command)
        key = workspace, digest(code, _runtime_config(config), config.timeout, compared)
        if key not in self._launchers:
            self._launchers[key] = self._new_launcher(suite, workspace, compared)
        return self._launchers[key]

    def _new_launcher(
        self,
        suite: Suite,
        workspace: Workspace,
        compared: bool,
        watch_variables: bool = False,
        rehearsal: bool = False,
    ) -> Launcher:
        environment = self._environment_of(suite)
        trace = Trace(
            workspace,
            environment,
            self._digests,
            suite,
            compared,
            watch_variables,
            self.outside_files,
            rehearsal,
        )
        return Launcher(
            suite.config, environment, workspace, self._recorder, trace, self._side == "head", rehearsal
        )

    async def _workspace(self, suite: Suite) -> Workspace:
        if (key := self._workspace_key(suite)) not in self._workspaces:
            self._workspaces[key] = asyncio.create_task(self._build(suite.config, key[0]))
        try:
            return await asyncio.shield(self._workspaces[key])
        except EvalsieveError as error:
            raise type(error)(self._environment_of(suite).redact.error(str(error))) from None

    def _workspace_key(self, suite: Suite) -> tuple[Recipe, bytes]:
        outside = tuple(filter(is_outside_glob, as_list(self.counterparts.get(suite, suite).config.shared)))
        recipe = Recipe(suite.config.setup, self._shared(suite), self.package_changes.get(suite), outside)
        return recipe, digest(_runtime_config(suite.config) if recipe.setup or recipe.change else None)

    def _shared(self, suite: Suite) -> tuple[str, ...]:
        on_head = self.counterparts.get(suite, suite)
        return tuple(
            on_head.project.locate(glob) for glob in as_list(on_head.config.shared) if not is_server(glob)
        )

    async def _build(self, config: SuiteConfig, recipe: Recipe) -> Workspace:
        workspace = Workspace(self._project, self._environ, self._processes, recipe, self._setup_calls)
        await workspace.build(config)
        return workspace


def _runtime_config(config: SuiteConfig) -> tuple[object, ...]:
    """Returns the settings that determine the environment in which a suite's code runs."""
    return config.setup, config.interpreter, sorted(config.env.items()), config.record
