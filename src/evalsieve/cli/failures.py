"""An exception as the one message that the user reads."""

import os
import traceback

import click

from evalsieve.errors import EvalsieveError
from evalsieve.redaction import Redactor
from evalsieve.report.sanitize import for_terminal


def describe(error: BaseException) -> str:
    if isinstance(error, click.Abort | KeyboardInterrupt):
        message = "Interrupted. Finished samples are stored, so a rerun resumes here."
    elif isinstance(error, EvalsieveError | OSError):
        message = str(error)
    else:
        message = "This is a bug in evalsieve; please report it.\n" + "".join(
            traceback.format_exception(error)
        )
    return Redactor(os.environ)(message)


def print_failure(error: BaseException) -> None:
    click.echo(f"Error: {for_terminal(describe(error))}", err=True)
