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
        """From only the modules that spell part of a changed file's name, their helpers, and those that list."""
        names = {posixpath.basename(path) for path in (*self._content, *self._changed)}
        names |= {
            part
            for name in names
            if not name.endswith(".py")
            for part in (name.partition(".")[0], *posixpath.splitext(name))
        }
        names.discard("")
        spelling = self._spelling(names)
        modules = self._graph.modules()
        helpers = [
            used
            for path in spelling
            for name in self._code[path].imports
            for used in modules.named(name, path)
        ]
        listing = [path for path, outline in self._code.items() if outline.lists]
        return self._link(dict.fromkeys([*spelling, *helpers, *listing]))

    @cached_property
    def _nearby(self) -> dict[str, list[Edge]]:
        """From the modules that stand beside a changed file, or spell the name of a folder that holds it."""
        beside = {posixpath.dirname(path) for path in self._content}
        names = {posixpath.basename(folder) for path in self._content for folder in ancestors(path)} - {""}
        return self._link(
            [*self._spelling(names), *(p for p in self._code if posixpath.dirname(p) in beside)]
        )

    def _spelling(self, names: set[str]) -> list[str]:
        return [
            path for path, outline in self._code.items() if not names.isdisjoint(outline.names.split("\n"))
        ]

    @cached_property
    def _all(self) -> dict[str, list[Edge]]:
        return self._link(self._code)

    def _link(self, paths: Collection[str]) -> dict[str, list[Edge]]:
        found: dict[str, list[Edge]] = {}
        for edge in self._graph.linker(self._graph.modules(), self._code, None).edges(paths):
            if not edge.far:
                found.setdefault(edge.used, []).append(edge)
        return found
