"""Runs the demo: commits each change, runs the real `check` on it, and prints what happened."""

from collections.abc import Mapping
from pathlib import Path

import click

from evalsieve.errors import EvalsieveError
from evalsieve.onboarding.demo.changes import CHANGES, Change
from evalsieve.onboarding.demo.replay import load_recordings, serve
from evalsieve.onboarding.demo.repository import ExampleRepository
from evalsieve.providers.config import Model
from evalsieve.result.files import decode_result
from evalsieve.result.model import EXIT_CODES, RunVerdict

_VERDICT_TEXT = {"pass": "passed", "fail": "was blocked"}
_DIFF_COLORS = {"-": "red", "+": "green"}


async def play_recorded(folder: Path, environ: Mapping[str, str]) -> None:
    """Runs the demo on recorded answers, with no API key or network."""
    recordings = load_recordings()
    click.echo(
        f"No model is called: answers recorded from {recordings.model} are drawn at random from a server on\n"
        "this machine. Everything else is the real `evalsieve check`. For a live model, see --help."
    )
    async with serve(recordings.draw) as url:
        direct = {**environ, "no_proxy": "*", "NO_PROXY": "*"}
        await _play(folder, Model("openai", recordings.model, url), direct)


async def play_live(folder: Path, model: Model, environ: Mapping[str, str]) -> None:
    """Runs the demo on a real model."""
    click.echo(
        f"Every answer comes live from {model.model}. Expect about 150 short calls, or a few hundred if it is noisy."
    )
    await _play(folder, model, environ)


async def _play(folder: Path, model: Model, environ: Mapping[str, str]) -> None:
    repository = ExampleRepository(folder / "support-bot", model, environ)
    click.echo(
        "\nThe repository is a camping shop's support bot, and two pull requests come in.\n"
        "What `check` prints for each is the comment that it would get, laid out for a terminal."
    )
    verdicts = {}
    for number, change in enumerate(CHANGES, 1):
        click.secho(f"\n== {number} of {len(CHANGES)}: {change.title} ==\n", bold=True)
        repository.propose(change)
        _show_diff(repository, change)
        verdicts[change] = await _run_check(repository, change, folder)
    summary = " ".join(f"{change.title} {_VERDICT_TEXT[verdict]}." for change, verdict in verdicts.items())
    if any(verdict != change.expected for change, verdict in verdicts.items()):
        raise EvalsieveError(
            f"The demo did not go as described. {summary} The answers above show why; a model that is "
            "very noisy, or that ignores the policy, can do this."
        )
    click.secho(f"\n{summary}", bold=True)


def _show_diff(repository: ExampleRepository, change: Change) -> None:
    click.secho("$ git diff main", dim=True)
    click.echo(change.file)
    for line in repository.git("diff", "--unified=0", "main").partition("\n@@")[2].splitlines()[1:]:
        click.secho("  …" if line[0] == "@" else f"{line[0]} {line[1:]}", fg=_DIFF_COLORS.get(line[0]))


async def _run_check(repository: ExampleRepository, change: Change, folder: Path) -> RunVerdict:
    click.secho("\n$ evalsieve check --base main", dim=True)
    result, comment, page = (folder / f"{change.branch}.{kind}" for kind in ("json", "md", "html"))
    code = await repository.evalsieve(
        "check", "--base", "main", "--json", result, "--markdown", comment, "--html", page
    )
    # Python also exits with 1 when it cannot start, so the exit code alone is no verdict.
    verdict = decode_result(result.read_bytes(), result.name).verdict if result.exists() else "error"
    if verdict == "error" or code != EXIT_CODES[verdict]:
        raise EvalsieveError("The demo stopped, since `check` could not run. Its message is above.")
    click.secho(f"exit {code}", dim=True)
    return verdict
