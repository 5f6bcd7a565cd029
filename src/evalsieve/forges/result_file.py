"""Loads the result to publish. A missing or invalid file is published as "could not run"."""

from pathlib import Path

from msgspec.structs import replace

from evalsieve import limits
from evalsieve.errors import InputError
from evalsieve.result.files import decode_result
from evalsieve.result.model import Result


def load_result(path: Path, project: str, commits: set[str] | None, *, overrides: bool) -> Result:
    """Returns the result at `path`, or an error result if it is unreadable, a dry run or for another commit.

    It must be about one of `commits`, if they are given. `project` is the config's path. It is used for an
    unreadable result, and replaces the result's own if `overrides` is set.
    """
    try:
        result = _read(path)
    except InputError as error:
        result = Result(verdict="error", errors=[str(error)], project=project)
    if overrides:
        result = replace(result, project=project)
    if result.estimate:
        problem = "This was a dry run, so nothing was checked. Remove --dry-run."
    elif result.only:
        problem = "This was a partial run. Publish the result of a whole `evalsieve check`."
    elif commits and result.head and result.head not in commits:
        problem = (
            f"{path.name} is about another commit, {result.head[:7]}. Run `evalsieve check` on this one."
        )
    else:
        return result
    return Result(verdict="error", errors=[problem], project=result.project, review=result.review)


def _read(path: Path) -> Result:
    if not path.is_file():
        raise InputError(f"The check left no result ({path.name}). The job's log says what stopped it.")
    return decode_result(limits.read_within_limit(path), path.name)
