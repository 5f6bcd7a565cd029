"""Finds the files that modules read, or import by a computed name."""

from collections.abc import Iterable

from evalsieve.impact.edges import Edge
from evalsieve.impact.index import FileIndex
from evalsieve.impact.languages.typescript.facts import ModuleFacts
from evalsieve.impact.languages.typescript.modules import ModuleFinder
from evalsieve.impact.paths.edges import EdgeFinder, followed_names
from evalsieve.impact.paths.resolver import Resolver
from evalsieve.impact.paths.uses import Use
from evalsieve.impact.paths.values import WORKING_FOLDER
from evalsieve.impact.patterns import ANY, ROOT, fixed_start, has_extension, has_wildcard, normalize


class RuntimeEdgeFinder(EdgeFinder):
    def __init__(
        self, index: FileIndex, modules: ModuleFinder, facts: ModuleFacts, resolver: Resolver
    ) -> None:
        super().__init__(index, resolver)
        self._modules, self._facts = modules, facts

    def edges(self, paths: Iterable[str]) -> list[Edge]:
        """Returns the edges from the modules in `paths`, and sets `unknown` if some use cannot be followed."""
        uses, edges = [], list[Edge]()
        for path in filter(self._may_use_files, paths):  # one at a time, while its syntax tree is at hand
            for use in self._facts.uses(path):
                # The source of the project's own function is analysed instead.
                if not (use.callee and self._modules.resolve(use.callee, path).files):
                    uses.append((path, use))
                    edges += self._definite_edges(path, use)
        return list(dict.fromkeys([*edges, *self._guesses(uses, followed_names(edges))]))

    def _may_use_files(self, path: str) -> bool:
        scan = self._facts.scan(path)
        return scan.touches_files or not self._index.data_names.isdisjoint(scan.file_names.split("\n"))

    def _read_edges(self, pattern: str, user: str, path: str, use: Use) -> list[Edge]:
        return super()._read_edges(pattern, user, path, use) or self._moved_edges(pattern, user)

    def _moved_edges(self, pattern: str, user: str) -> list[Edge]:
        """Finds a file by the end of its path, since `__dirname` may be a build's folder and not the source's."""
        folder, _, name = normalize(pattern).rpartition("/")
        if not (folder.startswith(ROOT) and has_extension(name)) or has_wildcard(folder):
            return []
        ending = f"{folder.rpartition('/')[2].lstrip(ROOT)}/{name}".lstrip("/")
        return [Edge(user, used) for used in self._index.locate(ending, user)]

    def _imported(self, pattern: str, path: str, use: Use) -> list[str]:
        if pattern.startswith(WORKING_FOLDER + "/") and ROOT not in pattern:
            starts = dict.fromkeys([self._index.config_folder, self._modules.workspaces.package_of(path)])
            names = [normalize(f"{ROOT}{folder}/{pattern}") for folder in starts]
        else:
            names = [normalize(pattern) if ROOT in pattern else pattern.removeprefix("file://")]
        found = [self._modules.resolve(name, path) for name in names]
        is_anything = has_wildcard(names[0]) and not fixed_start(names[0]).strip("@")
        if is_anything or (ROOT in names[0] and self._index.is_unbounded(names[0])):
            self._cannot_follow(path, use, "imports a module whose name is computed")
            return []
        if ANY in pattern and all(each.is_missing for each in found):
            self._cannot_follow(path, use, "imports a module whose name is computed")
        if self._resolver.keeps_to_likely:
            return [used for each in found for used in each.files]
        return [used for name in names for used in self._modules.possible_files(name, path)]
