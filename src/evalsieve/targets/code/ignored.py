"""Adds to a copy the git-ignored files that an application needs: .env, data, node_modules."""

import os
from pathlib import Path

from evalsieve.project.git import git_list
from evalsieve.project.revision import STATE_FOLDER, Revision, WorkingTree
from evalsieve.targets.code.copying import LARGE_BYTES, copy_file

_NEVER = {STATE_FOLDER, ".git", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_BUILD_FOLDERS = {"build", "dist", "out", "target", "bin", "obj", ".next", ".nuxt", ".output"}
_BUILD_FOLDERS |= {"gen", "generated", "__generated__", "baml_client"}
_BUILT = {".js", ".mjs", ".cjs", ".pyc", ".class", ".jar", ".so", ".pyd", ".dylib", ".dll", ".exe", ".wasm"}
_MANY_FILES = 2000


def ignored_paths(revision: Revision) -> list[str]:
    """Returns the checkout's git-ignored paths. An ignored folder is listed without its content."""
    root = revision.root
    if isinstance(revision, WorkingTree) and not revision.in_git:
        return [entry.name for entry in root.iterdir() if is_installed(entry)]
    listed = git_list(root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    outermost: list[str] = []  # a folder with a .gitignore of its own is listed along with its content
    for path in sorted(listed):
        if not (outermost and outermost[-1].endswith("/") and path.startswith(outermost[-1])):
            outermost.append(path)
    return [path.rstrip("/") for path in outermost]


def is_installed(folder: Path) -> bool:
    """Whether a folder holds installed packages: a virtual or conda environment, or node_modules."""
    marks = (folder / "pyvenv.cfg", folder / "conda-meta")
    return folder.name == "node_modules" or any(map(os.path.exists, marks))


def is_built(path: Path) -> bool:
    """Whether something that git ignores looks like compiled or generated code."""
    if path.is_dir():
        return path.name in _BUILD_FOLDERS or os.access(path / "__init__.py", os.F_OK)
    is_program = not path.suffix and path.name[0] != "." and os.access(path, os.X_OK)
    return is_program or path.suffix in _BUILT or "_pb2" in path.name


class IgnoredFileCopier:
    """Copies small files and folders, so that writing to them is harmless, and links large ones."""

    def __init__(self, root: Path, copy: Path, *, installed: bool, built: bool) -> None:
        """`installed` includes installed packages. `built` includes code built from the working tree."""
        self._root, self._copy, self._installed, self._built = root, copy, installed, built

    def add(self, path: Path) -> None:
        destination = self._copy / path.relative_to(self._root)
        if self._is_excluded(path) or not self._is_free(destination):
            return
        destination.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or not path.is_dir() or not os.access(path, os.R_OK | os.X_OK):
            if not destination.exists():
                self._copy_file(path)
        elif path.name == "node_modules" and not destination.exists():
            self._link_children(path)
        elif not destination.exists() and is_installed(path):
            destination.symlink_to(path)
        elif not destination.exists() and _is_large(path):
            self._link_children(path)
        else:
            destination.mkdir(exist_ok=True)
            for child in path.iterdir():
                self.add(child)

    def _copy_file(self, file: Path) -> None:
        copy_file(file.relative_to(self._root).as_posix(), self._root, self._copy)

    def _is_free(self, destination: Path) -> bool:
        """Whether writing there would neither replace a file of the revision nor go through a link."""
        places = [destination, *destination.parents[: len(destination.relative_to(self._copy).parts) - 1]]
        return not any(place.is_symlink() or place.is_file() for place in places)

    def _is_excluded(self, path: Path) -> bool:
        if path.name in _NEVER or self._copy.is_relative_to(path):
            return True
        if is_installed(path):
            return not self._installed
        return not self._built and is_built(path)

    def _link_children(self, folder: Path) -> None:
        """Links each entry separately: a monorepo's own package in node_modules must point into the copy."""
        destination = self._copy / folder.relative_to(self._root)
        destination.mkdir()
        for child in folder.iterdir():
            if child.is_symlink():
                self._copy_file(child)
            elif child.is_dir() and child.name.startswith(("@", ".bin")):
                self._link_children(child)
            elif folder.name == "node_modules":
                if child.name != ".cache":
                    (destination / child.name).symlink_to(child)
            elif folder.name[0] == "@" or not self._is_excluded(child):
                (destination / child.name).symlink_to(child)


def _is_large(folder: Path) -> bool:
    count = size = 0
    for parent, _, names in os.walk(folder):
        count += len(names) + 1
        if count > _MANY_FILES:
            return True
        size += sum(Path(parent, name).lstat().st_size for name in names)
    return size > LARGE_BYTES
