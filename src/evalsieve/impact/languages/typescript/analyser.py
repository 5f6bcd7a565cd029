"""The `Analyser` and `Walker` for JavaScript and TypeScript. The protocol documents their methods."""

import posixpath
from collections.abc import Collection, Iterator
from functools import cached_property

from evalsieve.impact.edges import MISSING, Edge, PathFreedom, location
from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex
from evalsieve.impact.languages.other import unfollowed_language
from evalsieve.impact.languages.protocol import Candidates, Walker
from evalsieve.impact.languages.typescript.commands import Commands
from evalsieve.impact.languages.typescript.facts import ModuleFacts
from evalsieve.impact.languages.typescript.file_kinds import EXTENSIONS, is_declaration, is_index
from evalsieve.impact.languages.typescript.importers import Importers
from evalsieve.impact.languages.typescript.modules import ModuleFinder
from evalsieve.impact.languages.typescript.resolver import TypeScriptResolver
from evalsieve.impact.languages.typescript.runtime_edges import RuntimeEdgeFinder


class TypeScriptAnalyser:
    def __init__(self, index: FileIndex, file_facts: FileFacts) -> None:
        self._index, self._file_facts = index, file_facts
        self.facts = ModuleFacts(file_facts)
        self.modules = ModuleFinder(index, file_facts)
        self._imports: dict[str, list[str]] = {}

    def walker(self, function: str, roots: tuple[str, ...]) -> Walker:
        return _TypeScriptWalker(self, function)

    def entry_files(self, module: str, user: str, roots: tuple[str, ...]) -> list[str]:
        return []  # a reference always gives its file's path

    def files_run_by(self, command: str, user: str) -> list[str]:
        found = Commands(self._index, self.modules).files(command, posixpath.dirname(user))
        return [path for path in found if not self._index.is_manifest(path)]

    def files_imported_as(self, name: str, user: str) -> list[str]:
        return []

    def importers(self) -> Importers:
        return self._importers

    def file_names_in(self, path: str) -> list[str]:
        return self.facts.scan(path).file_names.split("\n")

    def runtime_edges(self, paths: Collection[str]) -> list[Edge]:
        return self.edge_finder(self._importers, dict.fromkeys(paths), None).edges(paths)

    def likely_runtime_edges(self, candidates: Candidates) -> list[Edge]:
        by_name, by_extension, nearby = candidates
        # A module that names a file often leaves the reading to a helper that it imports, perhaps from an index.
        helpers = self._imported_by(by_name)
        helpers += self._imported_by(list(filter(is_index, helpers)))
        users = [user for path in nearby for user in self._importers.get(path, ())]
        reading = [path for path in (*helpers, *nearby, *users) if self.facts.scan(path).touches_files]
        paths = dict.fromkeys([*by_name, *by_extension, *reading, *self._importers.loading_by_name])
        callers = [user for path in by_extension for user in self._importers.near(path)]
        return self.edge_finder(self._importers, paths | dict.fromkeys(callers), None).edges(paths)

    def imports(self, path: str) -> list[str]:
        """Returns the files that a module's imports of literals depend on, and the configs that decide them."""
        if path not in self._imports:  # every pass of every walk asks again
            written = [] if is_declaration(path) else self.facts.imports(path)
            found = [used for each in written for used in self.modules.possible_files(each.specifier, path)]
            configs = next(self.modules.configs.above(path), [])
            apply = [
                c for c in configs if path.endswith(("ts", "tsx", "jsx")) or c.paths or c.base_url is not None
            ]
            self._imports[path] = [*found, *(file for config in apply for file in config.files)]
        return self._imports[path]

    def unfollowed_imports(self, path: str) -> Iterator[str]:
        """Yields a sentence for each import that leads out of sight."""
        for each in [] if is_declaration(path) else self.facts.imports(path):
            found = self.modules.resolve(each.specifier, path)
            start = f"{location(path, each.line)} imports `{each.specifier}`"
            if found.is_missing and each.line and not each.only_types:
                yield f"{start}, {MISSING}"
            for language in filter(None, map(unfollowed_language, found.files)):
                if not each.specifier.endswith("?raw"):
                    yield f"{start}, and {language} is not followed"

    def edge_finder(
        self, importers: Importers, scope: Collection[str], entry: str | None
    ) -> RuntimeEdgeFinder:
        """`Resolver` explains `scope` and `entry`."""
        parts = self._index, self._file_facts, self.facts, self.modules
        return RuntimeEdgeFinder(
            self._index, self.modules, self.facts, TypeScriptResolver(*parts, importers, scope, entry)
        )

    def _imported_by(self, paths: list[str]) -> list[str]:
        resolved = (
            self.modules.resolve(name, path) for path in paths for name in self.facts.scan(path).specifiers
        )
        return list(
            dict.fromkeys(used for each in resolved for used in each.files if used.endswith(EXTENSIONS))
        )

    @cached_property
    def _importers(self) -> Importers:
        code = (path for path in self._index.files if path.endswith(EXTENSIONS) and not is_declaration(path))
        return Importers(code, self.facts, self.modules)


class _TypeScriptWalker:
    def __init__(self, analyser: TypeScriptAnalyser, function: str) -> None:
        self._analyser, self._function = analyser, function
        self._runtime_uses: dict[str, dict[str, None]] = {}  # the values are ordered sets
        self.freedom: dict[str, PathFreedom] = {}

    def uses(self, path: str) -> list[str]:
        return [*self._analyser.imports(path), *self._runtime_uses.get(path, ())]

    def update(self, reached: Collection[str]) -> str | None:
        analyser = self._analyser
        code = [path for path in reached if path.endswith(EXTENSIONS)]
        finder = analyser.edge_finder(
            Importers(code, analyser.facts, analyser.modules), reached, self._function
        )
        for edge in finder.edges(code):
            self._runtime_uses.setdefault(edge.user, {})[edge.used] = None
        self.freedom = finder.freedom
        return finder.unknown or next(
            (why for path in code for why in analyser.unfollowed_imports(path)), None
        )
