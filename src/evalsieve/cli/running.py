"""What the commands that call models share: their options, the progress bar, and how they end."""

import asyncio
import functools
import re
import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

import click
from msgspec.structs import replace

from evalsieve.cli.failures import describe
from evalsieve.cli.number_range import NumberRange
from evalsieve.cli.outputs import Outputs, show
from evalsieve.cli.selecting import next_steps
from evalsieve.commands.shards import Shard
from evalsieve.errors import InputError
from evalsieve.project.project import CONFIG_NAMES, find_config
from evalsieve.project.revision import WorkingTree
from evalsieve.report.figures import count
from evalsieve.report.sanitize import for_terminal
from evalsieve.result.model import EXIT_CODES, Part, Result
from evalsieve.sampling.runner import Progress
from evalsieve.sampling.session import Options

T = TypeVar("T")

concurrency_option = click.option(
    "--concurrency",
    type=click.IntRange(1, 4096),
    help="Calls at once, fixed.  [default: from 8 up to 32, while the provider keeps up]",
)


def _shard(context: click.Context, parameter: click.Parameter, text: str | None) -> Shard | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"{text!r} is not I/N with I from 1 to N. The first of four shards is 1/4.")
    return Shard(int(match[1]), int(match[2]))


shard_option = click.option(
    "--shard",
    metavar="I/N",
    callback=_shard,
    help="Run part I of N. `evalsieve merge` joins their --json files.",
)


def sampling_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that say how to sample, and passes them on as one `options` argument."""

    @concurrency_option
    @click.option("--fresh", is_flag=True, help="Draw new samples instead of reusing stored ones.")
    @click.option(
        "--tier", type=click.Choice(["full", "fast"]), default="full", help="`fast` skips the judge."
    )
    @click.option("--dry-run", is_flag=True, help="Show the calls and their cost, and spend nothing.")
    @click.option(
        "--max-spend", type=NumberRange(0, min_open=True), help="A cap in USD, instead of the config's."
    )
    @functools.wraps(function)
    def with_options(**given: Any) -> Any:
        names = ("concurrency", "fresh", "tier", "dry_run", "max_spend")
        shard = given.get("shard")
        options = Options(**{name: given.pop(name) for name in names}, share=1 / shard.count if shard else 1)
        return function(options=options, **given)

    return with_options


def execute(work: Callable[[Options], Coroutine[Any, Any, T]], options: Options) -> T:
    """Runs the work, with a progress bar on a terminal. SIGTERM ends it cleanly, as Ctrl-C does."""
    # A shell's background job starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    results: list[T] = []

    async def main(progress: Progress) -> None:
        """Returns nothing: as `asyncio.run` ends, Python 3.11 builds the whole `repr` of its result."""
        results.append(await work(replace(options, progress=progress)))

    with _progress() as progress:
        asyncio.run(main(progress))
    return results[0]


def run_and_report(
    command: Literal["check", "run"],
    work: Callable[[Options], Coroutine[Any, Any, Result]],
    options: Options,
    outputs: Outputs,
    config: Path | None,
    shard: Shard | None,
) -> int:
    """Runs the work and returns its exit code. Outputs are written even on failure, to replace an old pass."""
    if shard and not options.dry_run and "json" not in outputs.paths:
        raise click.UsageError("--shard needs --json PATH: a shard decides nothing until it is merged.")
    outputs.prepare()
    try:
        result = execute(work, options)
    except (Exception, KeyboardInterrupt) as error:
        failed = Result(verdict="error", command=command, errors=[describe(error)])
        outputs.write(_with_project(failed, config))
        raise
    outputs.write(result)
    if result.shard:
        return _end_shard(result, result.shard)
    show(result, next_steps(result))
    return EXIT_CODES[result.verdict]


def _end_shard(result: Result, part: Part) -> int:
    """Returns a shard's exit code. It is never 1, since only the merge can say that something got worse."""
    for error in part.errors:
        click.echo(for_terminal(f"Error in {error}"), err=True)
    ended = "could not finish" if part.errors else "is done"
    click.echo(
        f"Shard {part.number} of {part.count} {ended} ({count(result.calls.made, 'call')}). "
        "It has no verdict: pass every shard's result to `evalsieve merge`."
    )
    return 2 if part.errors else 0


def _with_project(result: Result, config: Path | None) -> Result:
    """Says which project failed, even one whose config cannot be read."""
    try:
        file = find_config(config)
    except InputError:
        file = (config or Path()).absolute()
        file = file / CONFIG_NAMES[0] if file.is_dir() else file
    if file.parent.is_dir():
        tree = WorkingTree(file.parent)
        result.project, result.head = tree.path_of(file), tree.commit
    return result


@contextmanager
def _progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Progress()
        return
    from evalsieve.cli.progress import ProgressBar

    with ProgressBar() as bar:
        yield bar
