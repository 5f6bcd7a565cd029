"""Finds the files, anywhere in the repository, that use a given file.

A suite must allow for whatever its target might read. These results are shown to people instead, so they
keep to likely uses.
"""

import posixpath
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import chain

from evalsieve.impact.documents import DOCUMENTS
from evalsieve.impact.edges import Edge, breadth_first
from evalsieve.impact.graph import Graph
from evalsieve.impact.index import ancestors
from evalsieve.impact.languages.protocol import Analyser, Candidates
from evalsieve.impact.languages.registry import is_code
from evalsieve.project.project import CONFIG_NAMES, SNAPSHOT_FOLDER

_EdgesByUsedFile = dict[str, list[Edge]]


class ReverseGraph:
    """Parsing all the code would be slow, so this keeps to the files that show a sign of using `sought`.

    The code that reads any other document may be missed.
    """

    def __init__(self, graph: Graph, sought: Collection[str]) -> None:
        self._graph, self._sought = graph, sought
        self._file_names = {
            path: analyser.file_names_in(path) for analyser, paths in graph.code.items() for path in paths
        }

    def users(self, path: str) -> list[str]:
        """Returns the files that directly import, include, name or read `path`."""
        found = self._static_users(path)
        if is_code(path):
            # Editor and deployment settings name scripts too, so a data file counts only if code names it.
            found = [user for user in found if is_code(user) or posixpath.basename(user) in self._all_names]
            return found + [edge.user for edge in self._likely_edges.get(path, ()) if not edge.wildcard]
        edges = self._likely_edges.get(path, ())
        found = found + [edge.user for edge in edges if not edge.wildcard]
        # Code that may load any file of the folder counts only if no file names this one.
        return found or [edge.user for edge in (*edges, *self._nearby_edges.get(path, ()))]

    def _static_users(self, path: str) -> list[str]:
        """Returns a file's users by an import statement, a template include, or a value in a data file."""
        return [user for users in (*self._importers, self._document_users) for user in users.get(path, ())]

    @cached_property
    def _importers(self) -> list[Mapping[str, list[str]]]:
        return [analyser.importers() for analyser in self._graph.code]

    @cached_property
    def _document_users(self) -> dict[str, list[str]]:
        graph = self._graph
        users: dict[str, list[str]] = {}
        for path in graph.index.files:
            is_ours = path.endswith(CONFIG_NAMES) or f"/{SNAPSHOT_FOLDER}/" in f"/{path}"
            if path.endswith(DOCUMENTS) and not is_ours:
                for used in graph.document_uses(path).files:
                    users.setdefault(used, []).append(path)
        return users

    @cached_property
    def documents(self) -> Collection[str]:
        """The sought files that are not code, and the templates and data files that use them."""

        def documents(paths: Collection[str]) -> list[str]:
            return [path for path in paths if not is_code(path)]

        walk = breadth_first(documents(self._sought), lambda path: documents(self._static_users(path)))
        return walk.came_from

    @cached_property
    def _likely_edges(self) -> _EdgesByUsedFile:
        return _by_used_file(
            analyser.likely_runtime_edges(found) for analyser, found in self._candidates.items()
        )

    @cached_property
    def _nearby_edges(self) -> _EdgesByUsedFile:
        return _by_used_file(
            analyser.runtime_edges(found.nearby) for analyser, found in self._candidates.items()
        )

    @cached_property
    def _candidates(self) -> dict[Analyser, Candidates]:
        documents = self.documents
        names = {posixpath.basename(path) for path in (*documents, *self._sought)}
        stems = {posixpath.basename(path).partition(".")[0] for path in documents}
        extensions = {posixpath.splitext(path)[1] for path in documents}
        folders = {posixpath.dirname(path) for path in documents}
        folder_names = {posixpath.basename(folder) for path in documents for folder in ancestors(path)}
        return {
            analyser: Candidates(
                by_name=self._naming(paths, names | stems),
                by_extension=self._naming(paths, extensions),
                nearby=self._naming(paths, folder_names)
                + [p for p in paths if posixpath.dirname(p) in folders],
            )
            for analyser, paths in self._graph.code.items()
        }

    def _naming(self, paths: list[str], names: set[str]) -> list[str]:
        """Returns the source files in which a string literal ends in one of `names`."""
        names = names - {""}
        return [path for path in paths if not names.isdisjoint(self._file_names[path])]

    @cached_property
    def _all_names(self) -> str:
        """The file names in all the code, as one text to search."""
        return "\n".join(chain.from_iterable(self._file_names.values()))


def _by_used_file(edge_lists: Iterable[list[Edge]]) -> _EdgesByUsedFile:
    found: _EdgesByUsedFile = {}
    for edge in chain.from_iterable(edge_lists):
        if not edge.unlikely:
            found.setdefault(edge.used, []).append(edge)
    return found
