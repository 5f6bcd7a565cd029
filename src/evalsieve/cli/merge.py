"""`evalsieve merge`."""

import asyncio
from pathlib import Path

import click

from evalsieve import limits
from evalsieve.cli.config_option import config_option
from evalsieve.cli.failures import describe
from evalsieve.cli.outputs import Outputs, output_options, show
from evalsieve.commands.history.command import record_merged
from evalsieve.commands.merge import merge
from evalsieve.errors import InputError
from evalsieve.project.project import open_project
from evalsieve.result.files import decode_result
from evalsieve.result.model import EXIT_CODES, Result


@click.command("merge")
@click.argument("paths", metavar="RESULT.json...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--record", is_flag=True, help="Add a merged `run --fresh` to the history. Needs the checkout.")
@config_option
@output_options
def command(paths: tuple[Path, ...], record: bool, config: Path | None, outputs: Outputs) -> int:
    """Join the results of every `--shard I/N` into one result and one exit code. Needs no key and no checkout.

    A missing, repeated, mismatched or errored shard is exit 2.
    """
    if shared := {path.resolve() for path in paths} & {path.resolve() for path in outputs.paths.values()}:
        raise click.UsageError(f"{shared.pop().name} is both read and written. Write to another file.")
    outputs.prepare()
    files: list[tuple[str, Result]] = []
    try:
        if not paths:
            raise InputError("No shard's result was given. Name the --json file of each.")
        for path in paths:
            files.append((str(path), _read(path)))
        result = merge(files)
        if record:
            asyncio.run(record_merged(open_project(config), result, files[0][1]))
    except Exception as error:
        failed = Result(verdict="error", errors=[describe(error)])
        for _, first in files[:1]:  # so that it replaces the comment of the right project
            failed.command, failed.project, failed.head = first.command, first.project, first.head
        outputs.write(failed)
        raise
    outputs.write(result)
    show(result)
    return EXIT_CODES[result.verdict]


def _read(path: Path) -> Result:
    if not path.is_file():
        raise InputError(f"{path} does not exist. See that every job of the matrix uploaded its result.")
    return decode_result(limits.read_within_limit(path, "Use more shards."), str(path))
