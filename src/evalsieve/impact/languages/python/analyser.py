"""Python's `Analyser` and `Walker`. The protocol documents their methods."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property

from evalsieve.impact.edges import Edge, PathFreedom
from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex
from evalsieve.impact.languages.protocol import Candidates, Walker
from evalsieve.impact.languages.python.facts import ModuleFacts
from evalsieve.impact.languages.python.modules import ModuleFinder
from evalsieve.impact.languages.python.resolver import PythonResolver
from evalsieve.impact.languages.python.runtime_edges import RuntimeEdgeFinder
from evalsieve.impact.languages.python.scan import LISTERS, ModuleScan
from evalsieve.project.revision import join


class PythonAnalyser:
    def __init__(self, index: FileIndex, file_facts: FileFacts) -> None:
        self._index, self._file_facts = index, file_facts
        self.facts = ModuleFacts(file_facts)
        self._finders: dict[tuple[tuple[str, ...], bool], ModuleFinder] = {}
        self._imports: dict[tuple[str, ModuleFinder], tuple[list[str], list[str]]] = {}

    def walker(self, function: str, roots: tuple[str, ...]) -> Walker:
        return _PythonWalker(self, function, roots)

    def entry_files(self, module: str, user: str, roots: tuple[str, ...]) -> list[str]:
        ending = "/" + module.replace(".", "/")
        files = self.modules(roots).files(module, user)
        return [path for path in files if f"/{path}".endswith((f"{ending}.py", f"{ending}/__init__.py"))]

    def files_run_by(self, command: str, user: str) -> list[str]:
        found = []
        for module in re.findall(r"(?:^|\s)-m\s+([\w.]+)", command):
            found += self.entry_files(f"{module}.__main__", user, ()) or self.entry_files(module, user, ())
        return found

    def files_imported_as(self, name: str, user: str) -> list[str]:
        return self.modules().files(name.strip("."), user)

    def importers(self) -> Mapping[str, list[str]]:
        return self._importers

    def file_names_in(self, path: str) -> list[str]:
        return self.facts.scan(path).file_names.split("\n")

    def runtime_edges(self, paths: Collection[str]) -> list[Edge]:
        return self.edge_finder(self.modules(), dict.fromkeys(paths), None).edges(paths)

    def likely_runtime_edges(self, candidates: Candidates) -> list[Edge]:
        by_name, by_extension, nearby = candidates
        modules, scans = self.modules(), self._scans
        # A module that names a file often leaves the reading to a helper that it imports.
        helpers = [
            used
            for path in by_name
            for name in scans[path].imports
            for used in modules.files_named(name, path)
        ]
        loading = [path for path, scan in scans.items() if scan.loads_by_name]
        listing = [
            path for path in self._with_importers(nearby) if any(map(scans[path].has_identifier, LISTERS))
        ]
        paths = [*by_name, *helpers, *by_extension, *loading, *listing]
        callers = self._with_importers(by_extension)
        return self.edge_finder(modules, dict.fromkeys([*paths, *callers]), None).edges(paths)

    def modules(self, roots: tuple[str, ...] = (), anywhere: bool = False) -> ModuleFinder:
        """Returns the finder for an import path of the config's folder, its `src`, and `roots`."""
        if (roots, anywhere) not in self._finders:
            folder = self._index.config_folder
            import_path = (folder, join(folder, "src"), *roots)
            self._finders[roots, anywhere] = ModuleFinder(self._index, import_path, anywhere)
        return self._finders[roots, anywhere]

    def imports(self, path: str, modules: ModuleFinder) -> tuple[list[str], list[str]]:
        """Returns the files that a module's import statements run, and its parent packages' files."""
        if (path, modules) not in self._imports:  # every pass of every walk asks again
            imported = [used for name in self.facts.scan(path).imports for used in modules.files(name, path)]
            self._imports[path, modules] = imported, modules.packages_of(path)
        return self._imports[path, modules]

    def edge_finder(
        self, modules: ModuleFinder, scope: Collection[str], entry: str | None
    ) -> RuntimeEdgeFinder:
        """`Resolver` explains `scope` and `entry`."""
        resolver = PythonResolver(self._index, self._file_facts, self.facts, modules, scope, entry)
        return RuntimeEdgeFinder(self._index, modules, self.facts, resolver)

    @cached_property
    def _scans(self) -> dict[str, ModuleScan]:
        return {path: self.facts.scan(path) for path in self._index.files if path.endswith(".py")}

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path, scan in self._scans.items():
            modules = self.modules(anywhere=scan.edits_sys_path)
            for name in scan.imports:
                for used in modules.files_named(name, path):
                    found.setdefault(used, []).append(path)
        return found

    def _with_importers(self, paths: list[str]) -> list[str]:
        """Adds the modules that import these, directly or through an `__init__.py` that may re-export them."""
        direct = [user for path in paths for user in self._importers.get(path, ())]
        packages = [path for path in direct if path.endswith("__init__.py")]
        indirect = [user for path in packages for user in self._importers.get(path, ())]
        return list(dict.fromkeys([*paths, *direct, *indirect]))


class _PythonWalker:
    def __init__(self, analyser: PythonAnalyser, function: str, roots: tuple[str, ...]) -> None:
        self._analyser, self._function, self._roots = analyser, function, roots
        self._modules = analyser.modules(roots)
        self._runtime_uses: dict[str, dict[str, None]] = {}  # the values are ordered sets
        self.freedom: dict[str, PathFreedom] = {}

    def uses(self, path: str) -> list[str]:
        imported, packages = self._analyser.imports(path, self._modules)
        return [*imported, *self._runtime_uses.get(path, ()), *packages]

    def update(self, reached: Collection[str]) -> str | None:
        code = [path for path in reached if path.endswith(".py")]
        if any(self._analyser.facts.scan(path).edits_sys_path for path in code):
            self._modules = self._analyser.modules(self._roots, anywhere=True)
        finder = self._analyser.edge_finder(self._modules, reached, self._function)
        for edge in finder.edges(code):
            self._runtime_uses.setdefault(edge.user, {})[edge.used] = None
        self.freedom = finder.freedom
        return finder.unknown
