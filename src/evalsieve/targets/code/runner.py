"""Runs one revision's code: its targets, its checks and its tools."""

import asyncio
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

from evalsieve.digest import digest
from evalsieve.errors import EvalsieveError
from evalsieve.project.config import SuiteConfig
from evalsieve.project.project import Project, Suite
from evalsieve.providers.http import Http
from evalsieve.providers.prices import Prices
from evalsieve.redaction import Redactor
from evalsieve.schema import split_function
from evalsieve.targets.code.command import CommandTarget
from evalsieve.targets.code.contents import EVERYTHING, Contents
from evalsieve.targets.code.launch import Launch
from evalsieve.targets.code.pool import Pool
from evalsieve.targets.code.processes import Processes
from evalsieve.targets.code.python import PythonTarget
from evalsieve.targets.code.service import ServiceTarget
from evalsieve.targets.code.settings import Settings
from evalsieve.targets.code.worker import Worker
from evalsieve.targets.code.workspace import Workspace
from evalsieve.targets.recording.recorder import Recorder
from evalsieve.targets.target import Target

_WORKERS_PER_CALL = 3  # idle workers are ended beyond this many for each call that may run at once


class CodeRunner:
    """Nothing is copied or started until something has to run."""

    def __init__(
        self,
        project: Project,
        side: Literal["base", "head"],
        environ: Mapping[str, str],
        concurrency: int,
        redact: Redactor,
        http: Http,
        prices: Prices,
    ) -> None:
        self._project, self._side, self._environ = project, side, environ
        self._concurrency, self._redact, self._http = concurrency, redact, http
        self._contents = Contents(project.revision)
        self._recorder = Recorder(http, prices, project.config.models.values())
        self._settings: dict[Suite, Settings] = {}
        self._workspaces: dict[bytes, asyncio.Task[Workspace]] = {}
        self._pools: dict[bytes, Pool] = {}

    def target(self, suite: Suite, files: Iterable[str], unknown: bool) -> Target:
        """`files` are the dependencies that analysis found; `unknown` says that there may be more."""
        config, known = suite.config, {*files, *suite.used_files}
        if config.http:
            revision = (self._project.revision.commit, self._contents.of(EVERYTHING))
            identity = digest(config.http, revision)
            return ServiceTarget(suite, self._side, identity, self._environ, self._redact, self._http)
        identity = digest(
            (config.python, config.command, *_surroundings(config)),
            self._settings_of(suite).endpoints,
            self._contents.below(self._project.folder, known),
            self._contents.of(EVERYTHING) if unknown and config.command else None,
        )
        if config.command:
            return CommandTarget(config.command, identity, lambda: self._launch(suite))
        return PythonTarget(
            config, identity, known, self._contents, lambda: self._pool(suite, str(config.python), True)
        )

    async def call(self, suite: Suite, reference: str, arguments: dict[str, Any]) -> object:
        """The first argument goes by position, and the others by name where the function declares them."""
        pool, _ = await self._pool(suite, reference, False)
        async with pool.worker() as worker:
            return (await worker.run("call", arguments, suite.config.timeout)).value

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.close()
        for building in self._workspaces.values():
            building.cancel()
        await asyncio.gather(*self._workspaces.values(), return_exceptions=True)
        if "_processes" in self.__dict__:
            await self._processes.close()
        await self._recorder.close()

    @cached_property
    def _processes(self) -> Processes:
        return Processes()

    def _settings_of(self, suite: Suite) -> Settings:
        if suite not in self._settings:
            self._settings[suite] = Settings(self._project, suite, self._environ, self._redact)
        return self._settings[suite]

    async def _launch(self, suite: Suite) -> Launch:
        config, settings = suite.config, self._settings_of(suite)
        key = digest(config.setup and (config.setup, config.interpreter, config.env))
        if key not in self._workspaces:
            self._workspaces[key] = asyncio.create_task(self._build(config))
        try:
            workspace = await asyncio.shield(self._workspaces[key])
        except EvalsieveError as error:
            raise type(error)(settings.redact(str(error))) from None
        return Launch(config, settings, workspace, self._recorder)

    async def _build(self, config: SuiteConfig) -> Workspace:
        workspace = Workspace(self._project, self._environ, self._processes)
        await workspace.build(config)
        return workspace

    async def _pool(self, suite: Suite, reference: str, record: bool) -> tuple[Pool, Workspace]:
        """A worker serves one function, so that what it reads is that function's doing."""
        launch = await self._launch(suite)
        key = digest(reference, record, _surroundings(suite.config))
        if key not in self._pools:
            self._pools[key] = Pool(lambda: self._start_worker(launch, reference, record), self._concurrency)
        return self._pools[key], launch.workspace

    async def _start_worker(self, launch: Launch, reference: str, record: bool) -> Worker:
        pools = sorted(self._pools.values(), key=lambda pool: -pool.alive)
        if sum(pool.alive for pool in pools) >= _WORKERS_PER_CALL * self._concurrency:
            any(pool.shed() for pool in pools)
        module, name = split_function(reference)
        if module.endswith(".py"):
            path = self._project.locate(module)
            root = self._project.revision.root if path.startswith("../") else launch.workspace.copy
            module = str(root / path)
        return await Worker.start(launch, reference, module, name, record)


def _surroundings(config: SuiteConfig) -> tuple[object, ...]:
    return config.setup, config.interpreter, sorted(config.env.items()), config.record
