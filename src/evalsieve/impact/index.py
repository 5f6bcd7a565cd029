"""Finds the files that a name, as some file wrote it, can mean."""

import posixpath
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from evalsieve.impact.patterns import (
    ANY,
    ROOT,
    TEMPLATES,
    fixed_start,
    has_extension,
    is_partial,
    matcher,
    tidy,
)
from evalsieve.project.revision import join


def ancestors(path: str) -> list[str]:
    """The folders that hold a path, nearest first. The root is ""."""
    found = []
    while path:
        found.append(path := path.rpartition("/")[0])
    return found


def nearest(paths: list[str], user: str) -> list[str]:
    """Those that share the most folders with `user`."""
    near = ([path for path in paths if path.startswith(f"{above}/")] for above in ancestors(user))
    return next(filter(None, near), paths)


class Index:
    def __init__(self, files: Sequence[str], home: str) -> None:
        """`home` is the config's folder, where targets run."""
        self.files, self.home = files, home
        self.present = frozenset(files)
        self._matches: dict[str, list[str]] = {}

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.files:
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    @cached_property
    def folders(self) -> frozenset[str]:
        parents = {path.rpartition("/")[0] for path in self.files}
        return frozenset(parents.union(*map(ancestors, parents)))

    @cached_property
    def data_names(self) -> frozenset[str]:
        """A string that ends in one of these may name a file or folder that is not code."""
        data = [path for path in self.files if not path.endswith(".py")]
        names = {path.rpartition("/")[2] for path in data}
        folders = {folder for path in data for folder in ancestors(path)}
        names |= {f.rpartition("/")[2] for f in folders if f"{f}/__init__.py" not in self.present}
        return frozenset({*names, *self.prompts, *(posixpath.splitext(name)[1] for name in names)} - {""})

    @cached_property
    def prompts(self) -> dict[str, list[str]]:
        """Files that look like prompts, by their name without its extensions."""
        found: dict[str, list[str]] = {}
        for path in self.files:
            folder, _, name = path.rpartition("/")
            if not name.endswith(".py") and (
                name.endswith(TEMPLATES) or "prompt" in folder.lower() or "template" in folder.lower()
            ):
                found.setdefault(name.partition(".")[0], []).append(path)
        return found

    def matching(self, pattern: str) -> list[str]:
        """`pattern` is from the root."""
        if not is_partial(pattern):
            return [pattern] if pattern in self.present else []
        if pattern not in self._matches:
            start = fixed_start(pattern)
            near = self.files[bisect_left(self.files, start) : bisect_left(self.files, start + "\U0010ffff")]
            self._matches[pattern] = list(filter(matcher(pattern).fullmatch, near))
        return self._matches[pattern]

    def locate(self, pattern: str, user: str) -> list[str]:
        """A relative name is looked for at home and at the nearest place above its user.

        If it is at neither, it is taken to be relative to a folder that is not known.
        """
        pattern = tidy(pattern)
        if pattern.startswith(ROOT):
            return self.matching(pattern[1:])
        if pattern.startswith(ANY):
            return self.matching(pattern) + self.matching(pattern.removeprefix(ANY + "/"))
        if pattern.startswith("/"):
            return []
        above = next(filter(None, (self.matching(join(f, pattern)) for f in ancestors(user))), [])
        if found := above + self.matching(join(self.home, pattern)):
            return found
        return nearest(self._ending_in(pattern), user) if has_extension(pattern) else []

    def _ending_in(self, pattern: str) -> list[str]:
        while pattern.startswith("../"):
            pattern = pattern[3:]
        if is_partial(pattern):
            return self.matching(f"{ANY}/{pattern}")
        return [
            path
            for path in self.by_name.get(posixpath.basename(pattern), ())
            if f"/{path}".endswith(f"/{pattern}")
        ]

    def prompts_called(self, name: str, user: str) -> list[str]:
        """The prompts that a name without an extension means: those nearest to its user."""
        folder, _, stem = name.rpartition("/")
        named = [path for path in self.prompts.get(stem, ()) if not folder or f"/{name}." in f"/{path}"]
        return nearest(named, user)

    def is_unbounded(self, pattern: str) -> bool:
        """Whether a pattern could be just about any file of the project."""
        pattern = tidy(pattern)
        if ANY not in pattern or pattern.startswith("/"):
            return False
        start = fixed_start(pattern)
        if has_extension(pattern) or not is_partial(pattern.rpartition("/")[2]):
            return False
        if start.startswith(ROOT):
            return f"{self.home}/".startswith(start[1:])
        return not start.strip("./")
