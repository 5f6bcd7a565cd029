"""`evalsieve init`: sets up the project in the current folder."""

from pathlib import Path
from typing import get_args

import click

from evalsieve.forges.event import ForgeName
from evalsieve.onboarding.init.models import ModelOptions
from evalsieve.onboarding.init.setup import InitOptions, set_up
from evalsieve.onboarding.init.source import installed_source, parse_source
from evalsieve.providers.registry import PROVIDERS
from evalsieve.report.sanitize import for_terminal


@click.command("init")
@click.option(
    "--provider", type=click.Choice(list(PROVIDERS)), help="Default: the one that the repository uses."
)
@click.option("--model", metavar="NAME", help="The model that the prompts run on.")
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible server, such as Ollama.")
@click.option("--forge", type=click.Choice(get_args(ForgeName)), help="Default: from the origin remote.")
@click.option(
    "--source",
    help="Where CI installs evalsieve from: OWNER/REPO@COMMIT, GIT_URL@COMMIT, WHEEL_URL#sha256=HASH or a "
    "clone's folder. Default: where this copy came from.",
)
@click.option(
    "--owner", metavar="@TEAM", help="The code owner of the evals. Default: your git email address."
)
@click.option("--forks", is_flag=True, help="Add a workflow that comments on pull requests from forks.")
@click.option(
    "--nightly", is_flag=True, help="Add a workflow that runs every suite each night. It spends money."
)
def command(
    provider: str | None,
    model: str | None,
    base_url: str | None,
    forge: ForgeName | None,
    source: str | None,
    owner: str | None,
    forks: bool,
    nightly: bool,
) -> None:
    """Write a config, starter cases, CI workflows and CODEOWNERS lines for the prompts in this folder.

    No file is overwritten, so running it again adds only what is missing.
    """
    pinned = parse_source(source) if source else installed_source()
    options = InitOptions(ModelOptions(provider, model, base_url), pinned, forge, owner, forks, nightly)
    steps = set_up(Path.cwd(), options, lambda line: click.echo(for_terminal(line)))
    click.echo("\nNext:")
    for number, step in enumerate(steps, 1):
        click.echo(for_terminal(f"{number:>3}. {step}"))
