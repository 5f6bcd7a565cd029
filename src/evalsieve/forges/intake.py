"""The result to publish. Whatever is wrong with its file becomes "could not run", never silence."""

from pathlib import Path

from msgspec.structs import replace

from evalsieve import limits
from evalsieve.errors import InputError
from evalsieve.result.files import decode_result
from evalsieve.result.model import Result


def load_result(path: Path, project: str, commits: set[str] | None, *, overrides: bool) -> Result:
    """`project` owns an unreadable result, and any other if it `overrides`.

    If `commits` is given, the result must be about one of them.
    """
    try:
        result = _read(path)
    except InputError as error:
        result = Result(verdict="error", errors=[str(error)], project=project)
    if overrides:
        result = replace(result, project=project)
    if result.estimate:
        problem = "This was a dry run, so nothing was checked. Remove --dry-run."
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
    if path.stat().st_size > limits.FILE_BYTES:
        raise InputError(f"{path.name} is over the limit of {limits.FILE_BYTES >> 20} MB.")
    return decode_result(path.read_bytes(), path.name)
