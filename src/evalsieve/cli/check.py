"""`evalsieve check`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from evalsieve.cli.config_option import config_option
from evalsieve.cli.outputs import Outputs, output_options
from evalsieve.cli.running import run_and_report, sampling_options, shard_option
from evalsieve.cli.selecting import selection_options
from evalsieve.commands.check import check
from evalsieve.commands.shards import Shard
from evalsieve.errors import InputError
from evalsieve.plan.choice import Selection
from evalsieve.plan.snapshot import Snapshot, read_snapshot
from evalsieve.project.project import Project, open_project
from evalsieve.result.model import Result
from evalsieve.sampling.session import Options


def base_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds --base and --against, for `baseline_of`."""
    against = "Compare with a snapshot instead, by its name or its file."
    base = "[default: the CI event's base, else the merge base with the default branch]"
    function = click.option("--against", metavar="NAME", help=against)(function)
    return click.option("--base", metavar="REF", help=base)(function)


def baseline_of(project: Project, base: str | None, against: str | None) -> str | Snapshot | None:
    if base is not None and against is not None:
        raise InputError("--base and --against each name what to compare with. Give only one.")
    return base if against is None else read_snapshot(project, against)


@click.command("check")
@selection_options
@base_options
@click.option("--all", "everything", is_flag=True, help="Also run the cases that the change cannot reach.")
@config_option
@shard_option
@sampling_options
@output_options
def command(
    selection: Selection,
    base: str | None,
    against: str | None,
    everything: bool,
    config: Path | None,
    shard: Shard | None,
    options: Options,
    outputs: Outputs,
) -> int:
    """Gate the working tree against a base revision.

    Runs the cases that the change reaches, on both sides, and blocks only on a drop that fresh samples confirm.
    """

    async def work(options: Options) -> Result:
        project = open_project(config)
        return await check(
            project, baseline_of(project, base, against), everything, options, selection, shard
        )

    return run_and_report("check", work, options, outputs, config, shard)
