"""Who uses a file, in the whole repository.

A suite must allow for whatever its target might read. This is shown to people, so it keeps to likely uses.
"""

import posixpath
from collections.abc import Collection
from functools import cached_property

from evalsieve.impact.documents import DOCUMENTS
from evalsieve.impact.edges import Edge, spread
from evalsieve.impact.graph import Graph
from evalsieve.impact.index import ancestors
from evalsieve.impact.python.outline import LISTERS
from evalsieve.project.project import CONFIG_NAMES


class Survey:
    def __init__(self, graph: Graph, changed: Collection[str]) -> None:
        self._graph, self._changed = graph, changed
        self._code = {
            path: graph.questions.outline(path) for path in graph.index.files if path.endswith(".py")
        }

    def users(self, path: str) -> list[str]:
        found = self._written.get(path, [])
        if path.endswith(".py"):
            # Editors' and deployment settings name scripts too, but nothing loads them.
            found = [user for user in found if user.endswith(".py") or self._is_named(user)]
            return found + [edge.user for edge in self._likely.get(path, ()) if not edge.vague]
        edges = (self._likely if path in self._content else self._all).get(path, ())
        found = found + [edge.user for edge in edges if not edge.vague]
        return found or [edge.user for edge in (*edges, *self._nearby.get(path, ()))]

    def _is_named(self, path: str) -> bool:
        name = posixpath.basename(path)
        return any(name in outline.names for outline in self._code.values())

    @cached_property
    def _written(self) -> dict[str, list[str]]:
        """By an import, an include, or a name in a data file."""
        graph = self._graph
        users: dict[str, list[str]] = {}
        usual, anywhere = graph.modules(), graph.modules(anywhere=True)
        for path, outline in self._code.items():
            for name in outline.imports:
                for used in (anywhere if outline.edits_path else usual).named(name, path):
                    users.setdefault(used, []).append(path)
        for path in graph.index.files:
            if path.endswith(DOCUMENTS) and not path.endswith(CONFIG_NAMES):
                for used in graph.named_in(path)[0]:
                    users.setdefault(used, []).append(path)
        return users

    @cached_property
    def _content(self) -> Collection[str]:
        """The changed files that are not code, and the templates and data files that use them."""

        def documents(paths: Collection[str]) -> list[str]:
            return [path for path in paths if not path.endswith(".py")]

        return spread(documents(self._changed), lambda path: documents(self._written.get(path, ()))).came_from

    @cached_property
    def _likely(self) -> dict[str, list[Edge]]:
        """Parsing every module would be slow, so this takes those that show some sign of using the change."""
        files = {posixpath.basename(path) for path in (*self._content, *self._changed)}
        content = [posixpath.basename(path) for path in self._content]
        naming = self._spelling({*files, *(name.partition(".")[0] for name in content)})
        modules = self._graph.modules()
        helpers = [
            u for path in naming for name in self._code[path].imports for u in modules.named(name, path)
        ]
        by_extension = self._spelling({posixpath.splitext(name)[1] for name in content})
        loading = [path for path, outline in self._code.items() if outline.loads]
        listing = [
            path for path in self._with_importers(self._near) if any(map(self._code[path].has, LISTERS))
        ]
        linked = [*naming, *helpers, *by_extension, *loading, *listing]
        return self._link(linked, callers=self._with_importers(by_extension))

    @cached_property
    def _near(self) -> list[str]:
        """The modules that stand beside a changed file, or spell the name of a folder that holds it."""
        beside = {posixpath.dirname(path) for path in self._content}
        names = {posixpath.basename(folder) for path in self._content for folder in ancestors(path)}
        return [*self._spelling(names), *(path for path in self._code if posixpath.dirname(path) in beside)]

    @cached_property
    def _nearby(self) -> dict[str, list[Edge]]:
        return self._link(self._near)

    @cached_property
    def _all(self) -> dict[str, list[Edge]]:
        return self._link(self._code)

    def _spelling(self, names: set[str]) -> list[str]:
        names = names - {""}
        return [
            path for path, outline in self._code.items() if not names.isdisjoint(outline.names.split("\n"))
        ]

    def _with_importers(self, paths: list[str]) -> list[str]:
        """A package's `__init__.py` may pass a name on, so its importers count too."""
        direct = [user for path in paths for user in self._written.get(path, ())]
        further = [
            user for path in direct if path.endswith("__init__.py") for user in self._written.get(path, ())
        ]
        return [path for path in dict.fromkeys([*paths, *direct, *further]) if path in self._code]

    def _link(self, paths: Collection[str], callers: Collection[str] = ()) -> dict[str, list[Edge]]:
        found: dict[str, list[Edge]] = {}
        linker = self._graph.linker(self._graph.modules(), dict.fromkeys([*paths, *callers]), None)
        for edge in linker.edges(paths):
            if not edge.far:
                found.setdefault(edge.used, []).append(edge)
        return found
