"""Asks questions of a revision's files, and remembers each answer by the file's content."""

import hashlib
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from evalsieve.errors import InputError
from evalsieve.impact.cache import Cache
from evalsieve.project.git import git_list
from evalsieve.project.revision import Commit, Revision, WorkingTree

T = TypeVar("T")


class Sources:
    def __init__(self, revision: Revision, cache: Cache) -> None:
        self._revision, self._cache = revision, cache
        self._answers: dict[tuple[str, str], Any] = {}

    def ask(self, path: str, question: str, kind: type[T], answer: Callable[[bytes], T]) -> T:
        """`answer` must depend on nothing but `question` and the bytes that it is given."""
        found: T | None = self._answers.get((path, question))
        if found is None:
            key = f"{self._content_key(path)}{question}"
            if (stored := self._cache.get(key)) is not None:
                found = msgspec.msgpack.decode(stored, type=kind)
            else:
                self._cache.put(key, found := answer(self._read(path)))
            self._answers[path, question] = found
        return found

    def _read(self, path: str) -> bytes:
        try:
            return self._revision.read(path) or b""
        except InputError:  # too large to be source; it is still a dependency
            return b""

    def _content_key(self, path: str) -> str:
        if path not in self._blobs:
            data = self._read(path)
            self._blobs[path] = hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
        return self._blobs[path]

    @cached_property
    def _blobs(self) -> dict[str, str]:
        """Git's ids for the regular files that it vouches for, which saves reading them."""
        revision = self._revision
        if isinstance(revision, Commit):
            return {path: blob for path, (mode, blob) in revision.entries.items() if mode.startswith("100")}
        if not (isinstance(revision, WorkingTree) and revision.in_git):
            return {}
        blobs, edited = {}, []
        for row in git_list(revision.root, "ls-files", "--stage", "-v", "--cached", "--modified"):
            about, _, path = row.partition("\t")
            if about.startswith("H 100"):  # not a link, in conflict, or assumed unchanged
                blobs[path] = about[9:-2]
            else:
                edited.append(path)
        for path in edited:
            blobs.pop(path, None)
        return blobs
