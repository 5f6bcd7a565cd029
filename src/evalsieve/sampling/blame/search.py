"""Blame after a block: one search for each blocked suite, within shared limits. It never changes the verdict."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from evalsieve import __version__
from evalsieve.digest import digest
from evalsieve.errors import EvalsieveError, InputError, OutOfBudget, SearchLimit
from evalsieve.plan.baseline import Baseline
from evalsieve.plan.blame.broken_cases import BrokenCase, broken_cases
from evalsieve.plan.blame.variants import SuiteVariants
from evalsieve.plan.model import Compared, SuitePlan
from evalsieve.result.blame import BlameOutcome, BlameSearch, Culprit
from evalsieve.result.model import Result, SuiteResult
from evalsieve.sampling.blame.run import BlameRun
from evalsieve.sampling.blame.turns import take_turns
from evalsieve.sampling.session import Session
from evalsieve.stats.blame.model import LEAST_CALLS

_LEAST_SECONDS = 600  # inside `check`, where each variant may need a slow `setup`


class _Broken(Struct):
    plan: Compared
    cases: list[BrokenCase]


class _Found(Struct):
    searches: dict[str, BlameSearch] = {}  # by suite
    culprits: list[Culprit] = []


async def with_blame(
    session: Session, baseline: Baseline, plans: Sequence[SuitePlan], result: Result, max_calls: int | None
) -> Result:
    """Returns the result with what the searches found and spent. Without `max_calls`, the limits are `check`'s."""
    blocked = {
        suite.name: (plan, suite)
        for plan, suite in zip(plans, result.suites, strict=True)
        if suite.status == "fail"
    }
    found = await _Blame(session, baseline, result, max_calls).search(blocked)
    totals = session.result(result.verdict)
    return replace(
        result,
        calls=totals.calls,
        spend=totals.spend,
        seconds=totals.seconds,
        blame=found.culprits,
        blame_searches=[found.searches[name] for name in blocked],
    )


class _Blame:
    def __init__(self, session: Session, baseline: Baseline, result: Result, max_calls: int | None) -> None:
        self._session, self._baseline, self._max_calls = session, baseline, max_calls
        self._deadline = math.inf if max_calls else time.monotonic() + max(_LEAST_SECONDS, result.seconds)
        self._call_limit = max_calls or max(LEAST_CALLS, result.calls.made)
        self._found = _Found()

    async def search(self, blocked: dict[str, tuple[SuitePlan, SuiteResult]]) -> _Found:
        suites: dict[str, _Broken] = {}
        for name, (plan, suite) in blocked.items():
            with self._reporting_errors(name):
                suites[name] = _broken(plan, suite)
        with self._reporting_errors(*suites):
            found = await self._stored_or_new(suites)
            self._found = _Found(self._found.searches | found.searches, found.culprits)
        return self._found

    async def _stored_or_new(self, suites: dict[str, _Broken]) -> _Found:
        """The outcome is stored beside the samples, or a rerun would go on past the limits, and redraw crashes."""
        store, key = self._session.sampler.store, self._key(suites)
        for found in [] if self._session.options.fresh else store.read("memos", key, _Found):
            return replace(found, searches={name: replace(s, calls=0) for name, s in found.searches.items()})
        runs = self._runs(suites)
        self._session.budget.allow_calls(self._call_limit)
        await take_turns(sorted(runs, key=lambda run: run.clarity, reverse=True), self._call_limit)
        for run in runs:
            with self._reporting_errors(run.suite):
                self._found.culprits += run.culprits()
                stopped = self._describe(run.error) if run.error else None
                self._found.searches[run.suite] = run.summary(stopped)
        own = _Found({name: self._found.searches[name] for name in suites}, self._found.culprits)
        if runs and all(run.is_final for run in runs):
            store.put("memos", key, own)
        return own

    def _runs(self, suites: dict[str, _Broken]) -> list[BlameRun]:
        runs = []
        for name, suite in suites.items():
            with self._reporting_errors(name):
                variants = SuiteVariants(self._session.planning, suite.plan, suite.cases, self._baseline)
                runs.append(BlameRun(self._session, name, variants, self._max_calls, self._deadline))
        return runs

    def _key(self, suites: dict[str, _Broken]) -> bytes:
        changed, seen = sorted(self._baseline.changed), []
        for name, suite in suites.items():
            sides = [variant.suite.project.revision for variant in (suite.plan.base, suite.plan.head)]
            files = [(ascii(path), [side.digest(path) for side in sides]) for path in changed]
            cases = [
                (c.result.id, c.version.requests.head.key, c.measure, c.base, c.head) for c in suite.cases
            ]
            seen.append((name, suite.plan.info.base_commit, files, cases))
        return digest("blame", __version__, self._max_calls, self._session.options.tier, seen)

    @contextmanager
    def _reporting_errors(self, *suites: str) -> Iterator[None]:
        """Whatever goes wrong costs only the blame of these suites."""
        try:
            yield
        except Exception as error:
            outcome: BlameOutcome = "skipped" if isinstance(error, InputError) else "unfinished"
            for name in suites:
                failed = BlameSearch(suite=name, outcome=outcome, reason=self._describe(error))
                self._found.searches.setdefault(name, failed)

    def _describe(self, error: Exception) -> str:
        if isinstance(error, SearchLimit):
            further = "a higher --max-calls" if self._max_calls else "`evalsieve blame`"
            return f"{error} To search further, use {further}."
        if isinstance(error, OutOfBudget):  # the verdict is decided, so only the search fell short
            return str(error).replace("Could not decide", "The search could not finish")
        text = str(error) if isinstance(error, EvalsieveError) else f"The search failed: {error!r}."
        return self._session.redact.error(text)


def _broken(plan: SuitePlan, suite: SuiteResult) -> _Broken:
    """Raises InputError, with the reason, if there is nothing between base and head to search."""
    if not isinstance(plan, Compared) or suite.not_compared or plan.saved_stands_in:
        raise InputError("Its base cannot run, so no part of the change can be undone.")
    if plan.base.suite.config.http or plan.head.suite.config.http or plan.head.suite.config.base_env:
        raise InputError("Its target is a service, which cannot run with part of the change undone.")
    if not (cases := broken_cases(plan, suite)):
        raise InputError("No case does worse than on base.")
    return _Broken(plan, cases)
