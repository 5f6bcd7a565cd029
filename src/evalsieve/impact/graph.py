"""The dependency graph of one revision: which files a prompt, a data file or a program uses."""

import posixpath
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from evalsieve.impact.cache import Cache
from evalsieve.impact.documents import DATA, References, lists_sources, prompt_includes, references_in
from evalsieve.impact.edges import Walk, breadth_first, location
from evalsieve.impact.environment import is_manifest
from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex, ancestors
from evalsieve.impact.languages.protocol import Analyser, Language, Walker
from evalsieve.impact.languages.registry import is_code, language_of
from evalsieve.impact.patterns import ROOT, has_extension, has_wildcard
from evalsieve.project.revision import Revision, join


class DocumentUses(NamedTuple):
    """The files that a template or data file refers to."""

    files: list[str]
    unknown: str | None = None  # why there may be more


class Graph:
    """Finds edges only when they are asked for, since most changes touch a small part of a repository."""

    def __init__(self, revision: Revision, config_folder: str, cache: Cache) -> None:
        self.revision, self.config_folder, self.cache = revision, config_folder, cache
        self.facts = FileFacts(revision, cache)
        self._analysers: dict[Language, Analyser] = {}
        self._documents: dict[str, DocumentUses] = {}

    @cached_property
    def index(self) -> FileIndex:
        return FileIndex(self.revision.files, self.config_folder, is_code, is_manifest)

    @cached_property
    def code(self) -> dict[Analyser, list[str]]:
        """The source files of each language that the revision has, by that language's analyser."""
        found: dict[Analyser, list[str]] = {}
        for path in self.index.files:
            if language := language_of(path):
                found.setdefault(self._analyser(language), []).append(path)
        return found

    def _analyser(self, language: Language) -> Analyser:
        if language not in self._analysers:
            self._analysers[language] = language.analyser(self.index, self.facts)
        return self._analysers[language]

    def walk_prompt(self, start: str) -> Walk:
        """A template that evalsieve renders, and all that it includes."""
        unknowns = []

        def included(path: str) -> list[str]:
            data = self.revision.read(path) or b""
            found = []
            for name, line in prompt_includes(data, path):
                if not has_wildcard(name):
                    from evalsieve.project.templating.jinja import resolve_include

                    found.append(resolve_include(self.revision, self.config_folder, path, name))
                elif self.index.is_unbounded(name):
                    unknowns.append(f"{location(path, line)} includes a file whose name is computed")
                else:
                    for folder in (posixpath.dirname(path), self.config_folder):
                        found += self.index.matching(join(folder, name))
            return found

        return Walk(breadth_first([start], included).came_from, next(iter(unknowns), None))

    def walk_code(self, starts: Sequence[str], function: str = "", roots: tuple[str, ...] = ()) -> Walk:
        """Returns every file that running `starts` can import or read.

        `function` is the one that evalsieve calls, if any. `roots` are added to the import path.
        """
        walkers: dict[Language, Walker] = {}

        def uses(path: str) -> list[str]:
            if not (language := language_of(path)):
                return self.document_uses(path).files
            if language not in walkers:
                walkers[language] = self._analyser(language).walker(function, roots)
            return walkers[language].uses(path)

        running = set(filter(None, map(language_of, starts)))
        reached: Collection[str] = ()
        unknowns: list[str | None] = []
        # What a helper reads depends on who calls it, and what it reads may bring in more callers.
        while len((walk := breadth_first(starts, uses)).came_from) > len(reached):
            reached = walk.came_from
            found = {language: walker.update(reached) for language, walker in walkers.items()}
            # Another language's file is only read, such as a page's script: running it takes a subprocess.
            unknowns = [why for language, why in found.items() if language in running or not running]
        unknowns += [self.document_uses(path).unknown for path in reached if not is_code(path)]
        freedom = {path: level for each in running for path, level in walkers[each].freedom.items()}
        return Walk(walk.came_from, next(filter(None, unknowns), None), freedom)

    def document_uses(self, path: str) -> DocumentUses:
        """Returns the files that a template includes, or that the values in a data file name."""
        if path not in self._documents:
            loads_nothing = is_manifest(path) or lists_sources(path)
            self._documents[path] = DocumentUses([]) if loads_nothing else self._find_uses(path)
        return self._documents[path]

    def _find_uses(self, path: str) -> DocumentUses:
        is_data = path.lower().endswith(DATA)
        references = self.facts.get(path, "references", References, lambda data: references_in(data, is_data))
        index, found, unknown = self.index, [], None
        for name, line in references.includes:
            if index.is_unbounded(name):
                unknown = f"{location(path, line)} includes a file whose name is computed"
            else:  # the template loader's root is usually one of the folders above
                above = [used for f in ancestors(path) for used in index.locate(f"{ROOT}{f}/{name}", path)]
                found += above or index.locate(name, path)
        for name in references.paths:
            if has_extension(name) and ("/" in name or not has_wildcard(name)):
                found += index.locate(name, path) or [
                    used for analyser in self.code for used in analyser.files_imported_as(name, path)
                ]
        for name in references.prompts:
            found += index.prompts_called(name, path)
        return DocumentUses(found, unknown)
