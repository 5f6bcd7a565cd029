"""From plans to a result: sample, then decide. Every command that gives a verdict ends here."""

from collections.abc import Sequence
from typing import Any

from evalsieve.commands.shards import Shard
from evalsieve.errors import EvalsieveError
from evalsieve.plan.model import Skipped, SuitePlan
from evalsieve.result.attached import contents_to_keep
from evalsieve.result.model import Result, SuiteResult
from evalsieve.sampling.estimate import estimate
from evalsieve.sampling.gather import gather_evidence, preflight
from evalsieve.sampling.last_runs import remember
from evalsieve.sampling.session import Session
from evalsieve.sampling.transcripts import add_transcripts
from evalsieve.verdict.decide import decide, with_info
from evalsieve.verdict.statuses import overall_verdict


async def evaluate(
    session: Session,
    plans: Sequence[SuitePlan],
    shard: Shard | None = None,
    same_on_all: object = None,
    **fields: Any,
) -> Result:
    """`fields` go into the result. `same_on_all` has the command's arguments that its shards must agree on."""
    if session.options.dry_run:  # it decides nothing, and exits 0
        own = shard.select(plans) if shard else plans
        suites = [
            with_info(SuiteResult(p.info.name, not isinstance(p, Skipped), "skipped"), p.info) for p in own
        ]
        return session.result("pass", estimate=estimate(session, own), suites=suites, **fields)
    if shard:
        return await shard.run(session, plans, same_on_all, **fields)
    suites = [decide(evidence) for evidence in await gather_evidence(session, plans)]
    files = contents_to_keep(case for suite in suites for case in suite.cases)
    for plan, suite in zip(plans, suites, strict=True):
        remember(session.sampler.store, suite, fields.get("command", "check"), plan.info.is_partial)
    add_transcripts(session.sampler.log, (case for suite in suites for case in suite.cases))
    return session.result(overall_verdict(suites), suites=suites, files=files, **fields)


async def sample_in_full(session: Session, plans: Sequence[SuitePlan], consequence: str) -> list[SuiteResult]:
    """Returns each suite's result, or raises at the first that is incomplete. `consequence` opens the error."""
    await preflight(session, plans)
    suites: list[SuiteResult] = []
    for plan in plans:
        suites += map(decide, await gather_evidence(session, [plan]))
        if (error := suites[-1].error) and not suites[-1].needs_floor:
            raise EvalsieveError(f"{consequence}, since {plan.info.name} could not run. {error}")
    return suites
