"""`evalsieve import`: converts another tool's config."""

import os
import shlex
from functools import cache
from pathlib import Path

import click

from evalsieve.onboarding.promptfoo.config_files import find_config
from evalsieve.onboarding.promptfoo.conversion import Conversion, ImportOptions
from evalsieve.onboarding.promptfoo.importer import write_project
from evalsieve.onboarding.promptfoo.layout import CONFIG, PARTIAL, REPORT, UNFINISHED
from evalsieve.onboarding.promptfoo.summary import summary
from evalsieve.report.figures import count
from evalsieve.report.sanitize import for_terminal

_PLACES_SHOWN = 5


@click.group("import")
def command() -> None:
    """Convert another tool's config."""


@command.command("promptfoo")
@click.argument("config", required=False, type=click.Path(path_type=Path))
@click.option(
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help="Where evalsieve.yaml goes.  [default: beside CONFIG]",
)
@click.option(
    "--provider",
    "providers",
    metavar="ID",
    multiple=True,
    help="A promptfoo provider, such as openai:MODEL, instead of the config's. Repeatable.",
)
@click.option("--judge", metavar="ID", help="The promptfoo provider that grades every rubric.")
@click.option("--keep-partial", is_flag=True, help=f"Also run tests that lost assertions, tagged {PARTIAL}.")
@click.option("--no-code", is_flag=True, help="Run no code: leave out the tests that code defines.")
def promptfoo(
    config: Path | None,
    output: Path | None,
    providers: tuple[str, ...],
    judge: str | None,
    keep_partial: bool,
    no_code: bool,
) -> int:
    """Convert CONFIG, by default promptfooconfig.yaml, with its prompts, providers and tests.

    No file is overwritten and no key is copied.
    Code that defines the config, its tests or its settings RUNS, as in promptfoo, unless --no-code is given.
    Exit 0: everything converted. Exit 2: something did not, and is listed.
    """
    file = find_config(config)
    options = ImportOptions(
        (output or file.parent).resolve(),
        providers,
        judge,
        keep_partial,
        None if no_code else cache(_announce),
    )
    conversion = Conversion(file, options, os.environ)
    written, findings = write_project(conversion), conversion.top.findings
    found = summary(findings, Path.cwd(), _PLACES_SHOWN if written else None)
    click.echo(for_terminal("\n".join(filter(None, [found, _outcome(conversion, written)]))))
    return 0 if written and not findings.losses else 2


def _announce(code: str) -> None:
    click.echo(for_terminal(f"Running {code}, as promptfoo would. With --no-code, nothing runs."), err=True)


def _outcome(conversion: Conversion, written: list[str]) -> str:
    cases, options = conversion.cases, conversion.options
    if not written:
        could_stay = not options.keep_partial and any(case.lost and case.runs(True) for case in cases)
        hint = ", or pass --keep-partial to run the assertions that did convert" if could_stay else ""
        return f"Nothing runnable came out, so nothing was written. Fix the above and import again{hint}."

    def shown(path: str) -> str:
        return os.path.relpath(options.output / path)

    lines = ["Wrote:", *(f"  {shown(path)}" for path in written), ""]
    ready, total = ({case.id for case in some} for some in (conversion.runnable, cases))
    suites = {name for case in conversion.runnable for name in case.suites}
    counts = f"{len(ready):,} of {len(total):,} cases, in {count(len(suites), 'suite')}"
    if not conversion.top.findings.losses:
        lines.append(f"Converted whole: {counts}.")
    else:
        lines.append(f"INCOMPLETE: converted {counts}. {shown(REPORT)} lists what is missing.")
    if bare := len(
        {case.id for case in cases if not case.lost and any("pairwise" in c for c in case.checks)}
    ):
        lines.append(f"{bare:,} of them had no assertion, and got a `pairwise` check for `evalsieve check`.")
    if UNFINISHED in written:
        lines.append(f"No suite runs the cases in {shown(UNFINISHED)} until you finish them.")
    elsewhere = "" if shown(CONFIG) == CONFIG else f" --config {shlex.quote(shown(CONFIG))}"
    return "\n".join([*lines, f"Next: evalsieve run --dry-run{elsewhere}"])
