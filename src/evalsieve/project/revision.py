"""Reads files from the working tree or from a commit. Paths use `/` and start at the repository's root."""

import hashlib
import os
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from evalsieve.errors import GitError, InputError
from evalsieve.project.commit_reader import CommitReader, refuse_if_huge
from evalsieve.project.git import commit_of, git, git_files, git_list, repository_root

STATE_FOLDER = ".evalsieve"
_NOT_SOURCE = {".git", STATE_FOLDER, "__pycache__", "node_modules"}
_GLOB = re.compile(r"[*?\[]")


class Revision(ABC):
    """One version of the repository's files."""

    root: Path  # of the checkout, whichever revision this is
    commit: str | None

    @property
    @abstractmethod
    def files(self) -> Sequence[str]:
        """Every file that git tracks or would track, sorted."""

    def folder_links(self) -> dict[str, str]:
        """Returns where each symbolic link that is no file leads."""
        return {}

    @abstractmethod
    def read(self, path: str) -> bytes | None:
        """Returns a file's bytes, or None if there is no such file."""

    @abstractmethod
    def exists(self, path: str) -> bool: ...

    def source(self, path: str) -> str:
        """Returns a file's text for searching: empty if there is no such file, and with bad UTF-8 replaced."""
        return (self.read(path) or b"").decode(errors="replace")

    def digest(self, path: str) -> str | None:
        """Returns a hash of a file's content that ignores line endings, or None if there is no such file."""
        data = self.read(path)
        return None if data is None else hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:32]

    def glob(self, pattern: str) -> list[str]:
        """Returns the files that a path, a folder or a glob names. `*` stays within a folder; `**` does not."""
        if self.exists(pattern):
            return [pattern]
        return named_files(pattern, self.files)


class WorkingTree(Revision):
    """The files as they are on disk, with any uncommitted changes."""

    def __init__(self, folder: Path) -> None:
        """Opens the checkout that holds `folder`. Outside a git repository, `folder` is the root."""
        try:
            self.root, self.in_git = repository_root(folder), True
        except GitError:  # `run` needs no git; a command that does checks `in_git`
            self.root, self.in_git = folder.resolve(), False
        self.commit = commit_of(self.root, "HEAD") if self.in_git else None

    def path_of(self, file: Path) -> str:
        """Converts a path on disk to a path from the root."""
        return Path(os.path.relpath(file.parent.resolve() / file.name, self.root)).as_posix()

    @cached_property
    def files(self) -> Sequence[str]:
        if not self.in_git:
            return sorted(self._walk())
        found = []
        for path in set(git_files(self.root, "--cached")):
            if self.exists(path):
                found.append(path)
            elif (self.root / path / ".git").exists():
                found += [posixpath.join(path, inner) for inner in WorkingTree(self.root / path).files]
        return sorted(found)

    def folder_links(self) -> dict[str, str]:
        if self.in_git:
            paths = git_files(self.root, "--cached")
        else:
            paths = [
                self.path_of(file)
                for f in {*map(posixpath.dirname, self.files), ""}
                for file in (self.root / f).iterdir()
            ]
        links = (path for path in set(paths).difference(self.files) if (self.root / path).is_symlink())
        return {path: (self.root / path).readlink().as_posix() for path in links}

    def _walk(self) -> list[str]:
        """Lists the files without git, skipping caches and virtual environments."""
        found = []
        for folder, folders, names in os.walk(self.root):
            folders[:] = [
                f for f in folders if f not in _NOT_SOURCE and not Path(folder, f, "pyvenv.cfg").exists()
            ]
            found += [Path(folder, name).relative_to(self.root).as_posix() for name in names]
        return found

    def exists(self, path: str) -> bool:
        return os.path.isfile(f"{self.root}/{path}")  # noqa: PTH113 - called for every file; pathlib is slow

    def read(self, path: str) -> bytes | None:
        if not self.exists(path):
            return None
        file = self.root / path
        refuse_if_huge(path, file.stat().st_size)
        return file.read_bytes()

    def read_ignored(self, patterns: Sequence[str], path: str) -> bytes | None:
        """Returns a file that one of the paths, folders or globs names, unless git tracks its content."""
        if not any(named_files(pattern, [path]) for pattern in patterns):
            return None
        return None if self.path_of((self.root / path).resolve()) in self.files else self.read(path)

    def changes_since(self, base: "Commit") -> set[str]:
        """Returns the files that were added, removed or edited since `base`, and such links to folders.

        Line endings do not count.
        """
        diff = ("--name-only", "--no-renames", "--no-ext-diff", "--ignore-submodules=none", base.commit, "--")
        edited = set(git_list(self.root, "diff", *diff))
        paths = edited.union(git_files(self.root))
        for folder in [path.rstrip("/") + "/" for path in paths if (self.root / path).is_dir()]:
            paths.update(path for path in (*self.files, *base.files) if path.startswith(folder))
        if paths:
            paths.update(base.links)  # a link changes with the file that it points to
        links = (path for path in edited if path in base.links or (self.root / path).is_symlink())
        to_folders = {path for path in links if not (self.exists(path) or base.exists(path))}
        return to_folders | {path for path in paths if self._differs(base, path)}

    def _differs(self, base: "Commit", path: str) -> bool:
        try:
            if self.exists(path) != base.exists(path):
                return True
            return self.digest(path) != base.digest(path)
        except InputError:  # too large to compare, so assume that it changed
            return True


