"""`evalsieve history`."""

from pathlib import Path

import click
import msgspec

from evalsieve.cli.config_option import config_option
from evalsieve.cli.console import echo
from evalsieve.commands.history.branch import NAME, Branch
from evalsieve.commands.history.record import read_records
from evalsieve.commands.history.trends import RUNS, load_history
from evalsieve.errors import InputError
from evalsieve.project.project import find_config
from evalsieve.project.revision import WorkingTree
from evalsieve.report.figures import count
from evalsieve.report.history import render_history
from evalsieve.spelling import suggest


@click.command("history")
@click.argument("suites", nargs=-1, metavar="[SUITE]...")
@click.option("--last", type=click.IntRange(1), default=RUNS, show_default=True, help="Runs to show.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--pull", is_flag=True, help=f"Fetch the branch {NAME} from origin, and show nothing.")
@click.option("--push", is_flag=True, help="Add this clone's records to origin's, and show nothing.")
@config_option
def command(
    suites: tuple[str, ...], last: int, as_json: bool, pull: bool, push: bool, config: Path | None
) -> None:
    """Show each slice's quality, cost and latency over the runs that `run --record` kept.

    A drop beyond noise is traced to the provider or to commits. Name a suite to list its slices run by run.
    """
    file = find_config(config)
    tree = WorkingTree(file.parent)
    if not tree.in_git:
        raise InputError(f"The history is kept in git, and {file.parent} is not in a repository.")
    project = tree.path_of(file)
    if pull:
        _pull(Branch(tree.root), project, last)
    if push:
        click.echo(f"Pushed {count(Branch(tree.root).push(), 'new record')} to {NAME}.")
    if pull or push:
        return
    history = load_history(tree.root, project, last)
    known = {suite.name: suite for suite in history.suites}
    for name in suites:
        if name not in known:
            raise InputError(
                f"No recorded run has the suite `{name}`. {suggest(name, known) if known else ''}"
            )
    history.suites = [known[name] for name in dict.fromkeys(suites or known)]
    if as_json:
        click.echo(msgspec.json.encode(history))
        return
    if not history.runs:
        history.notes.append("No run is recorded here. Use `evalsieve history --pull`, or `run --record`.")
    echo(render_history(history, by_slice=bool(suites)))


def _pull(branch: Branch, project: str, last: int) -> None:
    if branch.pull() is None:
        click.echo(f"Origin has no branch {NAME} yet. The first --push creates it.")
        return
    if records := read_records(branch, project, last)[0]:
        branch.deepen_to(records[0].commit)
    click.echo(f"Fetched {NAME}.")
