"""`--record`: adds a run to the history, and the history to the run's result."""

from msgspec.structs import replace

from evalsieve.commands.history.record import write_record
from evalsieve.commands.history.trends import load_history
from evalsieve.commands.run import run
from evalsieve.commands.shards import evals_identity
from evalsieve.errors import GitError, InputError
from evalsieve.plan.choice import Selection
from evalsieve.project.project import Project
from evalsieve.result.model import Result
from evalsieve.sampling.session import Options, open_session


async def run_and_record(
    project: Project, selection: Selection, samples: int, threshold: float | None, options: Options
) -> Result:
    """Runs with new samples, since stored answers would pass an earlier day's quality off as today's."""
    if project.revision.commit is None:
        raise InputError("--record keeps the history in git. Run `git init` and commit, or remove --record.")
    if options.tier == "fast":
        raise InputError("--tier fast scores differently, so it cannot be recorded. Remove one of the two.")
    result = await run(project, selection, samples, threshold, replace(options, fresh=True))
    if not options.dry_run:
        await _record(project, result)
    return result


async def record_merged(project: Project, result: Result, shard: Result) -> None:
    """Records a merged run, with digests from this checkout. `shard` is any one of the merged results."""
    if (result.command, result.fresh, result.tier) != ("run", True, "full"):
        raise InputError("--record takes the shards of `run --fresh`, without --tier fast.")
    if not result.head or (result.head, result.project) != (project.revision.commit, project.path):
        raise InputError(
            f"--record needs the checkout that the shards ran on, and their config, {result.project}."
        )
    assert shard.shard
    for what, identity in evals_identity(project).items():
        if shard.shard.identity.get(what) != identity:
            raise InputError(
                f"--record needs the checkout that the shards ran on, and this one has a different {what}."
            )
    await _record(project, result)


async def _record(project: Project, result: Result) -> None:
    """Adds the run to the history. A failure is exit 2, but leaves the rest of the result to be read."""
    try:
        if not result.is_complete:
            result.notes.append("This run could not finish, so it was not recorded.")
        else:
            async with open_session(project, Options()) as session:
                write_record(session, result)
        result.history = load_history(project.revision.root, project.path)
    except (InputError, GitError) as error:
        result.verdict = "error"
        result.errors.append(f"The history could not be kept. {error}")