class Commit(Revision):
    """The files of a commit, read without a checkout. Call `close` to end the git process that reads them."""

    commit: str

    def __init__(
        self, root: Path, commit: str, shared: Callable[[str], bytes | None] = lambda _: None
    ) -> None:
        """`shared` reads the files from outside git that count as part of every commit."""
        self.root, self.commit, self._shared = root, commit, shared
        self.missed: set[str] = set()  # the files that were looked for in vain
        self._checkout: tuple[WorkingTree, frozenset[str]] | None = None

    def compare_with(self, tree: WorkingTree) -> frozenset[str]:
        """Returns the files that differ in the working tree, and remembers them for `checkout_with`."""
        self._checkout = tree, frozenset(tree.changes_since(self))
        return self._checkout[1]

    def checkout_with(self, path: str) -> WorkingTree | None:
        """Returns the working tree, if it is known to hold this commit's version of a regular file."""
        if self._checkout and path not in self._checkout[1] and self._is_regular(path):
            return self._checkout[0]
        return None

    def _is_regular(self, path: str) -> bool:
        return self.entries.get(path, ("",))[0].startswith("100")

    @cached_property
    def entries(self) -> dict[str, tuple[str, str]]:
        """Each path's git mode and object id. A submodule is one entry."""
        rows = (
            row.partition("\t") for row in git_list(self.root, "ls-tree", "-r", "--full-tree", self.commit)
        )
        return {path: (about[:6], about.rpartition(" ")[2]) for about, _, path in rows}

    @cached_property
    def links(self) -> list[str]:
        """The paths of the symbolic links."""
        return [path for path, (mode, _) in self.entries.items() if mode == "120000"]

    def folder_links(self) -> dict[str, str]:
        links = (path for path in self.links if not self.exists(path))
        return {
            path: Path(git(self.root, "cat-file", "blob", self.entries[path][1])).as_posix() for path in links
        }

    @cached_property
    def submodules(self) -> dict[str, "Commit"]:
        """The submodules that are checked out, by folder, each at the commit that this one pins."""
        pinned = {path: oid for path, (mode, oid) in self.entries.items() if mode == "160000"}
        return {
            p: Commit(self.root / p, oid) for p, oid in pinned.items() if (self.root / p / ".git").exists()
        }

    @cached_property
    def files(self) -> Sequence[str]:
        inner = [f"{folder}/{path}" for folder, module in self.submodules.items() for path in module.files]
        return sorted([path for path, (mode, _) in self.entries.items() if mode != "160000"] + inner)

    def exists(self, path: str) -> bool:
        if self._is_regular(path):
            return True
        return (self.read(path) if self.links or self.submodules else self._read_shared(path)) is not None

    def read(self, path: str) -> bytes | None:
        data = self._read_tracked(path)
        return self._read_shared(path) if data is None else data

    def _read_shared(self, path: str) -> bytes | None:
        if (data := self._shared(path)) is None:
            self.missed.add(path)
        return data

    def _read_tracked(self, path: str) -> bytes | None:
        for folder, module in self.submodules.items():
            if path.startswith(folder + "/"):
                return module.read(path.removeprefix(folder + "/"))
        if path.startswith(("../", "/")) or "\n" in path or self.entries.get(path, ("",))[0] == "160000":
            return None
        return self._reader.read(path)

    @cached_property
    def _reader(self) -> CommitReader:
        return CommitReader(self.root, self.commit, self.entries)

    def close(self) -> None:
        for module in self.__dict__.get("submodules", {}).values():
            module.close()
        if "_reader" in self.__dict__:
            self._reader.close()


def is_glob(pattern: str) -> bool:
    return bool(_GLOB.search(pattern))


def named_files(pattern: str, paths: Sequence[str]) -> list[str]:
    """Returns the paths that a path, a folder or a glob names. A folder may have a name like `[id]`."""
    start = "" if pattern == "." else f"{pattern}/"
    if (inside := [path for path in paths if f"{path}/".startswith(start)]) or not is_glob(pattern):
        return inside
    from pathspec import GitIgnoreSpec

    return list(GitIgnoreSpec.from_lines([f"/{pattern}"]).match_files(paths))


def join(folder: str, path: str) -> str:
    """Joins a folder and a path that a user wrote, which may have `..` or backslashes."""
    return posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
