"""`evalsieve compare`."""

from functools import partial
from pathlib import Path

import click
import msgspec

from evalsieve.cli.config_option import config_option
from evalsieve.cli.console import echo, width
from evalsieve.cli.failures import describe
from evalsieve.cli.outputs import UNFINISHED, Outputs, output_options
from evalsieve.cli.running import execute, sampling_options
from evalsieve.commands.compare.command import compare
from evalsieve.plan.compare.candidates import Choices
from evalsieve.project.project import open_project
from evalsieve.report.comparison.text import render_markdown, render_terminal
from evalsieve.result.comparison import Comparison
from evalsieve.sampling.session import Options

_FORMATS = {
    "json": "the findings",
    "markdown": "the table and the findings",
    "html": "the plot and the answers, as one self-contained page",
}


@click.command("compare")
@click.argument("suite")
@click.option(
    "--model",
    "models",
    metavar="NAME",
    multiple=True,
    help="A name from `models`, a slug at the suite's own provider, or PROVIDER:SLUG.",
)
@click.option("--prompt", "prompts", metavar="FILE", multiple=True, help="A prompt to try.")
@click.option(
    "--env", "envs", metavar='"NAME=VALUE ..."', multiple=True, help="For code: one candidate's variables."
)
@config_option
@sampling_options
@partial(output_options, formats=_FORMATS)
def command(
    suite: str,
    models: tuple[str, ...],
    prompts: tuple[str, ...],
    envs: tuple[str, ...],
    config: Path | None,
    options: Options,
    outputs: Outputs,
) -> int:
    """Find the best model or prompt, and the cheapest that is as good.

    Repeat an option for each candidate. The current configuration always takes part, and a candidate stops
    costing calls once it is clearly behind. Exit 2 means that it could not decide.
    """
    choices = Choices(models, prompts, envs)
    outputs.prepare(partial(_render, Comparison(suite=suite, errors=[UNFINISHED])))
    try:
        found = execute(lambda options: compare(open_project(config), suite, choices, options), options)
    except (Exception, KeyboardInterrupt) as error:
        outputs.write_each(partial(_render, Comparison(suite=suite, errors=[describe(error)])))
        raise
    outputs.write_each(partial(_render, found))
    echo(render_terminal(found, width()))
    return 2 if found.errors else 0


def _render(found: Comparison, kind: str) -> bytes:
    if kind == "html":
        from evalsieve.report.comparison.page import render_html

        return render_html(found).encode()
    return render_markdown(found).encode() if kind == "markdown" else msgspec.json.encode(found) + b"\n"
