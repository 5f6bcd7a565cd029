"""`evalsieve show`."""

from pathlib import Path

import click
import msgspec

from evalsieve.cli.config_option import config_option
from evalsieve.cli.console import echo, width
from evalsieve.cli.outputs import Outputs
from evalsieve.commands.run import project_without_config
from evalsieve.commands.show import show
from evalsieve.project.project import open_project
from evalsieve.report.shown_case import render_case


@click.command("show")
@click.argument("case")
@click.option("--suite", metavar="NAME", help="Needed only if several suites have a case with that id.")
@click.option("--sample", type=click.IntRange(1), help="Whose requests to show.  [default: a typical one]")
@config_option
@click.option("--set", "cases", type=click.Path(path_type=Path), help="Without a config: the case file.")
@click.option("--json", "output", type=click.Path(path_type=Path), help="Write it, with each request's body.")
def command(
    case: str,
    suite: str | None,
    sample: int | None,
    config: Path | None,
    cases: Path | None,
    output: Path | None,
) -> None:
    """Show a case as it last ran here: each side's requests, tool results, answers and grades. Calls nothing."""
    outputs = Outputs({"json": output} if output else {})
    outputs.protect_inputs()
    unused = {"provider": "openai", "model": "none"}  # neither the prompt nor the model is read
    project = project_without_config(cases, cases, unused) if cases else open_project(config)
    shown = show(project, case, suite, sample)
    outputs.write_each(lambda _: msgspec.json.encode(shown) + b"\n")
    echo(render_case(shown, width()))
