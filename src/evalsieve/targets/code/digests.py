"""Digests of a target's dependencies at one revision, for cache keys and for validating stored answers."""

import os
import posixpath
from collections.abc import Iterable, Mapping
from functools import cached_property

from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.project.revision import Revision
from evalsieve.targets.code.scripts.evalsieve_reads import EVERYTHING

__all__ = ["EVERYTHING", "DependencyDigests"]

_FOLDER = "folder"


class DependencyDigests:
    """A dependency is a path, a folder's listing (`prompts/`), or the whole tree (`**`)."""

    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self._known: dict[str, str | None] = {}

    def of(self, name: str) -> str | None:
        """Returns a dependency's digest, or None if it does not exist."""
        if name not in self._known:
            self._known[name] = self._compute(name)
        return self._known[name]

    def match(self, reads: Mapping[str, str | None]) -> bool:
        """Whether each dependency in `reads` still has the digest that was stored."""
        return all(self.of(name) == content for name, content in reads.items())

    def is_source(self, name: str) -> bool:
        """Whether a file or folder is part of the revision."""
        folder, _, last = name.rstrip("/").rpartition("/")
        return name == "./" or last in self._listings.get(folder or ".", ())

    def below(self, folder: str, paths: Iterable[str]) -> list[tuple[str, str | None]]:
        """Returns each path, relative to `folder`, with its digest. Moving the folder changes nothing."""
        return sorted((posixpath.relpath(path, folder or "."), self.of(path)) for path in set(paths))

    def _compute(self, name: str) -> str | None:
        if name == EVERYTHING:
            return digest([(os.fsencode(path), self.of(path)) for path in self._revision.files]).hex()
        if name.endswith("/"):
            names = self._listings.get(name[:-1])
            return digest(sorted(map(os.fsencode, names))).hex() if names else None
        if name in self._listings:
            return _FOLDER
        try:
            return self._revision.digest(name)
        except InputError:  # too large to hash, so its commit and modification time identify it
            file = self._revision.root / name
            return f"{self._revision.commit} {file.exists() and file.stat().st_mtime_ns}"

    @cached_property
    def _listings(self) -> dict[str, set[str]]:
        listings: dict[str, set[str]] = {}
        for path in self._revision.files:
            while path:
                path, _, name = path.rpartition("/")
                listings.setdefault(path or ".", set()).add(name)
        return listings
