"""Sorts the checkout's git-ignored files by whether base may have them too.

Env files, installed packages and what `shared:` declares do not depend on the revision. Anything else may have
been built from head's files.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import cached_property
from itertools import accumulate
from pathlib import Path, PurePosixPath

from evalsieve.project.git import git_files
from evalsieve.project.revision import STATE_FOLDER, Revision, WorkingTree
from evalsieve.targets.code.digests import digest_on_disk
from evalsieve.targets.code.env_files import is_env_file

NEVER_COPIED = {STATE_FOLDER, ".git", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_TOOL_SETTINGS = re.compile(  # of package and version managers
    r"\.(npm|yarn|nvm|pypi|net)rc|\.yarnrc\.yml|pip\.(conf|ini)|(uv|poetry|bunfig|\.?mise\.local)\.toml"
    r"|\.(python|node)-version|\.tool-versions|\.pdm-python"
)
_INSTALLED = re.compile(r"node_modules|site-packages|\.yarn|\.pnp\..*|__pypackages__|.*\.(egg|dist)-info")


class IgnoredKind(Enum):
    ENV_FILE = "env file"
    INSTALLED = "installed package"
    SHARED = "shared"
    UNDECLARED = "undeclared"


class IgnoredFiles:
    """The git-ignored files of a checkout. Paths and `shared` globs start at the repository's root."""

    def __init__(self, revision: Revision, shared: Sequence[str] = ()) -> None:
        self.root, self._revision, self._shared = revision.root, revision, shared

    def kind(self, path: str) -> IgnoredKind | None:
        """Returns None if the checkout has no such ignored file, or if no copy ever gets it.

        A folder that holds something declared is of that thing's kind.
        """
        steps = list(accumulate(path.rstrip("/").split("/"), posixpath.join))
        if self._outermost.isdisjoint(steps) or not os.path.lexists(self.root / path):
            return None
        if NEVER_COPIED.intersection(path.split("/")):
            return None
        kinds = (self._own_kind(step) for step in steps)
        inner = (kind for _, kind in self._declared_in(steps[-1]))
        return next(filter(None, kinds), None) or next(inner, IgnoredKind.UNDECLARED)

    @cached_property
    def paths(self) -> list[str]:
        """Every ignored path. A folder is listed without its content."""
        if isinstance(self._revision, WorkingTree) and not self._revision.in_git:
            return [entry.name for entry in self.root.iterdir() if holds_packages(entry)]
        listed = git_files(self.root, "--ignored", "--directory")
        outermost: list[str] = []  # a folder with a .gitignore of its own is listed along with its content
        for path in sorted(listed):
            if not (outermost and outermost[-1].endswith("/") and path.startswith(outermost[-1])):
                outermost.append(path)
        return [path.rstrip("/") for path in outermost]

    def declared(self) -> dict[str, IgnoredKind]:
        """Returns the outermost env files, installed packages and shared files."""
        found: dict[str, IgnoredKind] = {}
        for path in self.paths:
            above = (self._own_kind(step.as_posix()) for step in PurePosixPath(path).parents[:-1])
            kind = next(filter(None, above), None)
            found.update({path: kind} if kind else self._declared_in(path))
        return found

    def shared_digests(self) -> list[tuple[str, str | None]]:
        """Returns each shared file with a digest of its content."""
        tops = (self.root / path for path, kind in self.declared().items() if kind is IgnoredKind.SHARED)
        files = (file for top in tops for file in (top, *top.rglob("*")) if file.is_file())
        return sorted((file.relative_to(self.root).as_posix(), digest_on_disk(file)) for file in files)

    @cached_property
    def _outermost(self) -> set[str]:
        return set(self.paths)

    def _declared_in(self, path: str) -> Iterator[tuple[str, IgnoredKind]]:
        if path.rpartition("/")[2] in NEVER_COPIED:
            return
        if kind := self._own_kind(path):
            yield path, kind
        elif not (folder := self.root / path).is_symlink() and folder.is_dir():
            for name in _names_in(folder):
                yield from self._declared_in(f"{path}/{name}")

    def _own_kind(self, path: str) -> IgnoredKind | None:
        name, file = path.rpartition("/")[2], self.root / path
        if _INSTALLED.fullmatch(name) or (file.is_dir() and self._is_package_folder(path)):
            return IgnoredKind.INSTALLED
        if is_env_file(name) or _TOOL_SETTINGS.fullmatch(name):
            return IgnoredKind.ENV_FILE
        if not self._shared:
            return None
        leads_there = file.is_symlink() and any(glob.startswith(f"{path}/") for glob in self._shared)
        matches = self._matches(f"{path}/" if file.is_dir() else path)
        return IgnoredKind.SHARED if matches or leads_there else None

    def _is_package_folder(self, path: str) -> bool:
        """Whether it is an environment, or a folder that `pip install --target` has filled."""
        if not any(step.as_posix() in self._outermost for step in (Path(path), *Path(path).parents)):
            return False  # it holds source too
        folder = self.root / path
        return holds_packages(folder) or any(name.endswith(".dist-info") for name in _names_in(folder))

    @cached_property
    def _matches(self) -> Callable[[str], bool]:
        from pathspec import GitIgnoreSpec

        return GitIgnoreSpec.from_lines(
            "*" if glob == "." else f"/{glob}" for glob in self._shared
        ).match_file


def holds_packages(folder: Path) -> bool:
    """Whether a folder is a virtual or conda environment, or node_modules."""
    marks = (folder / "pyvenv.cfg", folder / "conda-meta")
    return folder.name == "node_modules" or any(map(os.path.exists, marks))


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 - pathlib is slow
    except OSError:
        return []
