"""Reads cases and their files without raising, since base's may not be valid."""

from collections.abc import Iterator
from contextlib import suppress

from evalsieve.errors import InputError
from evalsieve.project.cases import Case
from evalsieve.project.project import Project, Suite


def valid_cases(suite: Suite | None, held_out: bool = False) -> list[Case]:
    """A suite's cases, or none if they are not valid."""
    try:
        return [] if suite is None else suite.holdout if held_out else suite.cases
    except InputError:
        return []


def why_cases_are_invalid(suite: Suite) -> str | None:
    try:
        _ = suite.cases
    except InputError as error:
        return str(error)
    return None


def case_files(project: Project) -> Iterator[str]:
    """Yields every case file, and the files that only held-out cases read, which must not be shown."""
    for suite in project.suites.values():
        with suppress(InputError):
            yield from suite.holdout_files
        with suppress(InputError):
            yield from suite.case_files
        shown, hidden = (
            {
                path
                for case in valid_cases(suite, held_out)
                for path in (*map(project.locate, case.var_files.values()), *(f.path for f in case.files))
            }
            for held_out in (False, True)
        )
        yield from hidden - shown
