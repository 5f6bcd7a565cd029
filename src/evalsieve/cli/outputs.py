"""Where a result goes: the terminal, and the files of `--json`, `--markdown`, `--html` and `--junit`."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click
from msgspec import Struct

from evalsieve.cli.console import echo, wants_color, width
from evalsieve.errors import InputError
from evalsieve.report.terminal import render_terminal
from evalsieve.result.files import encode_result
from evalsieve.result.model import Result

_FORMATS = {
    "json": "the result, which `publish` and `report` read",
    "markdown": "the comment",
    "html": "the full report, as one self-contained page",
    "junit": "JUnit XML",
}
_INPUT_SUFFIX = re.compile(r"\.(ya?ml|[ct]sv|jsonl|xlsx|py|[cm]?[jt]s|prompty?|j2|jinja2?)", re.IGNORECASE)
_JSON_LIST = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*\[")  # in any Unicode encoding
# Empty, or a heading with a status mark or a footer.
_MARKDOWN_REPORT = re.compile(r"\s*\Z|### (?:[^\w\s]|.*</sub>\s*\Z)", re.DOTALL)
UNFINISHED = "The run was stopped before it finished."


class Outputs(Struct, frozen=True):
    paths: dict[str, Path] = {}  # by format

    def prepare(self, unfinished: Callable[[str], bytes] | None = None) -> None:
        """Writes "could not run" to each file until `write` replaces it, and so finds a bad path early.

        `unfinished` renders that in a format, for a command whose findings are not a `Result`.
        """
        self.protect_inputs()
        # A pipe or a device keeps nothing stale, and its reader expects one document.
        files = {kind: p for kind, p in self.paths.items() if not (p.is_fifo() or p.is_char_device())}
        failed = Result(verdict="error", errors=[UNFINISHED])
        Outputs(files).write_each(unfinished or functools.partial(_render, result=failed))

    def protect_inputs(self) -> None:
        """Raises if a path is a config, a prompt, cases, code or a snapshot, which a typing slip would destroy."""
        for kind, path in self.paths.items():
            if path.is_file() and (_is_input(path) or _is_other_markdown(path, kind)):
                raise InputError(
                    f"--{kind} {path} would overwrite a file that is not a report. Name another."
                )

    def write(self, result: Result) -> None:
        self.write_each(functools.partial(_render, result=result))

    def write_each(self, render: Callable[[str], bytes]) -> None:
        """Writes every file that it can, and then raises if any failed."""
        problems = []
        for kind, path in self.paths.items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(render(kind))
            except OSError as error:
                problems.append(
                    f"--{kind}: cannot write {path}: {error.strerror}. Name a file in a writable folder."
                )
        if problems:
            raise InputError("\n".join(problems))


def _is_input(path: Path) -> bool:
    if _INPUT_SUFFIX.fullmatch(path.suffix) or path.absolute().parent.name == "evalsieve-snapshots":
        return True
    with path.open("rb") as file:
        return path.suffix.lower() == ".json" and bool(_JSON_LIST.match(file.read(100)))


def _is_other_markdown(path: Path, kind: str) -> bool:
    """Whether it may be a prompt or a document, and not an earlier `--markdown`."""
    if path.suffix.lower() != ".md":
        return False
    return kind != "markdown" or not _MARKDOWN_REPORT.match(path.read_text("utf-8", "replace"))


def _render(kind: str, result: Result) -> bytes:
    if kind == "markdown":
        from evalsieve.report.markdown import render_markdown

        return render_markdown(result).encode()
    if kind == "html":
        from evalsieve.report.html import render_html

        return render_html(result).encode()
    if kind == "junit":
        from evalsieve.report.junit import render_junit

        return render_junit(result).encode()
    return encode_result(result)


def output_options(function: Callable[..., Any], formats: Mapping[str, str] = _FORMATS) -> Callable[..., Any]:
    """Adds an option for each format, and passes them on as one `outputs` argument."""

    @functools.wraps(function)
    def with_outputs(*args: Any, **options: Any) -> Any:
        paths = {kind: path for kind in formats if (path := options.pop(f"{kind}_output"))}
        if Path("-") in paths.values():
            raise click.UsageError("`-` is not a file. For standard output, use /dev/stdout.")
        if len({path.resolve() for path in paths.values()}) < len(paths):
            raise click.UsageError(
                f"Give each of {', '.join(f'--{kind}' for kind in paths)} a file of its own."
            )
        return function(*args, outputs=Outputs(paths), **options)

    for kind, what in reversed(list(formats.items())):
        path_type = click.Path(path_type=Path, readable=False)
        click.option(f"--{kind}", f"{kind}_output", type=path_type, help=f"Write {what}.")(with_outputs)
    return with_outputs


def show(result: Result, next_steps: Sequence[str] = ()) -> None:
    color = wants_color()
    echo(render_terminal(result, color=color, width=width(), next_steps=next_steps), color)
