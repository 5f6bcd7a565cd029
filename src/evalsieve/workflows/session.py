"""The real adapters of one run, built once: the store, the model clients and the workers."""

import os
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.checks.grader import Grader
from evalsieve.project.cases import Case
from evalsieve.project.config import Service
from evalsieve.project.project import Project, Suite
from evalsieve.providers.clients import Clients
from evalsieve.providers.config import Model
from evalsieve.redaction import Redactor
from evalsieve.result.model import Calls, Result, Spend
from evalsieve.sampling.meter import Meter
from evalsieve.sampling.sampler import Sampler
from evalsieve.sampling.store import FILE_NAME, Memos, Store
from evalsieve.sampling.verdicts import StoredVerdicts
from evalsieve.targets.prompt import PromptTarget
from evalsieve.targets.target import Target
from evalsieve.workflows.shards.deal import Dealer, Shard

if TYPE_CHECKING:
    from evalsieve.impact.analysis import Analysis, Dependencies
    from evalsieve.targets.code.runner import CodeRunner


class Progress:
    """Hears how far a run has got. This one says nothing."""

    def begin(self, stage: str, total: int) -> None: ...

    def advance(self) -> None: ...


class Options(Struct, frozen=True):
    concurrency: int = 8
    fresh: bool = False
    tier: Literal["full", "fast"] = "full"
    dry_run: bool = False
    max_spend: float | None = None  # instead of the config's
    progress: Progress = Progress()
    shard: Shard | None = None


class Session:
    def __init__(
        self, head: Project, options: Options, base: Project | None, environ: Mapping[str, str]
    ) -> None:
        self.head, self.options, self.progress = head, options, options.progress
        self.notes: list[str] = []
        self._started, self._environ = time.monotonic(), environ
        try:
            path = head.make_state_folder() / FILE_NAME
        except OSError as error:
            path = None
            self.note(f"Samples are not stored: {error}.")
        self.store = Store(path)
        self.memos = Memos(self.store)
        self.redact = Redactor(environ, _key_variables(head, base))
        gate = head.config.gate
        shard, cap = options.shard or Shard(), options.max_spend or gate.max_spend
        self.shards, self.deal = shard.count, Dealer(head, shard)
        self.meter = Meter(options.concurrency, cap and cap / shard.count, gate.max_time)
        self.sampler = Sampler(self.store, self.meter, options.fresh)
        self.clients = Clients(environ, self.redact, self.memos, self.meter.charge)
        self._verdicts = StoredVerdicts(self.sampler, self.memos)
        self._analyses: dict[Project, Analysis] = {}
        self._runners: dict[Project, CodeRunner] = {}
        self._targets: dict[Suite, Target] = {}

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def analysis(self, project: Project) -> "Analysis":
        if project not in self._analyses:
            from evalsieve.impact.analysis import Analysis

            self._analyses[project] = Analysis(project)
        return self._analyses[project]

    def target(self, suite: Suite) -> Target:
        if suite not in self._targets:
            self._targets[suite] = (
                self._prompt_target(suite) if suite.config.prompt else self._code_target(suite)
            )
        return self._targets[suite]

    def grader(self, suite: Suite) -> Grader:
        return Grader(self.clients, self._verdicts, partial(self._call, suite), self.redact)

    async def preflight(self, suite: Suite, cases: Iterable[Case]) -> None:
        """Finds a missing key or an unusable model, judges included, before anything is paid for."""
        for model in {
            id(c.model): c.model for case in cases for c in case.checks if c.model and c.is_judge
        }.values():
            await self.clients[model].prepare()
        await self.sampler.prepare(self.target(suite))

    def code_digests(self, project: Project, reference: str) -> tuple[list[str | None], bool]:
        """The content of the files behind `module:function`, and whether those are surely all of them."""
        found = self.analysis(project).function_dependencies(reference)
        return [project.revision.digest(path) for path in sorted(found.files)], found.unknown is None

    def stamp(self, result: Result) -> Result:
        """Adds what every result says about its run."""
        meter = self.meter
        self.store.flush()
        result.calls = Calls(sum(meter.made.values()), meter.reused, meter.made["judge"])
        result.spend = Spend(meter.spent("target"), meter.spent("judge"), meter.tokens)
        result.notes += self.notes + self.store.warnings
        result.seconds = round(time.monotonic() - self._started, 3)
        result.created = datetime.now(UTC).isoformat(timespec="seconds")
        result.project, result.head = self.head.path, self.head.revision.commit
        result.fresh, result.tier = self.options.fresh, self.options.tier
        return result

    async def close(self) -> None:
        try:
            for runner in self._runners.values():
                await runner.close()
            await self.clients.http.close()
        finally:
            self.store.close()

    def _prompt_target(self, suite: Suite) -> Target:
        client, function = self.clients[_at_heads_price(suite.model, self.head)], suite.config.tool_results
        if not isinstance(function, str):
            return PromptTarget(suite, client)
        files = _all_that_may_count(
            suite.project, self.analysis(suite.project).function_dependencies(function)
        )
        code = (function, [suite.project.revision.digest(path) for path in files])
        return PromptTarget(suite, client, partial(self._call, suite, function), code)

    def _code_target(self, suite: Suite) -> Target:
        found = self.analysis(suite.project).target_dependencies(suite)
        files = _all_that_may_count(suite.project, found) if suite.config.python else found.files
        return self._runner(suite.project).target(suite, files, found.unknown is not None)

    async def _call(self, suite: Suite, reference: str, arguments: dict[str, Any]) -> object:
        return await self._runner(suite.project).call(suite, reference, arguments)

    def _runner(self, project: Project) -> "CodeRunner":
        if project not in self._runners:
            from evalsieve.targets.code.runner import CodeRunner

            side: Literal["base", "head"] = "head" if project.revision is self.head.revision else "base"
            shared = (self.options.concurrency, self.redact, self.clients.http, self.clients.prices)
            self._runners[project] = CodeRunner(project, side, self._environ, *shared)
        return self._runners[project]


@asynccontextmanager
async def open_session(
    head: Project, options: Options, base: Project | None = None
) -> AsyncIterator[Session]:
    session = Session(head, options, base, os.environ)
    try:
        yield session
    finally:
        await session.close()


def _at_heads_price(model: Model, head: Project) -> Model:
    """One model has one price on both sides, or correcting it would look like a change in cost."""
    if model in head.config.models.values():
        return model
    for other in head.config.models.values():
        if (other.provider, other.base_url, other.model, other.route) == (
            model.provider,
            model.base_url,
            model.model,
            model.route,
        ):
            return replace(model, price=other.price)
    return model


def _all_that_may_count(project: Project, found: "Dependencies") -> list[str]:
    return sorted(found.files.union(project.revision.files) if found.unknown else found.files)


def _key_variables(*projects: Project | None) -> list[str]:
    configs = [project.config for project in projects if project]
    services = [
        suite.http
        for config in configs
        for suite in config.suites.values()
        if isinstance(suite.http, Service)
    ]
    keys = [model.api_key_env for config in configs for model in config.models.values() if model.api_key_env]
    return keys + [variable for service in services for variable in service.headers.values()]
