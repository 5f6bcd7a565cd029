"""Finds the files that modules read, or import by a computed name."""

import sys
from collections.abc import Iterable, Iterator

from evalsieve.impact.edges import Edge
from evalsieve.impact.index import FileIndex, nearest
from evalsieve.impact.languages.python.facts import ModuleFacts
from evalsieve.impact.languages.python.modules import ModuleFinder
from evalsieve.impact.paths.edges import EdgeFinder, followed_names
from evalsieve.impact.paths.resolver import Resolver
from evalsieve.impact.paths.uses import Use, UseKind
from evalsieve.impact.patterns import ANY, fixed_start, has_wildcard


class RuntimeEdgeFinder(EdgeFinder):
    def __init__(
        self, index: FileIndex, modules: ModuleFinder, facts: ModuleFacts, resolver: Resolver
    ) -> None:
        super().__init__(index, resolver)
        self._modules, self._facts = modules, facts

    def edges(self, paths: Iterable[str]) -> list[Edge]:
        """Returns the edges from the modules in `paths`, and sets `unknown` if some use cannot be followed."""
        scans = {path: self._facts.scan(path) for path in paths}
        uses = [found for path, scan in scans.items() if scan.needs_parse for found in self._uses(path)]
        edges = [edge for path, use in uses for edge in self._definite_edges(path, use)]
        edges += self._template_edges(uses)
        known = followed_names(edges)
        for path, scan in scans.items():
            names = (
                () if scan.needs_parse else self._modules.data_names.intersection(scan.file_names.split("\n"))
            )
            if any((path, name) not in known for name in names):
                uses += self._uses(path)
        return list(dict.fromkeys([*edges, *self._guesses(uses, known)]))

    def _uses(self, path: str) -> list[tuple[str, Use]]:
        """Returns a module's uses, without calls to the project's own functions, whose source is analysed."""
        return [(path, use) for use in self._facts.uses(path) if not self._modules.files(use.callee, path)]

    def _imported(self, pattern: str, path: str, use: Use) -> list[str]:
        start = fixed_start(pattern)
        if has_wildcard(pattern) and "." not in start and len(start) < 3:
            self._cannot_follow(path, use, "imports a module whose name is computed")
            return []
        is_standard = start.partition(".")[0] in sys.stdlib_module_names
        return [] if is_standard else self._modules.files(pattern.partition(":")[0], path)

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
