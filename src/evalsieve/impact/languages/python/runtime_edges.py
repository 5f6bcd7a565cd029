"""Finds the files that modules read, or import by a computed name."""

import sys
from collections.abc import Iterable, Iterator

from evalsieve.impact.edges import Edge, location
from evalsieve.impact.index import FileIndex, nearest
from evalsieve.impact.languages.python.facts import ModuleFacts
from evalsieve.impact.languages.python.modules import ModuleFinder
from evalsieve.impact.languages.python.resolver import ResolvedPath, Resolver
from evalsieve.impact.languages.python.uses import Use, UseKind
from evalsieve.impact.patterns import (
    ANY,
    ROOT,
    TEMPLATES,
    fixed_start,
    has_extension,
    has_wildcard,
    normalize,
)


class RuntimeEdgeFinder:
    def __init__(
        self, index: FileIndex, modules: ModuleFinder, facts: ModuleFacts, resolver: Resolver
    ) -> None:
        self._index, self._modules, self._facts, self._resolver = index, modules, facts, resolver
        self.unknown: str | None = None  # the first thing that could not be followed

    def edges(self, paths: Iterable[str]) -> list[Edge]:
        """Returns the edges from the modules in `paths`, and sets `unknown` if some use cannot be followed."""
        scans = {path: self._facts.scan(path) for path in paths}
        uses = [found for path, scan in scans.items() if scan.needs_parse for found in self._uses(path)]
        edges = [edge for path, use in uses for edge in self._definite_edges(path, use)]
        edges += self._template_edges(uses)
        # A name that was followed to its file is not guessed at as well.
        known = {(edge.user, edge.used.rpartition("/")[2]) for edge in edges if not edge.wildcard}
        known |= {(user, name.partition(".")[0]) for user, name in known}
        for path, scan in scans.items():
            names = (
                () if scan.needs_parse else self._modules.data_names.intersection(scan.file_names.split("\n"))
            )
            if any((path, name) not in known for name in names):
                uses += self._uses(path)
        for path, use in uses:
            if use.kind in (UseKind.MENTION, UseKind.PROMPT, UseKind.FOLDER):
                for pattern, user in self._resolved(path, use):
                    if (user, pattern.rpartition("/")[2]) not in known:
                        edges += self._guessed_edges(use.kind, normalize(pattern), user)
        return list(dict.fromkeys(edges))

    def _uses(self, path: str) -> list[tuple[str, Use]]:
        """Returns a module's uses, without calls to the project's own functions, whose source is analysed."""
        return [(path, use) for use in self._facts.uses(path) if not self._modules.files(use.callee, path)]

    def _resolved(self, path: str, use: Use) -> list[ResolvedPath]:
        return sorted({named for pattern in use.patterns for named in self._resolver.resolve(pattern, path)})

    def _cannot_follow(self, path: str, use: Use, what: str) -> None:
        self.unknown = self.unknown or f"{location(path, use.line)} {what}"

    def _definite_edges(self, path: str, use: Use) -> Iterator[Edge]:
        """Yields the edges of a use that certainly reads or imports something."""
        if use.kind == UseKind.OPAQUE:
            self._cannot_follow(path, use, use.patterns[0])
        elif use.kind == UseKind.READ:
            for pattern, user in self._resolved(path, use):
                yield from self._read_edges(pattern, user, path, use)
        elif use.kind == UseKind.IMPORT:
            for pattern, user in self._resolved(path, use):
                start = fixed_start(pattern)
                if has_wildcard(pattern) and "." not in start and len(start) < 3:
                    self._cannot_follow(path, use, "imports a module whose name is computed")
                elif start.partition(".")[0] not in sys.stdlib_module_names:
                    found = self._modules.files(pattern.partition(":")[0], path)
                    yield from (Edge(user, used) for used in found)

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

    def _template_edges(self, uses: list[tuple[str, Use]]) -> Iterator[Edge]:
        """Yields edges to the templates that are requested by name, or else to all under a loader's root."""
        loaders = [(path, use, self._resolved(path, use)) for path, use in uses if use.kind == UseKind.LOADER]
        asked = [(path, use) for path, use in uses if use.kind == UseKind.TEMPLATE]
        for path, use in asked:
            likely = nearest([loader for loader, _, _ in loaders], path)
            for name, user in self._resolved(path, use):
                if not loaders:
                    yield from self._read_edges(name, user, path, use)
                for loader, _, roots in loaders:
                    for root, _ in roots:
                        for edge in self._read_edges(f"{root}/{name}", user, loader, use):
                            yield Edge(
                                edge.user, edge.used, edge.wildcard, edge.unlikely or loader not in likely
                            )
        for path, use, roots in loaders:
            if not asked or len(roots) > 1 or self._facts.scan(path).has_identifier("from_string"):
                for root, user in roots:
                    yield from self._read_edges(f"{root}/{ANY}", user, path, use)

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
        found = [used for used in found if not (used.endswith(".py") or index.is_manifest(used))]
        is_common_name = kind == UseKind.MENTION and not has_wildcard(pattern) and len(set(found)) > 2
        if is_common_name:
            return [Edge(user, used, unlikely=True) for used in found]
        return self._edges_to(found, pattern, user, wildcard)
