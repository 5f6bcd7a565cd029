"""`evalsieve show`."""

from pathlib import Path

import click
import msgspec

from evalsieve.cli.outputs import echo, refuse_to_overwrite_input, width
from evalsieve.cli.running import config_option
from evalsieve.commands.run import project_without_config
from evalsieve.commands.show import show
from evalsieve.errors import InputError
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
    if output:
        refuse_to_overwrite_input("--json", output)
    unused = {"provider": "openai", "model": "none"}  # neither the prompt nor the model is read
    project = project_without_config(cases, cases, unused) if cases else open_project(config)
    shown = show(project, case, suite, sample)
    if output:
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            output.write_bytes(msgspec.json.encode(shown) + b"\n")
        except OSError as error:
            raise InputError(f"--json: cannot write {output}: {error.strerror}.") from None
    echo(render_case(shown, width()))
