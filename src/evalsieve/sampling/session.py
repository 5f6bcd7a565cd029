"""One command's connections to the outside: the store, the model clients and the workers, each built once."""

import os
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.checks.grader import Grader
from evalsieve.errors import InputError
from evalsieve.plan.context import PlanContext
from evalsieve.plan.model import Variant
from evalsieve.project.cases import Case, judge_models
from evalsieve.project.config import Service
from evalsieve.project.project import Project, Suite
from evalsieve.providers.clients import Clients
from evalsieve.redaction import Redactor
from evalsieve.result.model import Result, RunVerdict
from evalsieve.sampling.budget import Budget
from evalsieve.sampling.check_calls import CheckCalls
from evalsieve.sampling.concurrency import START, Concurrency
from evalsieve.sampling.keys import Keys
from evalsieve.sampling.request_log import RequestLog
from evalsieve.sampling.runner import Progress, Runner
from evalsieve.sampling.sampler import Sampler
from evalsieve.sampling.store import FILE_NAME, Memos, Store
from evalsieve.sampling.stored_verdicts import StoredVerdicts
from evalsieve.targets.code.capacity import room_for_processes
from evalsieve.targets.factory import TargetFactory

if TYPE_CHECKING:
    from evalsieve.targets.code.rehearsal import Loaded


class Options(Struct, frozen=True):
    concurrency: int | None = None  # None: it follows how well the providers keep up
    fresh: bool = False
    tier: Literal["full", "fast"] = "full"
    dry_run: bool = False
    max_spend: float | None = None  # instead of the config's
    progress: Progress = Progress()
    share: float = 1.0  # of `max_spend` and of the allowed false blocks, where several runs make up one

    def with_fixed_concurrency(self) -> "Options":
        """For a snapshot: its latencies are compared with those of another run, so both need the same load."""
        return replace(self, concurrency=self.concurrency or START)


class Session:
    def __init__(
        self, head: Project, options: Options, base: Project | None, environ: Mapping[str, str]
    ) -> None:
        self.head, self.options = head, options
        self._notes: dict[str, None] = {}
        self._started = time.monotonic()
        try:
            path = head.make_state_folder() / FILE_NAME
        except OSError as error:
            path = None
            self.note(f"Samples are not stored: {error}.")
        secret_names = key_variables(head, base)
        self.redact = Redactor(environ, secret_names)
        self._store = Store(path, self.note, self.redact.can_replay)
        cap, memos = options.max_spend or head.config.gate.max_spend, Memos(self._store)
        concurrency = Concurrency(options.concurrency)
        self.budget = Budget(concurrency, cap and cap * options.share, head.config.gate.max_time)
        log = RequestLog(self._store, self.redact)
        self.sampler = Sampler(self._store, self.budget, log, self._is_held_out, options.fresh)
        self.verdicts = StoredVerdicts(self.sampler, memos, self.note)
        keys = Keys(head, environ, self.redact, secret_names)
        on_strain = None if options.concurrency else concurrency.on_strain
        self.clients = Clients(keys, self.redact, memos, self.budget.charge, on_strain)
        workers = concurrency.within(room_for_processes())
        self.targets = TargetFactory(
            head, self.clients, environ, self.redact, workers, base is not None, self.budget.charge_setup
        )
        self._check_calls = CheckCalls(self.targets, self.budget)
        self.runner = Runner(self.sampler, self._grader, options.progress)
        self.planning = PlanContext(
            self.targets, self.sampler.stored, self._trace, self.note, options.tier == "fast"
        )

    def note(self, sentence: str) -> None:
        """Adds a sentence to the result, once."""
        self._notes[sentence] = None

    async def preflight(self, variant: Variant, cases: Iterable[Case] = ()) -> None:
        """Finds a missing key or an unusable model, the cases' judges included, before anything is paid for."""
        for model in judge_models(cases):
            await self.clients[model].prepare()
        await self.sampler.prepare(variant)

    def notes(self) -> list[str]:
        self._store.flush()  # which may add one
        return list(self._notes)

    def result(self, verdict: RunVerdict, **fields: Any) -> Result:
        """A result with these fields, and with what every result says about its run."""
        return Result(
            verdict=verdict,
            notes=self.notes(),
            calls=self.budget.calls(),
            spend=self.budget.spend(),
            seconds=round(time.monotonic() - self._started, 3),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            project=self.head.path,
            head=self.head.revision.commit,
            fresh=self.options.fresh,
            tier=self.options.tier,
            **fields,
        )

    async def close(self) -> None:
        try:
            await self.targets.close()
            await self.clients.http.close()
        finally:
            self.sampler.log.save()
            self._store.close()

    def _is_held_out(self, case: Case) -> bool:
        return self._held_out_files is None or case.file in self._held_out_files

    @cached_property
    def _held_out_files(self) -> set[str | None] | None:
        """None if they cannot be told, and then any case may be held out."""
        try:
            return {case.file for suite in self.head.suites.values() for case in suite.holdout}
        except InputError:
            return None

    async def _trace(self, variant: Variant, cases: Sequence[Case], afresh: bool) -> "Loaded":
        from evalsieve.sampling.stored_traces import stored_trace

        return await self.budget.in_time(
            partial(stored_trace, self.targets, self._store, variant, cases, afresh)
        )

    def _grader(self, suite: Suite) -> Grader:
        call = partial(self._check_calls.call, suite)
        return Grader(self.clients, self.verdicts, call, self.redact, has_fields=not suite.config.prompt)


@asynccontextmanager
async def open_session(
    head: Project, options: Options, base: Project | None = None
) -> AsyncIterator[Session]:
    session = Session(head, options, base, os.environ)
    try:
        yield session
    finally:
        await session.close()


def key_variables(*projects: Project | None) -> list[str]:
    """The environment variables that the configs name as holding keys."""
    configs = [project.config for project in projects if project]
    services = [s.http for config in configs for s in config.suites.values() if isinstance(s.http, Service)]
    keys = [model.api_key_env for config in configs for model in config.models.values() if model.api_key_env]
    return keys + [variable for service in services for variable in service.headers.values()]
