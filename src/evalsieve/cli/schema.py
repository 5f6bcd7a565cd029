"""`evalsieve schema`."""

import click
import msgspec

from evalsieve.project.config import CaseSpec, Config


@click.command("schema")
@click.argument("kind", type=click.Choice(["config", "cases"]), default="config")
def command(kind: str) -> None:
    """Print the JSON Schema of the config or of a case file, for editors."""
    schema = msgspec.json.schema(Config if kind == "config" else list[CaseSpec])
    click.echo(msgspec.json.format(msgspec.json.encode(schema)))
