"""Matches the paths that code reads or names against the repository's files."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator

from evalsieve.impact.edges import Edge, PathFreedom, location
from evalsieve.impact.index import FileIndex, nearest
from evalsieve.impact.paths.resolver import ResolvedPath, Resolver
from evalsieve.impact.paths.uses import Use, UseKind
from evalsieve.impact.paths.values import ARGUMENT, SETTING
from evalsieve.impact.patterns import (
    ANY,
    ROOT,
    TEMPLATES,
    fixed_start,
    has_extension,
    has_wildcard,
    normalize,
)


def followed_names(edges: Iterable[Edge]) -> set[tuple[str, str]]:
    """Returns each user with the names, with and without an extension, that were followed to their files."""
    known = {(edge.user, edge.used.rpartition("/")[2]) for edge in edges if not edge.wildcard}
    return known | {(user, name.partition(".")[0]) for user, name in known}


def _as_wildcards(pattern: str) -> str:
    return pattern.replace(SETTING, ANY).replace(ARGUMENT, ANY)


class EdgeFinder(ABC):
    """The base of each language's search for the edges that appear only at run time."""

    def __init__(self, index: FileIndex, resolver: Resolver) -> None:
        self._index, self._resolver = index, resolver
        self.unknown: str | None = None  # the first thing that could not be followed
        self.freedom: dict[str, PathFreedom] = {}  # by source file

    @abstractmethod
    def _imported(self, pattern: str, path: str, use: Use) -> list[str]:
        """Returns the files that an import by a computed name may load."""

    def _definite_edges(self, path: str, use: Use) -> Iterator[Edge]:
        """Yields the edges of a use that certainly reads or imports something."""
        if use.kind == UseKind.OPAQUE:
            self._cannot_follow(path, use, use.patterns[0])
        elif use.kind in (UseKind.FILE_TOOL, UseKind.COMMAND) and not self._resolver.keeps_to_likely:
            self._resolved(path, use)  # for its freedom
        elif use.kind == UseKind.READ:
            for pattern, user in self._resolved(path, use):
                yield from self._read_edges(pattern, user, path, use)
        elif use.kind == UseKind.IMPORT:
            for pattern, user in self._resolved(path, use):
                yield from (Edge(user, used) for used in self._imported(pattern, path, use))

    def _resolved(self, path: str, use: Use) -> list[ResolvedPath]:
        found = {named for pattern in use.patterns for named in self._resolver.resolve(pattern, path)}
        if use.kind in (UseKind.READ, UseKind.FILE_TOOL, UseKind.COMMAND) and not use.is_module:
            levels = (self._freedom_of(use.kind, each.pattern) for each in found)
            self.freedom[path] = max([self.freedom.get(path, PathFreedom.NONE), *levels])
        return sorted({ResolvedPath(_as_wildcards(pattern), user) for pattern, user in found})

    def _freedom_of(self, kind: UseKind, pattern: str) -> PathFreedom:
        if kind == UseKind.FILE_TOOL:
            return max(self._freedom_of(UseKind.READ, each) for each in (pattern, f"{pattern}/{ANY}"))
        plain = _as_wildcards(pattern)
        if kind == UseKind.READ and not self._index.is_unbounded(plain):
            return PathFreedom.NONE
        if ANY not in pattern.replace(SETTING, "").replace(ARGUMENT, ""):
            return PathFreedom.ARGUMENT if ARGUMENT in pattern else PathFreedom.SETTING
        is_in_other_folder = kind == UseKind.READ and plain.startswith(f"{ANY}/") and ROOT not in plain
        return PathFreedom.ARGUMENT if is_in_other_folder else PathFreedom.ANY

    def _cannot_follow(self, path: str, use: Use, what: str) -> None:
        self.unknown = self.unknown or f"{location(path, use.line)} {what}"

    def _read_edges(self, pattern: str, user: str, path: str, use: Use) -> list[Edge]:
        pattern = normalize(pattern)
        if self._index.is_unbounded(pattern):
            self._cannot_follow(path, use, "reads a file whose path is computed")
            return []
        found = self._index.locate(pattern, path)
        if pattern.startswith(ANY):
            likely = set(() if has_wildcard(pattern[1:]) or "/" not in pattern else nearest(found, user))
            return [Edge(user, used, wildcard=True, unlikely=used not in likely) for used in found]
        return self._edges_to(found, pattern, user, wildcard=pattern.endswith(ANY))

    def _edges_to(self, found: list[str], pattern: str, user: str, wildcard: bool) -> list[Edge]:
        """Returns edges to `found`.

        For code outside the config's folder, only the nearest files are likely.
        """
        runs_elsewhere = not (pattern.startswith(ROOT) or user.startswith(self._index.config_folder))
        likely = set(nearest(found, user) if runs_elsewhere else found)
        return [Edge(user, used, wildcard, used not in likely) for used in found]

    def _guesses(self, uses: list[tuple[str, Use]], known: Container[tuple[str, str]]) -> Iterator[Edge]:
        """Yields the edges of strings that may name something, unless that name is `known` to be followed."""
        for path, use in uses:
            if use.kind in (UseKind.MENTION, UseKind.PROMPT, UseKind.FOLDER):
                for pattern, user in self._resolved(path, use):
                    if (user, pattern.rpartition("/")[2]) not in known:
                        yield from self._guessed_edges(use.kind, normalize(pattern), user)

    def _guessed_edges(self, kind: UseKind, pattern: str, user: str) -> list[Edge]:
        """Returns the edges of a string that may name a file, a folder or a prompt."""
        index = self._index
        if kind == UseKind.PROMPT:
            found = index.prompts_called(pattern, user)
        elif kind == UseKind.FOLDER:
            is_folder = not (
                has_wildcard(pattern) or has_extension(pattern) or index.is_unbounded(f"{pattern}/{ANY}")
            )
            found = index.locate(f"{pattern}/{ANY}", user) if is_folder else []
        elif not has_wildcard(pattern) or "/" in fixed_start(pattern) or pattern.endswith(TEMPLATES):
            found = index.locate(pattern, user)
        else:
            found = index.locate(pattern, user) if pattern.startswith(ROOT) else []
        wildcard = kind == UseKind.FOLDER or pattern.startswith(ANY)
        found = [used for used in found if not (index.is_code(used) or index.is_manifest(used))]
        is_common_name = kind == UseKind.MENTION and not has_wildcard(pattern) and len(set(found)) > 2
        if is_common_name:
            return [Edge(user, used, unlikely=True) for used in found]
        return self._edges_to(found, pattern, user, wildcard)
