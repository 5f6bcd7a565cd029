"""`check`: gates the working tree against a commit or a snapshot."""

from collections.abc import Sequence

from evalsieve.commands.evaluate import evaluate
from evalsieve.commands.shards import Shard
from evalsieve.plan.baseline import Baseline, open_baseline
from evalsieve.plan.choice import Selection
from evalsieve.plan.model import SuitePlan
from evalsieve.plan.other_configs import unchecked_configs
from evalsieve.plan.planner import Planner
from evalsieve.plan.snapshot import Snapshot
from evalsieve.project.project import Project
from evalsieve.project.project_validation import validate_project
from evalsieve.result.model import Result
from evalsieve.sampling.blame.estimate import with_blame_estimate
from evalsieve.sampling.last_runs import failed_cases
from evalsieve.sampling.session import Options, Session, open_session


async def check(
    head: Project,
    against: str | Snapshot | None,
    everything: bool,
    options: Options,
    selection: Selection,
    shard: Shard | None = None,
    blame_calls: int | None = None,
) -> Result:
    """`against` is as for `open_baseline`. With `everything`, the cases that the change cannot reach run too.

    `blame_calls` asks for blame whatever the config says, with that many calls.
    """
    validate_project(head)
    with open_baseline(head, against) as baseline:
        options = options.with_fixed_concurrency() if baseline.snapshot else options
        async with open_session(head, options, baseline.project) as session:
            failed = failed_cases(session.sampler.store, head.suites if selection.failed else (), "check")
            choices = selection.choose(head, failed)
            plans, accepted = await Planner(session.planning, head, baseline, everything, choices).plan()
            if snapshot := baseline.snapshot:
                session.verdicts.restore(snapshot)
            gates = [
                head.config.gate,
                *([baseline.project.config.gate] if baseline.project and not snapshot else []),
            ]
            others = (
                [] if isinstance(against, Snapshot) else unchecked_configs(head, baseline.changed, against)
            )
            result = await evaluate(
                session,
                plans,
                shard,
                same_on_all=(everything, baseline.snapshot_id, selection.words(head)),
                base=snapshot.commit if snapshot else (baseline.revision and baseline.revision.commit),
                against=snapshot and snapshot.name,
                review="required" if any(gate.review == "required" for gate in gates) else "optional",
                only=selection.words(head),
                accepted=accepted,
                unchecked_configs=others,
            )
            if baseline.changed and not snapshot:
                from evalsieve.commands.changes import with_changes

                result = with_changes(session, baseline, plans, result)
            if shard or not (blame_calls or head.config.gate.blame):
                return result
            return await _blame(session, baseline, plans, result, blame_calls)


async def _blame(
    session: Session, baseline: Baseline, plans: Sequence[SuitePlan], result: Result, calls: int | None
) -> Result:
    if result.estimate:
        return with_blame_estimate(session, plans, result, calls)
    if not any(suite.status == "fail" for suite in result.suites):
        return result
    from evalsieve.sampling.blame.search import with_blame

    return await with_blame(session, baseline, plans, result, calls)
