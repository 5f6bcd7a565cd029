"""Finds the modules that import a file."""

from collections.abc import Iterable, Iterator, Mapping

from evalsieve.impact.edges import breadth_first
from evalsieve.impact.languages.typescript.facts import ModuleFacts
from evalsieve.impact.languages.typescript.file_kinds import is_index
from evalsieve.impact.languages.typescript.modules import ModuleFinder


class Importers(Mapping[str, list[str]]):
    """Each file's importers among some modules. The scan names candidates, which are parsed when asked for."""

    def __init__(self, paths: Iterable[str], facts: ModuleFacts, modules: ModuleFinder) -> None:
        self._facts = facts
        self._candidates: dict[str, list[tuple[str, str]]] = {}
        self.loading_by_name: list[str] = []  # these may import any file
        for path in paths:
            scan = facts.scan(path)
            self.loading_by_name += [path] * scan.loads_by_name
            for specifier in scan.specifiers:
                for used in modules.resolve(specifier, path).files:
                    self._candidates.setdefault(used, []).append((path, specifier))

    def __getitem__(self, used: str) -> list[str]:
        confirmed = (
            path
            for path, specifier in self._candidates[used]
            if any(each.specifier == specifier and not each.only_types for each in self._facts.imports(path))
        )
        return list(dict.fromkeys(confirmed))

    def specifiers(self, user: str, used: str) -> list[str]:
        """Returns the specifiers by which one module may import another."""
        return [specifier for path, specifier in self._candidates.get(used, ()) if path == user]

    def near(self, path: str) -> list[str]:
        """Returns the modules that import a file, directly or through index files."""
        walk = breadth_first(
            [path], lambda used: self.get(used, []) if used == path or is_index(used) else []
        )
        return list(walk.came_from)[1:]

    def __iter__(self) -> Iterator[str]:
        return iter(self._candidates)

    def __len__(self) -> int:
        return len(self._candidates)
