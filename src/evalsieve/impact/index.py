"""Matches a path, as code or a document wrote it, to the files of the repository that it can mean."""

import posixpath
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property

from evalsieve.impact.patterns import (
    ANY,
    ROOT,
    TEMPLATES,
    fixed_start,
    has_extension,
    has_wildcard,
    matcher,
    normalize,
)
from evalsieve.project.revision import join


def ancestors(path: str) -> list[str]:
    """Returns the folders above a path, nearest first. The root is "" and comes last."""
    found = []
    while path:
        found.append(path := path.rpartition("/")[0])
    return found


def nearest(paths: list[str], user: str) -> list[str]:
    """Returns the paths that share the most leading folders with `user`."""
    near = ([path for path in paths if path.startswith(f"{above}/")] for above in ancestors(user))
    return next(filter(None, near), paths)


class FileIndex:
    """The paths of one revision. In its methods, `user` is the file in which a name is written."""

    def __init__(
        self,
        files: Sequence[str],
        config_folder: str,
        is_code: Callable[[str], bool],
        is_manifest: Callable[[str], bool],
    ) -> None:
        """`files` must be sorted. `config_folder` is where targets run, so relative paths start there."""
        self.files, self.config_folder = files, config_folder
        # These cover every language. They are passed in, so that no language has to import another.
        self.is_code, self.is_manifest = is_code, is_manifest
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
    def prompts(self) -> dict[str, list[str]]:
        """Files that look like prompts, by their name without its extensions."""
        found: dict[str, list[str]] = {}
        for path in self.files:
            folder, _, name = path.rpartition("/")
            if not self.is_code(path) and (
                name.endswith(TEMPLATES) or "prompt" in folder.lower() or "template" in folder.lower()
            ):
                found.setdefault(name.partition(".")[0], []).append(path)
        return found

    @cached_property
    def data_names(self) -> frozenset[str]:
        """The names and extensions of the files that are not code. A string may refer to these."""
        names = [name for name in self.by_name if not self.is_code(name)]
        return frozenset({*names, *self.prompts, *(posixpath.splitext(name)[1] for name in names)} - {""})

    def matching(self, pattern: str) -> list[str]:
        """Returns the files that match a pattern which starts at the repository's root."""
        if not has_wildcard(pattern):
            return [pattern] if pattern in self.present else []
        if pattern not in self._matches:
            start = fixed_start(pattern)
            near = self.files[bisect_left(self.files, start) : bisect_left(self.files, start + "\U0010ffff")]
            self._matches[pattern] = list(filter(matcher(pattern).fullmatch, near))
        return self._matches[pattern]

    def locate(self, pattern: str, user: str) -> list[str]:
        """Returns the files that a pattern, which may be relative, can mean.

        A relative pattern is tried in the config's folder, and in the nearest folder above `user` where it
        matches. Failing both, the working directory is taken to be unknown, and it may match the end of a
        path.
        """
        pattern = normalize(pattern)
        if pattern.startswith(ROOT):
            return self.matching(pattern[1:])
        if pattern.startswith(ANY):
            return self.matching(pattern) + self.matching(pattern.removeprefix(ANY + "/"))
        if pattern.startswith("/"):
            return []
        above = next(filter(None, (self.matching(join(f, pattern)) for f in ancestors(user))), [])
        if found := above + self.matching(join(self.config_folder, pattern)):
            return found
        return nearest(self._ending_in(pattern), user) if has_extension(pattern) else []

    def _ending_in(self, pattern: str) -> list[str]:
        while pattern.startswith("../"):
            pattern = pattern[3:]
        if has_wildcard(pattern):
            return self.matching(f"{ANY}/{pattern}")
        return [
            path
            for path in self.by_name.get(posixpath.basename(pattern), ())
            if f"/{path}".endswith(f"/{pattern}")
        ]

    def prompts_called(self, name: str, user: str) -> list[str]:
        """Returns the prompt files, nearest to `user`, that a name without an extension can mean."""
        folder, _, stem = name.rpartition("/")
        named = [path for path in self.prompts.get(stem, ()) if not folder or f"/{name}." in f"/{path}"]
        return nearest(named, user)

    def is_unbounded(self, pattern: str) -> bool:
        """Whether a pattern could match almost any file of the project, and so tells nothing."""
        pattern = normalize(pattern)
        if ANY not in pattern or pattern.startswith("/"):
            return False
        start = fixed_start(pattern)
        if has_extension(pattern) or not has_wildcard(pattern.rpartition("/")[2]):
            return False
        if start.startswith(ROOT):
            return f"{self.config_folder}/".startswith(start[1:])
        return not start.strip("./")
