"""`evalsieve affected`: the blast radius of a change."""

import json
from pathlib import Path

import click

from evalsieve.cli.config_option import config_option
from evalsieve.cli.console import echo
from evalsieve.errors import InputError
from evalsieve.impact.analysis import Analysis
from evalsieve.impact.consumers import consumers, is_product, unfollowed_files
from evalsieve.impact.reach import trace
from evalsieve.project.config import Config
from evalsieve.project.project import CONFIG_NAMES, Project, find_config, open_project
from evalsieve.project.revision import WorkingTree
from evalsieve.report.affected import Affected, render_mermaid, render_tree
from evalsieve.result.model import Consumer


@click.command("affected")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--base", metavar="REF", help="Compare with this revision. Default: as for `check`.")
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--mermaid", is_flag=True, help="Print a Mermaid graph.")
def command(
    paths: tuple[Path, ...], base: str | None, config: Path | None, as_json: bool, mermaid: bool
) -> None:
    """Show the suites and files that a change reaches, and which of those files have no eval.

    With PATHs, show what a change to those files or folders would reach; that needs no config.
    Makes no model call, and runs none of your code.
    """
    if paths and base is not None:
        raise click.UsageError("Give PATHs or --base, not both.")
    if as_json and mermaid:
        raise click.UsageError("Give --json or --mermaid, not both.")
    affected = _of_paths(paths, config) if paths else _of_change(open_project(config), base)
    if as_json:
        click.echo(_as_json(affected))
    else:
        echo(render_mermaid(affected) if mermaid else render_tree(affected))


def _of_change(project: Project, ref: str | None) -> Affected:
    from evalsieve.plan.baseline import open_baseline

    with open_baseline(project, ref) as baseline:
        assert baseline.revision
        # Base's files still show who used a deleted file, even where it has no valid config.
        base = baseline.project or Project(baseline.revision, project.path, Config({}))
        return _analyse(Analysis(base), Analysis(project), set(baseline.changed))


def _of_paths(paths: tuple[Path, ...], config: Path | None) -> Affected:
    try:
        find_config(config)
    except InputError:
        if config:
            raise
        project = Project(WorkingTree(Path.cwd()), CONFIG_NAMES[0], Config({}))
    else:
        project = open_project(config)
    assert isinstance(project.revision, WorkingTree)
    return _analyse(
        None, Analysis(project), {file for path in paths for file in _files(project.revision, path)}
    )


def _files(tree: WorkingTree, path: Path) -> list[str]:
    name = tree.path_of(path.resolve() if path.is_dir() else path.absolute())
    if name.split("/")[0] == "..":
        raise InputError(f"{path} is outside {tree.root}. Run this in the repository that holds it.")
    if tree.exists(name):
        return [name]
    if not (files := [file for file in tree.files if name == "." or file.startswith(f"{name}/")]):
        raise InputError(
            f"{path}: there is no such file. Check the path; for a deleted file, use --base REF."
        )
    return files


def _analyse(base: Analysis | None, head: Analysis, changed: set[str]) -> Affected:
    for suite in head.project.suites.values():
        _ = suite.used_files  # a `uses:` that matches nothing would hide what the change reaches
    reached = trace(base, head, changed)
    found = consumers(base, head, changed)
    return Affected(
        sorted(changed),
        {name: reach.chain for name, reach in reached.items()},
        {name: reach.reason for name, reach in reached.items() if reach.reason},
        [Consumer(consumer.path, consumer.chain, consumer.suites) for consumer in found],
        [c.path for c in found if not c.suites and is_product(c.path, head.project.folder)],
        len(head.project.suites),
        unfollowed_files(head, changed),
    )


def _as_json(affected: Affected) -> str:
    document = {
        "suites": affected.chains,
        "consumers": sorted(consumer.path for consumer in affected.consumers),
        "uncovered": sorted(affected.uncovered),
        "reasons": affected.reasons,
        "not_followed": affected.not_followed,
        "changed": affected.changed,
    }
    return json.dumps(document, indent=2)
