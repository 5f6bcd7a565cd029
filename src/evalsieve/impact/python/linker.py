"""The files that a set of modules reads or imports by a computed name."""

import sys
from collections.abc import Iterable, Iterator

from evalsieve.impact.edges import Edge, place
from evalsieve.impact.environment import is_environment_file
from evalsieve.impact.index import Index, nearest
from evalsieve.impact.patterns import ANY, ROOT, TEMPLATES, fixed_start, has_extension, is_partial, tidy
from evalsieve.impact.python.modules import Modules
from evalsieve.impact.python.questions import Questions
from evalsieve.impact.python.resolver import Named, Resolver
from evalsieve.impact.python.uses import Kind, Use


class Linker:
    def __init__(self, index: Index, modules: Modules, questions: Questions, resolver: Resolver) -> None:
        self._index, self._modules, self._questions, self._resolver = index, modules, questions, resolver
        self.unknown: str | None = None  # the first thing that could not be followed

    def edges(self, paths: Iterable[str]) -> list[Edge]:
        outlines = {path: self._questions.outline(path) for path in paths}
        uses = [
            found for path, outline in outlines.items() if outline.needs_parse for found in self._uses(path)
        ]
        edges = [edge for path, use in uses for edge in self._certain(path, use)]
        edges += self._templates(uses)
        # A name that was followed to its file is not guessed at as well.
        known = {(edge.user, edge.used.rpartition("/")[2]) for edge in edges if not edge.vague}
        known |= {(user, name.partition(".")[0]) for user, name in known}
        for path, outline in outlines.items():
            names = (
                () if outline.needs_parse else self._index.data_names.intersection(outline.names.split("\n"))
            )
            if any((path, name) not in known for name in names):
                uses += self._uses(path)
        for path, use in uses:
            if use.kind in (Kind.MENTION, Kind.PROMPT, Kind.FOLDER):
                for pattern, user in self._named(path, use):
                    if (user, pattern.rpartition("/")[2]) not in known:
                        edges += self._guessed(use.kind, tidy(pattern), user)
        return list(dict.fromkeys(edges))

    def _uses(self, path: str) -> list[tuple[str, Use]]:
        return [
            (path, use) for use in self._questions.uses(path) if not self._modules.files(use.callee, path)
        ]

    def _named(self, path: str, use: Use) -> list[Named]:
        return sorted({named for pattern in use.patterns for named in self._resolver.resolve(pattern, path)})

    def _doubt(self, path: str, use: Use, what: str) -> None:
        self.unknown = self.unknown or f"{place(path, use.line)} {what}"

    def _certain(self, path: str, use: Use) -> Iterator[Edge]:
        if use.kind == Kind.OPAQUE:
            self._doubt(path, use, use.patterns[0])
        elif use.kind == Kind.READ:
            for pattern, user in self._named(path, use):
                yield from self._read(pattern, user, path, use)
        elif use.kind == Kind.IMPORT:
            for pattern, user in self._named(path, use):
                start = fixed_start(pattern)
                if is_partial(pattern) and "." not in start and len(start) < 3:
                    self._doubt(path, use, "imports a module whose name is computed")
                elif start.partition(".")[0] not in sys.stdlib_module_names:
                    found = self._modules.files(pattern.partition(":")[0], path)
                    yield from (Edge(user, used) for used in found)

    def _read(self, pattern: str, user: str, path: str, use: Use) -> list[Edge]:
        pattern = tidy(pattern)
        if self._index.is_unbounded(pattern):
            self._doubt(path, use, "reads a file whose path is computed")
            return []
        found = self._index.locate(pattern, path)
        if pattern.startswith(ANY):
            likely = set(() if is_partial(pattern[1:]) or "/" not in pattern else nearest(found, user))
            return [Edge(user, used, vague=True, far=used not in likely) for used in found]
        return self._to(found, pattern, user, vague=pattern.endswith(ANY))

    def _to(self, found: list[str], pattern: str, user: str, vague: bool) -> list[Edge]:
        """Code outside the config's folder probably does not run from there."""
        is_guest = not (pattern.startswith(ROOT) or user.startswith(self._index.home))
        likely = set(nearest(found, user) if is_guest else found)
        return [Edge(user, used, vague, used not in likely) for used in found]

    def _templates(self, uses: list[tuple[str, Use]]) -> Iterator[Edge]:
        """A loader reads the templates that are asked for by name, or else anything under its root."""
        loaders = [(path, use, self._named(path, use)) for path, use in uses if use.kind == Kind.LOADER]
        asked = [(path, use) for path, use in uses if use.kind == Kind.TEMPLATE]
        for path, use in asked:
            likely = nearest([loader for loader, _, _ in loaders], path)
            for name, user in self._named(path, use):
                if not loaders:
                    yield from self._read(name, user, path, use)
                for loader, _, roots in loaders:
                    for root, _ in roots:
                        for edge in self._read(f"{root}/{name}", user, loader, use):
                            yield Edge(edge.user, edge.used, edge.vague, edge.far or loader not in likely)
        for path, use, roots in loaders:
            if not asked or len(roots) > 1 or self._questions.outline(path).has("from_string"):
                for root, user in roots:
                    yield from self._read(f"{root}/{ANY}", user, path, use)

    def _guessed(self, kind: Kind, pattern: str, user: str) -> list[Edge]:
        index = self._index
        if kind == Kind.PROMPT:
            found = index.prompts_called(pattern, user)
        elif kind == Kind.FOLDER:
            is_folder = not (
                is_partial(pattern) or has_extension(pattern) or index.is_unbounded(f"{pattern}/{ANY}")
            )
            found = index.locate(f"{pattern}/{ANY}", user) if is_folder else []
        elif not is_partial(pattern) or "/" in fixed_start(pattern) or pattern.endswith(TEMPLATES):
            found = index.locate(pattern, user)
        else:
            found = index.locate(pattern, user) if pattern.startswith(ROOT) else []
        vague = kind == Kind.FOLDER or pattern.startswith(ANY)
        found = [used for used in found if not (used.endswith(".py") or is_environment_file(used))]
        if (
            kind == Kind.MENTION and not is_partial(pattern) and len(set(found)) > 2
        ):  # too common a name to tell
            return [Edge(user, used, far=True) for used in found]
        return self._to(found, pattern, user, vague)
