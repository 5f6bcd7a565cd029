"""`run`: one revision, with no base."""

from pathlib import Path
from typing import Any

from evalsieve.commands.evaluate import evaluate
from evalsieve.commands.shards import Shard
from evalsieve.plan.choice import Selection
from evalsieve.plan.uncompared import plan_chosen
from evalsieve.project.config import Config
from evalsieve.project.project import Project
from evalsieve.project.project_validation import validate_project
from evalsieve.project.revision import WorkingTree
from evalsieve.project.validation import convert
from evalsieve.result.model import Result
from evalsieve.sampling.gather import preflight
from evalsieve.sampling.last_runs import failed_cases
from evalsieve.sampling.session import Options, open_session


async def run(
    project: Project,
    selection: Selection,
    samples: int,
    floor: float | None,
    options: Options,
    shard: Shard | None = None,
) -> Result:
    """`floor` replaces each suite's own."""
    suites = project.select(selection.suites)
    validate_project(project)
    async with open_session(project, options) as session:
        last = failed_cases(session.sampler.store, project.suites if selection.failed else (), "run")
        failed = {s.name: last[s.name] & {case.id for case in s.cases} for s in suites if s.name in last}
        choices = selection.choose(project, failed) or dict.fromkeys(suite.name for suite in suites)
        plans = [
            plan_chosen(session.planning, project.suites[name], choice, samples, floor)
            for name, choice in choices.items()
        ]
        if not options.dry_run:  # so that a missing key is the run's error, not each suite's
            await preflight(session, shard.select(plans) if shard else plans)
        return await evaluate(
            session, plans, shard, (selection, samples, floor), command="run", only=selection.words(project)
        )


def project_without_config(cases: Path, prompt: Path, model: dict[str, Any]) -> Project:
    tree = WorkingTree(Path.cwd())
    suite = {"prompt": str(prompt.resolve()), "cases": str(cases.resolve())}
    config = convert({"models": {"model": model}, "suites": {cases.stem: suite}}, Config, "The options")
    return Project(tree, tree.path_of(Path.cwd() / "evalsieve.yaml"), config)
