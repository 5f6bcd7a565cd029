"""`evalsieve calibrate`."""

from pathlib import Path

import click

from evalsieve.cli.config_option import config_option
from evalsieve.cli.findings import json_option, present, refuse_suite_as_json_path
from evalsieve.cli.running import execute, sampling_options
from evalsieve.commands.calibrate.command import calibrate
from evalsieve.errors import InputError
from evalsieve.project.project import open_project
from evalsieve.report.calibration import render_calibration
from evalsieve.result.calibration import Calibration
from evalsieve.sampling.session import Options


@click.command("calibrate")
@click.argument("suites", nargs=-1, metavar="[SUITE]...")
@click.option(
    "--runs", type=click.IntRange(3, 100), default=6, show_default=True, help="Samples of each case."
)
@click.option("--write", is_flag=True, help="Put the floors in the config. None is ever lowered.")
@config_option
@sampling_options
@json_option
def command(
    suites: tuple[str, ...],
    runs: int,
    write: bool,
    config: Path | None,
    options: Options,
    json_path: str | None,
) -> None:
    """Run the unchanged suites several times: their noise, the floors it supports, and what a check can detect."""

    refuse_suite_as_json_path(json_path, config)

    def find() -> Calibration:
        if options.tier == "fast":
            raise InputError(
                "Floors measured without the judge would not hold with it. Run without --tier fast."
            )
        project = open_project(config)
        return execute(lambda options: calibrate(project, suites, runs, write, options), options)

    present(find, render_calibration, json_path)
