"""Finds the case files that `cases import` wrote, so that a first config uses them in place of starter cases."""

import posixpath
from contextlib import suppress
from pathlib import Path

from evalsieve.project.revision import Revision
from evalsieve.traces.case_file import IMPORTED, SUFFIXES

_START_BYTES = 400  # holds the first case's description


def imported_files(revision: Revision, folder: str) -> list[str]:
    """Returns their paths from `folder`. It looks two folders deep."""
    prefix = posixpath.join(folder, "")
    paths = (path.removeprefix(prefix) for path in revision.files if path.startswith(prefix))
    near = (path for path in paths if path.count("/") <= 2 and path.lower().endswith(SUFFIXES))
    return sorted(path for path in near if _is_imported(revision.root / folder / path))


def files_for(suite: str, imported: list[str], is_only_suite: bool) -> list[str]:
    """Returns the files that are named after the suite, or all if there is no other suite."""
    return [path for path in imported if is_only_suite or Path(path).stem == suite]


def _is_imported(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as stream:
        return IMPORTED.encode() in stream.read(_START_BYTES)
    return False
