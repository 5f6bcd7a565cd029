"""`run`: one revision, with no base."""

from pathlib import Path
from typing import Any

from evalsieve.project.config import Config
from evalsieve.project.project import Project
from evalsieve.project.revision import WorkingTree
from evalsieve.project.validation import convert
from evalsieve.result.model import Result
from evalsieve.workflows.estimate import Bill
from evalsieve.workflows.session import Options, open_session
from evalsieve.workflows.shards.parts import as_part
from evalsieve.workflows.statuses import verdict_of
from evalsieve.workflows.voting import Vote


def validate(project: Project) -> None:
    """Everything that can be found wrong without a call."""
    project.validate()
    for suite in project.suites.values():
        suite.validate_checks()


def project_without_config(cases: Path, prompt: Path, model: dict[str, Any]) -> Project:
    tree = WorkingTree(Path.cwd())
    suite = {"prompt": str(prompt.resolve()), "cases": str(cases.resolve())}
    config = convert({"models": {"model": model}, "suites": {cases.stem: suite}}, Config, "The options")
    return Project(tree, tree.path_of(Path.cwd() / "evalsieve.yaml"), config)


async def run(
    project: Project, names: tuple[str, ...], samples: int, threshold: float | None, options: Options
) -> Result:
    suites = project.select(names)
    validate(project)
    async with open_session(project, options) as session:
        votes = [Vote(session, suite, samples) for suite in suites]
        result = Result(verdict="pass", command="run")
        if options.dry_run:
            bill = Bill(session)
            for vote in votes:
                vote.add_to(bill)
            result.estimate = bill.estimate()
            return session.stamp(result)
        for vote in votes:
            await vote.preflight()
        for vote in votes:
            await vote.collect()
        if options.shard:
            polls = [vote.poll(vote.suite.thresholds, threshold) for vote in votes]
            errors = [f"{poll.suite}: {poll.error}" for poll in polls if poll.error]
            return session.stamp(as_part(session, result, polls, errors, (names, samples, threshold)))
        result.suites = [vote.result(vote.suite.thresholds, threshold) for vote in votes]
        result.verdict = verdict_of(result.suites)
        return session.stamp(result)
