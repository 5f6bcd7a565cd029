"""Access times, which show what any program has read: native code, another language or a build tool."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


class AccessTimes:
    """Tells which of a copy's files are read from now on."""

    def __init__(self, copy: Path, paths: Iterable[str]) -> None:
        self._prefix = f"{copy}{os.sep}"  # pathlib is slow, and this runs for every file
        self.are_kept = keeps_access_times(copy.parent)
        self.paths = [path for path in paths if self.are_kept and _clear(self._prefix + path)]

    def take(self) -> set[str]:
        """Returns the files that have been read since the last call."""
        read, prefix, lstat = set(), self._prefix, os.lstat
        for path in self.paths:
            try:
                is_read = lstat(prefix + path).st_atime_ns
            except OSError:  # deleted; `suppress` would double the time
                continue
            if is_read:
                read.add(path)
                _clear(prefix + path)
        return read


def keeps_access_times(folder: Path) -> bool:
    probe = folder / "access-times"
    probe.write_text("x")
    if not (_clear(str(probe)) and _clear(str(folder))) or probe.lstat().st_atime_ns:
        return False
    probe.read_text()
    os.listdir(folder)  # noqa: PTH208 - it must be read at once
    return all(each.lstat().st_atime_ns for each in (probe, folder))


def _clear(file: str) -> bool:
    """Sets the access time to 0, so that even `relatime` updates it. Returns whether that worked."""
    with suppress(OSError, NotImplementedError):
        os.utime(file, ns=(0, os.lstat(file).st_mtime_ns), follow_symlinks=False)
        return True
    return False
