"""The entry point: finds the command, and turns every failure into exit 2."""

import atexit
import gc
import importlib
import io
import sys

import click

from evalsieve import __version__

# Listed here so that `--help` imports no command. Each module defines `command`.
COMMANDS = {
    "check": ("check", "Gate the working tree against a base revision."),
    "blame": ("blame", "Find the changed lines that broke the cases."),
    "coverage": ("coverage", "Find the prompt lines that no case would miss."),
    "run": ("run", "Run one revision against a pass-rate floor."),
    "compare": ("compare", "Find the best model or prompt, and the cheapest that is as good."),
    "show": ("show", "Show a case's last requests, answers and grades."),
    "affected": ("affected", "Show what a change reaches, with no model call."),
    "publish": ("publish", "Post a result to its pull request."),
    "calibrate": ("calibrate", "Measure each suite's noise, and the thresholds it supports."),
    "judge": ("judge", "Label answers, and measure the judge against the labels."),
    "snapshot": ("snapshot", "Save a release's baseline."),
    "history": ("history", "Show quality, cost and latency over commits."),
    "report": ("report", "Render a result as HTML, Markdown or JUnit XML."),
    "merge": ("merge", "Join the results of shards."),
    "cache": ("cache", "Show or prune the sample store."),
    "init": ("init", "Set up evalsieve in this repository."),
    "doctor": ("doctor", "Check keys, models and repository settings."),
    "cases": ("cases", "Make case files."),
    "import": ("importing", "Convert another tool's config."),
    "schema": ("schema", "Print the JSON Schema of the config or of a case file."),
    "demo": ("demo", "Gate two changes in a throwaway repository; needs no key."),
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"evalsieve.cli.{COMMANDS[cmd_name][0]}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group("evalsieve", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def group() -> None:
    """Block pull requests that make an LLM feature worse.

    Exit 0: passed. Exit 1: got worse. Exit 2: could not run or could not decide.
    """


def main() -> None:
    """A command returns its exit code, or None for 0. Exit 1 means "got worse" and nothing else."""
    # A run keeps nearly all that it allocates, so frequent collections would find nothing.
    gc.set_threshold(100_000, 100)
    atexit.register(gc.freeze)  # nor would those that Python makes as it shuts down
    # asyncio reads into a new 256 kB buffer. Freeing a larger one stops glibc from mapping each of them afresh.
    bytes(1 << 20)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the console cannot show must fail no command
        sys.stdout.reconfigure(errors="replace")
    try:
        code = group.main(prog_name="evalsieve", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        code = 2
    except (Exception, click.Abort) as error:
        from evalsieve.cli.failures import print_failure

        print_failure(error)
        code = 2
    sys.exit(code)
