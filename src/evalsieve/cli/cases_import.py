"""`evalsieve cases import`: turns production traces into cases."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from evalsieve.cli.console import echo
from evalsieve.cli.outputs import Outputs
from evalsieve.errors import InputError
from evalsieve.project.project import find_config
from evalsieve.report import figures
from evalsieve.report.sanitize import for_terminal

if TYPE_CHECKING:
    from evalsieve.traces.summary import Summary

_MASKED = {
    "email": ("email address", "email addresses"),
    "phone": ("phone number",),
    "card": ("card number",),
    "secret": ("secret",),
}
_SUMMARY_START = b'{\n  "out":'


@click.command("import")
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="A new YAML, JSON or JSON Lines file."
)
@click.option(
    "--count", type=click.IntRange(1, 10_000), default=100, show_default=True, help="The most cases."
)
@click.option("--name", metavar="GLOB", help="Only traces that have this name, or a span that has it.")
@click.option("--single-turn", is_flag=True, help="Only traces with no earlier conversation.")
@click.option("--keep-personal-data", is_flag=True, help="Mask only secrets.")
@click.option(
    "--json", "json_path", type=click.Path(path_type=Path, dir_okay=False), help="Write the counts."
)
def command(
    files: tuple[Path, ...],
    out: Path,
    count: int,
    name: str | None,
    single_turn: bool,
    keep_personal_data: bool,
    json_path: Path | None,
) -> None:
    """Turn production traces into cases, with no model call.

    Each FILE is an export from OpenTelemetry, OpenInference, Phoenix, Langfuse or LangSmith, or a folder of them.
    Near-duplicates are dropped, and errors and bad feedback come first.
    Secrets, email addresses, phone and card numbers are masked. No file is overwritten.
    """
    from evalsieve.traces.importer import ImportOptions, import_traces

    if json_path and (json_path.resolve() == out.resolve() or _holds_other_data(json_path)):
        raise InputError(
            f"--json {json_path} would overwrite a file that is not an import's counts. Name another."
        )
    summary = import_traces(
        files, out, ImportOptions(count, name, single_turn, keep_personal_data), os.environ
    )
    lines = [*_findings(summary), "", *_cautions(summary, keep_personal_data, name), "", _next_step(out)]
    echo(for_terminal("\n".join(lines)) + "\n")
    if json_path:
        Outputs({"json": json_path}).write_each(
            lambda _: msgspec.json.format(msgspec.json.encode(summary)) + b"\n"
        )


def _holds_other_data(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SUMMARY_START)) not in (_SUMMARY_START, b"")


def _findings(summary: "Summary") -> Iterator[str]:
    yield f"Read {figures.count(summary.traces, 'trace')} from {' and '.join(summary.sources)}."
    yield from (f"  Skipped {count:,} with {cause}." for cause, count in summary.skipped.items())
    if summary.broken:
        yield f"  Skipped {figures.count(summary.broken, 'broken record')}:"
        yield from (f"    {place}" for place in summary.broken_at)
    if summary.duplicates:
        yield f"  Dropped {figures.count(summary.duplicates, 'near-duplicate')}."
    if summary.not_chosen:
        yield f"  Left out {summary.not_chosen:,} more. A higher --count takes them."
    kinds = {
        "an error": summary.errors,
        "bad feedback": summary.bad_feedback,
        "a conversation": summary.conversations,
        "tool results": summary.with_tool_results,
    }
    details = ", ".join(f"{count:,} with {kind}" for kind, count in kinds.items() if count)
    yield f"Wrote {figures.count(summary.cases, 'case')} to {summary.out}{': ' if details else ''}{details}."


def _cautions(summary: "Summary", keep_personal_data: bool, name: str | None) -> Iterator[str]:
    masked = ", ".join(figures.count(count, *_MASKED[kind]) for kind, count in summary.masked.items())
    yield f"Masked {masked}." if masked else "Found nothing to mask."
    if keep_personal_data:
        yield "Personal data was kept, as you asked."
    yield "Names, street addresses, and ID or account numbers cannot be found. Read the file before you commit it."
    if len(summary.names) > 1 and not name:
        names = ", ".join(f"{each[:60]} ({count:,})" for each, count in summary.names.items())
        yield f"If the traces come from several features, import each with --name: {names}."
    if summary.system_prompts > 1:
        yield (
            f"Production used {summary.system_prompts:,} system prompts for these cases. "
            "If yours has variables that the traces do not name, add them under `vars`."
        )


def _next_step(out: Path) -> str:
    try:
        config = find_config(None)
    except InputError:
        return "Next: evalsieve init"
    return (
        f"Next: add {Path(os.path.relpath(out, config.parent)).as_posix()} to a suite's `cases` in "
        f"{os.path.relpath(config)}, set `judge:` to one of its `models`, and run `evalsieve check`."
    )
