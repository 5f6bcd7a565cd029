"""`evalsieve coverage`."""

from functools import partial
from pathlib import Path

import click

from evalsieve.cli.config_option import config_option
from evalsieve.cli.console import wants_color
from evalsieve.cli.failures import describe
from evalsieve.cli.findings import json_option, present, refuse_suite_as_json_path
from evalsieve.cli.outputs import UNFINISHED, Outputs, output_options
from evalsieve.cli.running import execute, sampling_options
from evalsieve.commands.coverage.command import coverage
from evalsieve.project.project import open_project
from evalsieve.report.coverage import render_coverage
from evalsieve.result.coverage import Coverage
from evalsieve.result.model import EXIT_CODES
from evalsieve.sampling.session import Options


@click.command("coverage")
@click.argument("suites", nargs=-1, metavar="[SUITE]...")
@config_option
@sampling_options
@json_option
@partial(output_options, formats={"html": "the marked prompt, as one self-contained page"})
def command(
    suites: tuple[str, ...], config: Path | None, options: Options, json_path: str | None, outputs: Outputs
) -> int:
    """Find the prompt lines that no case would miss.

    Removes the instructions of each prompt, its includes and its tool descriptions, and reports which case
    notices. Exit 0 if every line is decided, covered or not, and otherwise 2. The checkout stays as it is.
    """
    refuse_suite_as_json_path(json_path, config)

    def find() -> Coverage:
        outputs.prepare(partial(_page, Coverage(verdict="error", errors=[UNFINISHED])))
        try:
            project = open_project(config)
            found = execute(lambda options: coverage(project, suites, options), options)
        except (Exception, KeyboardInterrupt) as error:
            outputs.write_each(partial(_page, Coverage(verdict="error", errors=[describe(error)])))
            raise
        outputs.write_each(partial(_page, found))
        return found

    return EXIT_CODES[present(find, partial(render_coverage, color=wants_color()), json_path).verdict]


def _page(found: Coverage, kind: str) -> bytes:
    from evalsieve.report.html.coverage import render_coverage_page

    return render_coverage_page(found).encode()
