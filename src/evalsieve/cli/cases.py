"""`evalsieve cases`: makes case files."""

import click

from evalsieve.cli import cases_import


@click.group("cases")
def command() -> None:
    """Make case files."""


command.add_command(cases_import.command)
