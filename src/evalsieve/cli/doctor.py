"""`evalsieve doctor`: checks keys, models and repository settings."""

import asyncio
import os
import textwrap
from collections import Counter
from pathlib import Path
from typing import get_args

import click

from evalsieve.cli.config_option import config_option
from evalsieve.forges.event import ForgeName
from evalsieve.onboarding.doctor.examine import examine
from evalsieve.project.project import open_project
from evalsieve.redaction import Redactor
from evalsieve.report.figures import count
from evalsieve.report.sanitize import for_terminal

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red", "unknown": "cyan"}


@click.command("doctor")
@config_option
@click.option("--forge", type=click.Choice(get_args(ForgeName)), help="Default: from the origin remote.")
@click.option("--server", metavar="URL", help="A self-hosted forge, which then gets your token.")
def command(config: Path | None, forge: ForgeName | None, server: str | None) -> int:
    """Check that the gate can run, and that a change cannot get around it. It spends nothing.

    Exits 2 if it finds a problem. Warnings, and what it cannot read, leave the exit code at 0.
    """
    topics = asyncio.run(examine(open_project(config), forge, server, os.environ))
    redact = Redactor(os.environ)
    for topic, findings in topics.items():
        click.secho(topic if findings else f"{topic}: none configured", bold=True)
        for level, text, fix in findings:
            click.secho(f"  {level:<9}", fg=_COLOURS[level], nl=False)
            click.echo(for_terminal(redact(text)))
            if fix:
                click.echo(for_terminal(textwrap.indent(redact(f"Fix: {fix}"), " " * 11)))
    levels = Counter(finding.level for findings in topics.values() for finding in findings)
    click.echo(
        f"\n{count(levels['problem'], 'problem')}, {count(levels['warning'], 'warning')}, {levels['unknown']} unknown"
    )
    return 2 if levels["problem"] else 0
