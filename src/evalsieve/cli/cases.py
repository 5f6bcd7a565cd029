"""`evalsieve cases`: makes case files."""

import click


@click.group("cases")
def command() -> None:
    """Make case files."""
