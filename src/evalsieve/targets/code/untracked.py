"""The files in a copy that its revision does not have."""

import os
from pathlib import Path

from evalsieve.targets.code.ignored import NEVER_COPIED, IgnoredFiles, holds_packages


def untracked_at(untracked: frozenset[str], path: str) -> str | None:
    """Returns the untracked file at `path`, or the untracked link to a folder that leads there."""
    while path and path not in untracked:
        path = path.rpartition("/")[0]
    return path or None


def undeclared_files(copy: Path, ignored: IgnoredFiles) -> list[str]:
    """Returns the files and links of a copy that git ignores, and that base does not get."""
    found, declared = [], ignored.declared()
    waiting = list(ignored.paths)
    while waiting:
        if (path := waiting.pop()) in declared or not os.path.lexists(file := copy / path):
            continue
        if file.is_symlink() or not file.is_dir():
            found.append(path)
        else:
            waiting += [f"{path}/{child.name}" for child in file.iterdir()]
    return found


def scan_copy(copy: Path) -> tuple[dict[str, object], list[str]]:
    """Returns a stamp of each file outside installed packages, and the node_modules folders."""
    stamps: dict[str, object] = {}
    node_modules = []
    for parent, folders, names in os.walk(copy):
        inner = Path(parent).relative_to(copy)
        node_modules += [(inner / name).as_posix() for name in folders if name == "node_modules"]
        folders[:] = [f for f in folders if f not in NEVER_COPIED and not holds_packages(Path(parent, f))]
        for name in names:
            about = Path(parent, name).lstat()
            stamps[(inner / name).as_posix()] = (about.st_ino, about.st_size, about.st_mtime_ns)
    return stamps, node_modules
