"""`evalsieve snapshot`."""

import os
from pathlib import Path

import click

from evalsieve.cli.config_option import config_option
from evalsieve.cli.console import echo
from evalsieve.cli.outputs import show
from evalsieve.cli.running import execute, sampling_options
from evalsieve.commands.snapshot import save
from evalsieve.project.project import open_project
from evalsieve.report.figures import count
from evalsieve.report.footer import footer
from evalsieve.report.formatter import PLAIN
from evalsieve.report.plain import page
from evalsieve.sampling.session import Options


@click.command("snapshot")
@click.argument("name")
@click.option("--samples", type=click.IntRange(1, 99), default=5, show_default=True, help="For each case.")
@click.option("--force", is_flag=True, help="Replace a snapshot of that name.")
@config_option
@sampling_options
def command(name: str, samples: int, force: bool, config: Path | None, options: Options) -> None:
    """Save a release's answers and grades to evalsieve-snapshots/NAME.json, beside the config.

    Commit the file. `check --against NAME` then shows the movement since that release.
    """
    project = open_project(config)
    result, path = execute(lambda options: save(project, name, samples, force, options), options)
    if result.estimate:
        show(result)
        return
    cases = [case for suite in result.suites for case in suite.cases]
    passing = sum(case.status == "passed" for case in cases)
    lines = [
        *(f"Note: {note}" for note in result.notes),
        f"Saved {os.path.relpath(path)}: {count(len(cases), 'case')}, {passing:,} passing.",
        f"Commit it. Later, `evalsieve check --against {name}` shows what has moved.",
        footer(result, PLAIN),
    ]
    echo(page([lines]))
