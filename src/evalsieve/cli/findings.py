"""Shows what a command that gates nothing finds: as text in the terminal, or as JSON."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click
import msgspec

from evalsieve.cli.failures import describe
from evalsieve.cli.outputs import echo, refuse_to_overwrite_input, wants_color, width
from evalsieve.errors import InputError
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
    if json_path == "/dev/stdout":
        json_path = _STANDARD_OUTPUT
    if json_path and json_path != _STANDARD_OUTPUT:
        refuse_to_overwrite_input("--json", Path(json_path))
        _write(json_path, _failure("The run was stopped before it finished."))
    try:
        found = find()
    except (Exception, KeyboardInterrupt) as error:
        _write(json_path, _failure(describe(error)))
        raise
    _write(json_path, found)
    if json_path != _STANDARD_OUTPUT:
        echo(render(found, width()), wants_color())
    return found


def _failure(message: str) -> dict[str, object]:
    return {"format": FORMAT, "verdict": "error", "errors": [message]}


def _write(path: str | None, value: object) -> None:
    if path is None:
        return
    data = msgspec.json.encode(value) + b"\n"
    if path == _STANDARD_OUTPUT:
        click.echo(data, nl=False)
        return
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(data)
    except OSError as error:
        raise InputError(
            f"--json: cannot write {path}: {error.strerror}. Name a file in a writable folder."
        ) from None
