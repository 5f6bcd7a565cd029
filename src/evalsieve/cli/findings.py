"""Shows what a command that gates nothing finds: as text in the terminal, or as JSON."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click
import msgspec

from evalsieve.cli.console import echo, wants_color, width
from evalsieve.cli.failures import describe
from evalsieve.cli.outputs import UNFINISHED, Outputs
from evalsieve.errors import InputError
from evalsieve.project.project import open_project
from evalsieve.result.model import FORMAT

T = TypeVar("T")

_STANDARD_OUTPUT = "-"

json_option = click.option(
    "--json",
    "json_path",
    is_flag=False,
    flag_value=_STANDARD_OUTPUT,
    metavar="[PATH]",
    help="Write the findings as JSON; without a path, print them instead of the text.",
)


def present(find: Callable[[], T], render: Callable[[T, int], str], json_path: str | None) -> T:
    """Runs `find` and shows its findings. A failure is written too, so that no file keeps old figures."""
    prints_json = json_path in (_STANDARD_OUTPUT, "/dev/stdout")
    outputs = Outputs({"json": Path(json_path)} if json_path and not prints_json else {})

    def write(value: object) -> None:
        outputs.write_each(lambda _: _encode(value))
        if prints_json:
            click.echo(_encode(value), nl=False)

    outputs.prepare(lambda _: _encode(_failure(UNFINISHED)))
    try:
        found = find()
    except (Exception, KeyboardInterrupt) as error:
        write(_failure(describe(error)))
        raise
    write(found)
    if not prints_json:
        echo(render(found, width()), wants_color())
    return found


def refuse_suite_as_json_path(json_path: str | None, config: Path | None) -> None:
    """`--json` may go without a path, so in `--json SUITE` the user meant the suite."""
    may_be_name = json_path and json_path != _STANDARD_OUTPUT and not Path(json_path).suffix
    if may_be_name and json_path in open_project(config).suites:
        raise InputError(f"--json took `{json_path}` for its path. Put the suite before --json.")


def _failure(message: str) -> dict[str, object]:
    return {"format": FORMAT, "verdict": "error", "errors": [message]}


def _encode(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"
