"""`evalsieve cases`: makes case files."""

import click

from evalsieve.cli import cases_generate, cases_import


@click.group("cases")
def command() -> None:
    """Make case files."""


command.add_command(cases_generate.command)
command.add_command(cases_import.command)
