"""`evalsieve blame`."""

from pathlib import Path

import click

from evalsieve.cli.check import base_options, baseline_of
from evalsieve.cli.config_option import config_option
from evalsieve.cli.outputs import Outputs, output_options
from evalsieve.cli.running import run_and_report, sampling_options
from evalsieve.cli.selecting import selection_options
from evalsieve.commands.check import check
from evalsieve.plan.choice import Selection
from evalsieve.project.project import open_project
from evalsieve.result.model import Result
from evalsieve.sampling.session import Options


@click.command("blame")
@selection_options
@base_options
@click.option(
    "--max-calls",
    type=click.IntRange(1),
    default=300,
    show_default=True,
    help="For the search, beside the check's.",
)
@config_option
@sampling_options
@output_options
def command(
    selection: Selection,
    base: str | None,
    against: str | None,
    max_calls: int,
    config: Path | None,
    options: Options,
    outputs: Outputs,
) -> int:
    """Find the changed lines that broke the cases.

    Runs `check`, from stored samples where it can, and then undoes parts of the diff until fresh samples
    confirm which one did the harm. It exits as `check` does, and leaves the checkout as it is.
    """

    async def work(options: Options) -> Result:
        project = open_project(config)
        baseline = baseline_of(project, base, against)
        return await check(project, baseline, False, options, selection, blame_calls=max_calls)

    return run_and_report("check", work, options, outputs, config, None)
