"""`evalsieve publish`: posts a result to its pull request."""

import asyncio
import os
from pathlib import Path

import click

from evalsieve.errors import InputError
from evalsieve.forges.event import forge_name
from evalsieve.forges.job import Job


@click.command("publish")
@click.argument("path", metavar="RESULT.json", required=False, type=click.Path(path_type=Path))
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="The project's config, which need not exist. It says whose comment to update. "
    "Default: the result's, else the nearest evalsieve.yaml.",
)
@click.option("--report-url", metavar="URL", help="Where the HTML report is. Default: the CI run's page.")
@click.option(
    "--author", metavar="LOGIN", help="Who the token posts as. Needed only for a GitHub App's token."
)
@click.option("--review", is_flag=True, help="Post no result: record a reviewer's confirmation instead.")
def command(
    path: Path | None, config: Path | None, report_url: str | None, author: str | None, review: bool
) -> None:
    """Post a result as a sticky comment, a commit status, a job summary and annotations.

    The forge, the pull request and the token come from the CI environment. A missing result is posted as
    "could not run". Exits 0 whatever the verdict, and 2 if the forge failed.
    """
    if review == (path is not None):
        raise click.UsageError("Give either RESULT.json or --review.")
    if not (forge := forge_name(os.environ)):
        raise InputError(
            "This is not a GitHub, GitLab, Gitea or Forgejo CI job, so there is nowhere to post. "
            "To see the comment, run `evalsieve report RESULT.json --markdown comment.md`."
        )
    job = Job(forge, os.environ, config, author or None, click.echo)
    asyncio.run(job.publish(path, report_url or None) if path else job.review())
