"""`evalsieve check`."""

from pathlib import Path

import click

from evalsieve.cli.outputs import Outputs, output_options
from evalsieve.cli.running import conclude, config_option, sampling_options, shard_option
from evalsieve.errors import InputError
from evalsieve.project.project import open_project
from evalsieve.result.model import Result
from evalsieve.workflows.compare.check import check
from evalsieve.workflows.session import Options


@click.command("check")
@click.option(
    "--base",
    metavar="REF",
    help="[default: the CI event's base, else the merge base with the default branch]",
)
@click.option("--against", metavar="NAME", help="Compare with a snapshot instead, by its name or its file.")
@click.option("--all", "everything", is_flag=True, help="Also run the cases that the change cannot reach.")
@config_option
@shard_option
@sampling_options
@output_options
def command(
    base: str | None,
    against: str | None,
    everything: bool,
    config: Path | None,
    options: Options,
    outputs: Outputs,
) -> int:
    """Gate the working tree against a base revision.

    Runs the cases that the change reaches, on both sides, and blocks only on a drop that fresh samples confirm.
    """

    async def work(options: Options) -> Result:
        if against is not None:
            from evalsieve.workflows.snapshots.against import check_against

            if base is not None:
                raise InputError("--base and --against each name what to compare with. Give only one.")
            return await check_against(open_project(config), against, options)
        return await check(open_project(config), base, everything, options)

    return conclude("check", work, options, outputs, config)
