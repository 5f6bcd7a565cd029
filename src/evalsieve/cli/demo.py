"""`evalsieve demo`."""

import asyncio
import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from evalsieve.cli.model_options import key_option, model_keys, provider_option
from evalsieve.errors import InputError
from evalsieve.providers.config import Model


@click.command("demo")
@click.option("--model", metavar="SLUG", help="Call this model instead of replaying recorded answers.")
@click.option("--base-url", metavar="URL", help="The server of --model.")
@provider_option
@key_option
@click.option(
    "--keep",
    type=click.Path(path_type=Path, file_okay=False, resolve_path=True),
    metavar="FOLDER",
    help="Leave the repository, the comments and the HTML reports in this new folder.",
)
def command(keep: Path | None, **given: Any) -> None:
    """Gate two changes in a throwaway repository: a harmless rewording, then a slip in a longer edit.

    Needs no key or network, unless --model is given. Exits 0 if the first passes and the second is
    blocked, and otherwise 2.
    """
    from evalsieve.onboarding.demo.play import play_live, play_recorded

    model = _live_model(model_keys(given))
    with _folder(keep) as folder:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up
        asyncio.run(play_live(folder, model, os.environ) if model else play_recorded(folder, os.environ))


def _live_model(given: dict[str, Any]) -> Model | None:
    if not given:
        return None
    if not given.get("model"):
        raise InputError("To run the demo live, name the model too: --model SLUG.")
    try:
        return Model(**given)
    except ValueError as error:
        raise InputError(str(error)) from None


@contextmanager
def _folder(keep: Path | None) -> Iterator[Path]:
    if keep is None:
        with tempfile.TemporaryDirectory(prefix="evalsieve-demo-") as scratch:
            yield Path(scratch)
        click.echo("To keep the repository, the comments and the HTML reports: evalsieve demo --keep FOLDER")
        click.echo("To gate your own repository: evalsieve init")
        return
    if keep.exists() and any(keep.iterdir()):
        raise InputError(f"--keep {keep}: the folder is not empty. Name a new one.")
    yield keep
    click.echo(f"The repository, and each change's comment and result, are in {keep}")
    for page in sorted(keep.glob("*.html")):
        click.echo(f"  {page.as_uri()}")
