"""`evalsieve cases generate`."""

from pathlib import Path

import click

from evalsieve.cli.config_option import config_option
from evalsieve.cli.findings import json_option, present
from evalsieve.cli.running import execute, sampling_options
from evalsieve.errors import InputError
from evalsieve.project.project import open_project
from evalsieve.report.generation import render_generation
from evalsieve.result.generation import Generation
from evalsieve.result.model import EXIT_CODES
from evalsieve.sampling.session import Options


@click.command("generate")
@click.argument("suite")
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="A new YAML, JSON or JSON Lines file."
)
@click.option(
    "--line",
    "places",
    multiple=True,
    metavar="PATH[:LINES]",
    help="Draft only for this file, or these lines of it, as in prompt.md:3,7-9. Repeatable.",
)
@click.option(
    "--model",
    metavar="NAME",
    help="The entry of `models` that drafts.  [default: the judge, or else the suite's]",
)
@click.option(
    "--tries",
    type=click.IntRange(1, 20),
    default=3,
    show_default=True,
    help="The most drafts for one instruction.",
)
@config_option
@sampling_options
@json_option
def command(
    suite: str,
    out: Path,
    places: tuple[str, ...],
    model: str | None,
    tries: int,
    config: Path | None,
    options: Options,
    json_path: str | None,
) -> int:
    """Have a model draft cases for the prompt lines that no case would miss.

    A draft is kept only if it passes with its line and fails without it. The cases go in a new file for you to
    review, and no file is overwritten. Exit 2 if it had to stop, or if no draft was kept.
    """
    from evalsieve.commands.coverage.generate import generate

    if json_path and Path(json_path).resolve() == out.resolve():
        raise InputError(f"--json and --out both name {out}. Give each its own file.")

    def find() -> Generation:
        return execute(
            lambda options: generate(open_project(config), suite, out, places, model, tries, options), options
        )

    return EXIT_CODES[present(find, render_generation, json_path).verdict]
