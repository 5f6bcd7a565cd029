"""Blame after a block: one search for each blocked suite, within shared limits. It never changes the verdict."""

import math
import time
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from evalsieve import __version__
from evalsieve.digest import digest
from evalsieve.errors import EvalsieveError, InputError, SearchLimit
from evalsieve.plan.baseline import Baseline
from evalsieve.plan.blame.broken_cases import BrokenCase, broken_cases
from evalsieve.plan.blame.variants import SuiteVariants
from evalsieve.plan.model import Compared, SuitePlan
from evalsieve.result.blame import BlameOutcome, BlameSearch, Culprit
from evalsieve.result.model import Result, SuiteResult
from evalsieve.sampling.blame_run import BlameRun
from evalsieve.sampling.session import Session
from evalsieve.stats.blame.model import LEAST_CALLS, SAMPLES_FOR_OTHER_CASES

_LEAST_SECONDS = 600  # inside `check`, where each variant may need a slow `setup`


class _Found(Struct):
    search: BlameSearch
    culprits: list[Culprit] = []
    chain: list[str] = []  # from the first culprit's file to the suite's target


async def with_blame(
    session: Session, baseline: Baseline, plans: Sequence[SuitePlan], result: Result, max_calls: int | None
) -> Result:
    """Returns the result with what the searches found and spent. Without `max_calls`, the limits are `check`'s."""
    searches = _Searches(session, baseline, result, max_calls)
    blocked = [
        (plan, suite) for plan, suite in zip(plans, result.suites, strict=True) if suite.status == "fail"
    ]
    found = [await searches.of_suite(plan, suite) for plan, suite in blocked]
    chains = {each.search.suite: each.chain for each in found}
    totals = session.result(result.verdict)
    return replace(
        result,
        suites=[_reached_by(suite, chains.get(suite.name, [])) for suite in result.suites],
        calls=totals.calls,
        spend=totals.spend,
        seconds=totals.seconds,
        blame=[culprit for each in found for culprit in each.culprits],
        blame_searches=[each.search for each in found],
    )


class _Searches:
    def __init__(self, session: Session, baseline: Baseline, result: Result, max_calls: int | None) -> None:
        self._session, self._baseline, self._max_calls = session, baseline, max_calls
        self._deadline = math.inf if max_calls else time.monotonic() + max(_LEAST_SECONDS, result.seconds)
        session.budget.allow_calls(max_calls or max(LEAST_CALLS, result.calls.made))

    async def of_suite(self, plan: SuitePlan, suite: SuiteResult) -> _Found:
        before = self._session.budget.calls().made
        try:
            found = await self._stored_or_new(_searchable(plan, suite), suite)
        except Exception as error:  # whatever goes wrong here costs only the blame
            outcome: BlameOutcome = "skipped" if isinstance(error, InputError) else "unfinished"
            found = _Found(BlameSearch(suite=suite.name, outcome=outcome, reason=self._describe(error)))
        return replace(found, search=replace(found.search, calls=self._session.budget.calls().made - before))

    async def _stored_or_new(self, plan: Compared, suite: SuiteResult) -> _Found:
        """The outcome is stored beside the samples, or a rerun would go on past the limits, and redraw crashes."""
        session, store = self._session, self._session.sampler.store
        if not (cases := broken_cases(plan, suite)):
            raise InputError("No case does worse than on base.")
        key = self._key(plan, cases)
        for found in [] if session.options.fresh else store.read("memos", key, _Found):
            return found
        variants = SuiteVariants(session.planning, plan, cases, self._baseline)
        for_other_cases = self._max_calls // 5 if self._max_calls else SAMPLES_FOR_OTHER_CASES
        run, stopped, is_final = BlameRun(session, suite.name, variants, for_other_cases), None, True
        try:
            await run.search(self._deadline)
        except EvalsieveError as error:
            stopped, is_final = self._describe(error), isinstance(error, SearchLimit)
        found = _Found(run.summary(stopped), list(run.culprits()))
        if found.culprits:
            walk, path = (
                session.targets.analysis(plan.head.suite.project).target_walk(plan.head.suite),
                found.culprits[0].path,
            )
            found.chain = walk.chain(path) if path in walk.came_from else [path, *list(walk.came_from)[:1]]
        await variants.release(keep=0)
        if is_final and (found.culprits or not run.met_errors):
            store.put("memos", key, found)
        return found

    def _key(self, plan: Compared, cases: Sequence[BrokenCase]) -> bytes:
        sides = [variant.suite.project.revision for variant in (plan.base, plan.head)]
        files = [
            (ascii(path), [side.digest(path) for side in sides]) for path in sorted(self._baseline.changed)
        ]
        seen = [(c.result.id, c.version.requests.head.key, c.measure, c.base, c.head) for c in cases]
        settings = (__version__, self._max_calls, self._session.options.tier)
        return digest("blame", settings, plan.info.name, plan.info.base_commit, files, seen)

    def _describe(self, error: Exception) -> str:
        if isinstance(error, SearchLimit):
            further = "a higher --max-calls" if self._max_calls else "`evalsieve blame`"
            return f"{error} To search further, use {further}."
        text = str(error) if isinstance(error, EvalsieveError) else f"The search failed: {error!r}."
        return self._session.redact.error(text)


def _reached_by(suite: SuiteResult, chain: list[str]) -> SuiteResult:
    """A suite's own chain starts at one changed file, which should be the guilty one."""
    return replace(suite, chain=chain, reason=None) if chain and chain[:1] != suite.chain[:1] else suite


def _searchable(plan: SuitePlan, suite: SuiteResult) -> Compared:
    """Raises InputError, with the reason, if there is nothing between base and head that could run."""
    if not isinstance(plan, Compared) or suite.not_compared or plan.saved_stands_in:
        raise InputError("Its base cannot run, so no part of the change can be undone.")
    if plan.base.suite.config.http or plan.head.suite.config.http or plan.head.suite.config.base_env:
        raise InputError("Its target is a service, which cannot run with part of the change undone.")
    return plan
