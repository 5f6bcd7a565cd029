"""Finds the files that a `setup` command may build from, so that an edit to any other needs no new build."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from evalsieve.impact.environment import is_manifest
from evalsieve.impact.index import ancestors
from evalsieve.impact.inert import is_inert
from evalsieve.targets.code.access_times import AccessTimes
from evalsieve.targets.code.digests import EVERYTHING, UNSEEN

_MAX_INPUTS = 300  # each is stored with every answer


class BuildInputs:
    """Every file that is not inert counts. Access times show which inert ones the command used as well."""

    def __init__(self, copy: Path, files: Iterable[str]) -> None:
        """Call it just before the command runs."""
        self._copy, files = copy, list(files)
        self._manifests = set(filter(is_manifest, files))  # an install may be reused, and read none of them
        watched = {*filter(is_inert, files), *(f"{folder or '.'}/" for p in files for folder in ancestors(p))}
        self._can_tell = AccessTimes(copy, watched).are_kept
        self._before = {name: self._stamp(name) for name in watched}
        self._used: set[str] = set()

    def stop_watching(self) -> None:
        """Call it as soon as the command has ended."""
        self._used = {name for name, stamp in self._before.items() if self._stamp(name) != stamp}

    def of(self, built: Iterable[str]) -> set[str]:
        """Returns the dependencies of the built files, named as in digests.py."""
        if not self._can_tell:
            return {EVERYTHING}
        sizes = {stamp[0] for path in built if (stamp := self._stamp(path))}
        # A file system may clone a file without reading it.
        cloned = {name for name, stamp in self._before.items() if stamp and stamp[0] and stamp[0] in sizes}
        names = {UNSEEN, *self._manifests, *self._used, *cloned}
        return names if len(names) <= _MAX_INPUTS else {EVERYTHING}

    def _stamp(self, name: str) -> tuple[int, int, int] | None:
        """A size, and the times that change when a file is read, linked or moved, or a folder is listed."""
        with suppress(OSError):
            about = (self._copy / name).lstat()
            is_folder = name.endswith("/")
            return (
                (0, about.st_atime_ns, 0)
                if is_folder
                else (about.st_size, about.st_atime_ns, about.st_ctime_ns)
            )
        return None
