"""Notes which of the repository's files a worker depends on, and keeps it from writing to the checkout."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any

# pathlib would call the hooks from within the hooks.
# ruff: noqa: PTH100, PTH117, PTH118

EVERYTHING = "**"
_IMPORT_MACHINERY = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "importlib_metadata")
_SPAWNS = {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork"}
_SYSTEM_PROBES = {"platform", "uuid", "ctypes.util", "distro", "distro.distro"}  # SDKs run `uname` this way
_WRITES = os.O_WRONLY | os.O_RDWR


class Reads:
    """Collects the paths that are read, relative to the copy's root. A listed folder ends in a slash."""

    def __init__(self, copy: str, checkout: str) -> None:
        self._copy, self._checkout = os.path.join(copy, ""), os.path.join(checkout, "")
        self._seen: set[str] = set()
        self._new: list[str] = []

    def watch(self) -> None:
        sys.addaudithook(self._audit)
        sys.meta_path.append(self)
        _watch_stat(self._note)

    def take(self) -> list[str]:
        """Returns the paths that are new since the last call."""
        taken, self._new = self._new, []
        return taken

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """Notes each failed import, which a new file would change. As the last finder, it sees only those."""
        if _caller(sys._getframe(1), ("importlib", "_frozen")).f_code.co_filename.startswith(self._copy):
            for folder in path or sys.path:
                stem = os.path.join(folder, name.rpartition(".")[2])
                self._note(stem)
                self._note(stem + ".py")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._opened(arguments[0], arguments[2])
        elif event == "exec":  # a module's source is not opened when its bytecode is cached
            if os.path.isabs(file := getattr(arguments[0], "co_filename", "")):
                self._note(file)
        elif event in ("os.listdir", "os.scandir"):
            if not _module(sys._getframe(1)).startswith((*_IMPORT_MACHINERY, "pkg_resources")):
                self._note("." if arguments[0] is None else arguments[0], "/")
        elif event in ("sqlite3.connect", "ctypes.dlopen"):
            self._note(arguments[0])
        elif event in _SPAWNS and _module(_caller(sys._getframe(1), ("subprocess",))) not in _SYSTEM_PROBES:
            self._add(EVERYTHING)  # what another process reads cannot be seen

    def _opened(self, file: Any, flags: int) -> None:
        if flags & _WRITES and (path := _absolute(file)):
            real = os.path.realpath(path)
            if real.startswith(self._checkout) and not real.startswith(self._copy):
                raise PermissionError(f"a target may not write to the checkout: {real}")
            if flags & (os.O_TRUNC | os.O_EXCL):
                self._seen.update(self._names(path))  # from here on, the content is the target's own
        if not flags & os.O_WRONLY:
            self._note(file)

    def _note(self, file: Any, suffix: str = "") -> None:
        if path := _absolute(file):
            for name in self._names(path):
                self._add(name + suffix)

    def _names(self, path: str) -> list[str]:
        if "__pycache__" in path or not os.path.join(path, "").startswith(self._copy):
            return []
        inside = [p for p in {path, os.path.realpath(path)} if os.path.join(p, "").startswith(self._copy)]
        return [p[len(self._copy) :].replace(os.sep, "/") or "." for p in inside]

    def _add(self, name: str) -> None:
        if name not in self._seen:
            self._seen.add(name)
            self._new.append(name)


def _watch_stat(note: Any) -> None:
    """Wraps `os.stat`, since `exists()` raises no audit event."""
    original = os.stat

    class Stat:  # unlike a function, it does not become a method when stored in a class
        __name__ = "stat"

        def __call__(self, path: Any, *args: Any, **options: Any) -> os.stat_result:
            if _module(sys._getframe(1)) != "linecache":
                note(path)
            return original(path, *args, **options)

    os.stat = Stat()
    if accessor := getattr(sys.modules.get("pathlib"), "_NormalAccessor", None):  # before Python 3.11
        accessor.stat = os.stat
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if original in able:
            able.add(os.stat)


def _absolute(file: Any) -> str | None:
    try:
        path = os.path.abspath(os.fsdecode(file))
    except (TypeError, ValueError, OSError):  # a descriptor, or no path at all
        return None
    return path if len(path) < 1024 and path.isprintable() else None


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _caller(frame: FrameType, skipped: tuple[str, ...]) -> FrameType:
    while frame.f_back and _module(frame).startswith(skipped):
        frame = frame.f_back
    return frame
