"""Which files use which, at one revision."""

import posixpath
from collections.abc import Collection, Sequence
from functools import cached_property

from evalsieve.impact.cache import Cache
from evalsieve.impact.documents import DATA, Names, names_in, prompt_includes
from evalsieve.impact.edges import Walk, place, spread
from evalsieve.impact.environment import is_environment_file
from evalsieve.impact.index import Index, ancestors
from evalsieve.impact.patterns import ROOT, has_extension, is_partial
from evalsieve.impact.python.linker import Linker
from evalsieve.impact.python.modules import Modules
from evalsieve.impact.python.questions import Questions
from evalsieve.impact.python.resolver import Resolver
from evalsieve.impact.sources import Sources
from evalsieve.project.revision import Revision, join


class Graph:
    def __init__(self, revision: Revision, home: str, cache: Cache) -> None:
        """`home` is the config's folder."""
        self.revision, self.home, self.cache = revision, home, cache
        self._sources = Sources(revision, cache)
        self.questions = Questions(self._sources)
        self._modules: dict[tuple[tuple[str, ...], bool], Modules] = {}
        self._named: dict[str, tuple[list[str], str | None]] = {}

    @cached_property
    def index(self) -> Index:
        return Index(self.revision.files, self.home)

    def modules(self, extra_roots: Sequence[str] = (), anywhere: bool = False) -> Modules:
        roots = (self.home, join(self.home, "src"), *extra_roots)
        if (roots, anywhere) not in self._modules:
            self._modules[roots, anywhere] = Modules(self.index, roots, anywhere)
        return self._modules[roots, anywhere]

    def walk_prompt(self, start: str) -> Walk:
        """A template that evalsieve renders, and all that it includes."""
        doubts = []

        def included(path: str) -> list[str]:
            data = self.revision.read(path) or b""
            found = []
            for name, line in prompt_includes(data, path):
                if not is_partial(name):
                    from evalsieve.project.templates import resolve_include

                    found.append(resolve_include(self.revision, self.home, path, name))
                elif self.index.is_unbounded(name):
                    doubts.append(f"{place(path, line)} includes a file whose name is computed")
                else:
                    for folder in (posixpath.dirname(path), self.home):
                        found += self.index.matching(join(folder, name))
            return found

        return Walk(spread([start], included).came_from, next(iter(doubts), None))

    def walk_code(self, starts: Sequence[str], function: str = "", roots: Sequence[str] = ()) -> Walk:
        """All that running `starts` can import or read. `function` is called from outside."""
        modules = self.modules(roots)
        links: dict[str, dict[str, None]] = {}

        def used_by(path: str) -> list[str]:
            if not path.endswith(".py"):
                return self.named_in(path)[0]
            imports = self.questions.outline(path).imports
            imported = [used for name in imports for used in modules.files(name, path)]
            return [*imported, *links.get(path, ()), *modules.packages_of(path)]

        scope: Collection[str] = ()
        unknown = None
        # What a helper reads depends on who calls it, and what it reads may bring in more callers.
        while len((walk := spread(starts, used_by)).came_from) > len(scope):
            scope = walk.came_from
            code = [path for path in scope if path.endswith(".py")]
            if any(self.questions.outline(path).edits_path for path in code):
                modules = self.modules(roots, anywhere=True)
            linker = self.linker(modules, scope, function)
            for edge in linker.edges(code):
                links.setdefault(edge.user, {})[edge.used] = None
            unknown = linker.unknown
        doubts = (self.named_in(path)[1] for path in scope if not path.endswith(".py"))
        return Walk(walk.came_from, unknown or next(filter(None, doubts), None))

    def linker(self, modules: Modules, scope: Collection[str], entry: str | None) -> Linker:
        resolver = Resolver(self._sources, self.questions, modules, scope, entry)
        return Linker(self.index, modules, self.questions, resolver)

    def named_in(self, path: str) -> tuple[list[str], str | None]:
        """The files that a template or data file names, and why there may be more."""
        if path not in self._named:
            self._named[path] = ([], None) if is_environment_file(path) else self._named_in(path)
        return self._named[path]

    def _named_in(self, path: str) -> tuple[list[str], str | None]:
        is_data = path.lower().endswith(DATA)
        names = self._sources.ask(path, f"names {is_data}", Names, lambda data: names_in(data, is_data))
        found, unknown = [], None
        for name, line in names.includes:
            if self.index.is_unbounded(name):
                unknown = f"{place(path, line)} includes a file whose name is computed"
            else:  # the loader's root is usually one of the folders above
                above = [
                    used for f in ancestors(path) for used in self.index.locate(f"{ROOT}{f}/{name}", path)
                ]
                found += above or self.index.locate(name, path)
        for name in names.paths:
            if has_extension(name) and ("/" in name or not is_partial(name)):
                found += self.index.locate(name, path) or self.modules().files(name.strip("."), path)
        for name in names.prompts:
            found += self.index.prompts_called(name, path)
        return found, unknown
