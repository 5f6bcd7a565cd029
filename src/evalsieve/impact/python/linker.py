"""What a set of modules reads."""

from collections.abc import Collection

from evalsieve.impact.edges import Edge
from evalsieve.impact.index import Index
from evalsieve.impact.python.modules import Modules
from evalsieve.impact.python.outline import Outline, outline
from evalsieve.impact.sources import Sources


def outline_of(sources: Sources, path: str) -> Outline:
    return sources.ask(path, "", Outline, outline)


class Linker:
    def __init__(
        self, sources: Sources, index: Index, modules: Modules, scope: Collection[str], entry: str | None
    ) -> None:
        self._index = index
        self._outlines = {path: outline_of(sources, path) for path in scope if path.endswith(".py")}
        self.unknown = next((f"{p} may read files" for p, o in self._outlines.items() if o.needs_parse), None)

    def edges(self) -> list[Edge]:
        return [
            Edge(path, used)
            for path, found in self._outlines.items()
            for name in found.literals.splitlines()
            for used in self._index.locate(name, path)
        ]
