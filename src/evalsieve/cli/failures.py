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
    elif isinstance(error, UnicodeEncodeError) and "\udc80" <= error.object[error.start] <= "\udcff":
        # Python spells the bytes that it could not decode so, and no result or store can hold them.
        line = next(each for each in error.object.splitlines() if error.object[error.start] in each)
        name = line.encode(errors="surrogateescape").decode(errors="backslashreplace")
        message = f"A file's name, an argument or a variable is not UTF-8. Rename it: {name}"
    else:
        message = "This is a bug in evalsieve; please report it.\n" + "".join(
            traceback.format_exception(error)
        )
    return Redactor(os.environ)(message)


def print_failure(error: BaseException) -> None:
    click.echo(f"Error: {for_terminal(describe(error))}", err=True)
