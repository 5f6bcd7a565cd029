"""The changed files that code may read where a trace does not go: after a model call, or in a tool's call."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property

from evalsieve.impact.analysis import Analysis
from evalsieve.impact.edges import breadth_first
from evalsieve.impact.environment import is_manifest
from evalsieve.impact.index import ancestors
from evalsieve.impact.inert import is_inert
from evalsieve.impact.languages.registry import imported_packages
from evalsieve.impact.mentions import SOURCE
from evalsieve.targets.code.digests import may_be_data
from evalsieve.targets.code.rehearsal import Loaded

_STRING = re.compile(r"""["'`]([^"'`\n]{1,300})["'`]""")
_REFERENCE = re.compile(r"[\w./:]+")
_DOTTED_NAME = re.compile(r"\w+(?:[./:]\w+)+")
_COMPUTED_IMPORT = re.compile(
    r"""\b(import_module|__import__|run_module|run_path)\(\s*(?!(["'])[\w.]+\2\s*[,)]|f?["'](\.|\w+\.))"""
)
_COMPUTED_REQUIRE = re.compile(r"""(?<![\w.$])(import|require)\((?!\s*(/\*|\)|(["'`])[^"'`$]*\3\s*[,)]))""")
_PATH = re.compile(r"[\w.][\w./-]*")
_FOLDER_VALUE = re.compile(r"""[:=]\s*["']?([\w./-]+)["',]*$""", re.MULTILINE)
_MODULE_ENDING = re.compile(r"(/__init__|/index)?(\.\w+)+$")
_WORD = re.compile(r"[\w-]+")
_MAY_OPEN = re.compile(r"open|import\W*\(|require|getattr|eval\(|exec\(|process\.|globalThis")
_OPEN_NOTHING = re.compile(
    r"python:(__future__|ast|collections|dataclasses|datetime|decimal|difflib|enum|fractions|functools|itertools"
    r"|json|math|operator|random|re|statistics|string|textwrap|time|typing|unicodedata)"
)
_SETTINGS = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg")


class PossibleReads:
    def __init__(self, analysis: Analysis, texts: Mapping[str, str], links: Iterable[str]) -> None:
        """`texts` holds the target's source files by path. `links` are the repository's symbolic links."""
        self._analysis, self._revision = analysis, analysis.project.revision
        self._texts, self._links = texts, links

    def data_files(self, changed: Iterable[str]) -> Iterator[str]:
        """Yields data files that a library could find by convention, and what JavaScript names.

        Analysis has already followed the imports, and what Python names.
        """
        words = _words_in(text for path, text in self._texts.items() if not path.endswith(".py"))
        for path in changed:
            is_named = not is_manifest(path) and not words.isdisjoint(path.split("/")[-2:])
            may_be_read = is_named or not (is_inert(path) or self._belongs_elsewhere(path))
            if (may_be_read and not path.endswith(SOURCE)) or path.startswith(self._linked):
                yield path

    def by_convention(self, changed: Iterable[str], loaded: Loaded, known: Collection[str]) -> Iterator[str]:
        """Yields the data files, inert ones too, that are in a place of which the code is known to be aware.

        Its libraries' source or its settings name that place, or it has already looked at that folder.
        """
        starts = {"", self._analysis.project.folder, *self._own_packages}
        patterns = {word for text in self._settings(loaded.reads, known) for word in _PATH.findall(text)}
        patterns = {posixpath.normpath(word) for word in patterns | loaded.conventional_paths}
        globs = [pattern for pattern in patterns if "*" in pattern]
        for path in (each for each in changed if may_be_data(each) and not each.endswith(SOURCE)):
            places = [place for place in (path, *ancestors(path)) if place not in starts]
            names = {posixpath.relpath(place, start or ".") for place in places for start in starts} - {".."}
            is_named = names & patterns or any(fnmatchcase(name, glob) for name in names for glob in globs)
            if is_named or any(place in loaded.reads or f"{place}/" in loaded.reads for place in places):
                yield path

    def spelled_out(
        self, changed: Iterable[str], given: Collection[str], reads: Collection[str]
    ) -> Iterator[str]:
        """Yields the files whose name the code can come by, or whose folder it is given or has listed.

        `given` are the values of its cases and variables, and `reads` its files.
        """
        revision, folder = self._revision, self._analysis.project.folder
        data = (path for path in self._analysis.graph.index.present.intersection(reads) if may_be_data(path))
        text = "\n".join([*given, *(revision.source(path) for path in data if not path.endswith(SOURCE))])
        values = [
            *given,
            *(word for each in self._settings(reads, ()) for word in _FOLDER_VALUE.findall(each)),
        ]
        places = {os.path.relpath(revision.root / folder / value, revision.root) for value in values if value}
        words = _words_in(self._texts.values())
        for path in changed:
            name, above = posixpath.basename(path), [each or "." for each in ancestors(path)]
            if name in text or name in words or f"{above[0]}/" in reads or places.intersection(above):
                yield path

    def sources_in_use(self, reads: Collection[str]) -> Collection[str]:
        """Returns the source files that were loaded, and those whose module name is in one that is in use."""
        by_name: dict[str, list[str]] = {}
        for path in self._texts:
            name = _MODULE_ENDING.sub("", path).rpartition("/")[2]
            by_name.setdefault(name, []).append(path)

        def named(path: str) -> Iterator[str]:
            return (each for name in _WORD.findall(self._texts[path]) for each in by_name.get(name, ()))

        return breadth_first(filter(reads.__contains__, self._texts), named).came_from

    def defines(self, name: str) -> bool:
        """Whether the code has a function or a string of this name."""
        pattern = re.compile(
            rf"""(def|function|const) {re.escape(name)}\b|["'`]{re.escape(name)}["'`]|\b{re.escape(name)}:"""
        )
        return any(map(pattern.search, self._texts.values()))

    @cached_property
    def can_open_files(self) -> bool:
        """False for code that only computes, as most checks do."""
        own = {f"python:{part}" for path in self._texts for part in path.removesuffix(".py").split("/")}
        imported = {name for path, text in self._texts.items() for name in imported_packages(path, text)}
        return not all(map(_OPEN_NOTHING.fullmatch, imported - own)) or any(
            map(_MAY_OPEN.search, self._texts.values())
        )

    def modules_loaded_by_name(self, reads: Collection[str], known: Collection[str]) -> Iterator[str]:
        """Yields the source files that a plugin loader may import. `reads` and `known` are the target's files.

        They are those that its strings or settings name, those in a folder that it listed, and all of them if it
        imports by a computed name. One in another package must be named together with its folder.
        """
        code = [text for path, text in self._texts.items() if path.endswith(".py")]
        names = [found for text in code for found in _STRING.findall(text) if _REFERENCE.fullmatch(found)]
        names += [found for text in self._settings(reads, known) for found in _DOTTED_NAME.findall(text)]
        words = {word for name in names for word in re.split("[./:]", name)}
        imports_any = any(map(_COMPUTED_IMPORT.search, code))
        if any(
            _COMPUTED_REQUIRE.search(text) for path, text in self._texts.items() if not path.endswith(".py")
        ):
            scripts = (
                path for path in self._revision.files if path.endswith(SOURCE) and not path.endswith(".py")
            )
            yield from (path for path in scripts if not is_inert(path))
        for path in self._revision.files if code else ():
            if path.endswith(".py") and not is_inert(path):
                *folders, stem = path.removesuffix(".py").removesuffix("/__init__").split("/")
                is_near = self._package_of(path) in self._own_packages or not words.isdisjoint(folders[-1:])
                if imports_any or (is_near and stem in words) or f"{posixpath.dirname(path)}/" in reads:
                    yield path

    def named_untracked(self, untracked: Iterable[str]) -> list[str]:
        """Returns the files whose name, or an untracked folder's above them, is in one of the code's strings."""
        words, tracked = _words_in(self._texts.values()), self._analysis.graph.index.folders
        return [
            path
            for path in untracked
            if any(
                step not in tracked and posixpath.basename(step) in words for step in (path, *ancestors(path))
            )
        ]

    def in_own_packages(self, changed: Iterable[str]) -> list[str]:
        """Returns the files, inert ones aside, of the packages in which the target has code."""
        return [
            path for path in changed if self._package_of(path) in self._own_packages and not is_inert(path)
        ]

    def _settings(self, reads: Collection[str], known: Collection[str]) -> list[str]:
        """Returns the texts of the code's settings files, env files among them."""
        paths = self._analysis.graph.index.present.intersection({*reads, *known})
        settings = (p for p in paths if p.endswith(".env") or (p.endswith(_SETTINGS) and not is_inert(p)))
        return list(map(self._revision.source, settings))

    def _belongs_elsewhere(self, path: str) -> bool:
        """Whether the file is in a package that the target has no code in, or a suite is known to use it."""
        return self._package_of(path) not in self._own_packages or path in self._claimed

    def _package_of(self, path: str) -> str:
        return next((folder for folder in ancestors(path) if folder in self._packages), "")

    @cached_property
    def _packages(self) -> set[str]:
        return {posixpath.dirname(path) for path in self._revision.files if is_manifest(path)}

    @cached_property
    def _own_packages(self) -> set[str]:
        return {self._package_of(path) for path in (*self._texts, self._analysis.project.path)}

    @cached_property
    def _linked(self) -> tuple[str, ...]:
        """Where the links lead that are in the target's packages, and that its code names."""
        words, root = _words_in(self._texts.values()), self._revision.root
        own = (link for link in self._links if self._package_of(link) in self._own_packages)
        named = (link for link in own if words.intersection(link.split("/")[-2:]))
        return tuple(os.path.relpath((root / link).resolve(), root) for link in named)

    @cached_property
    def _claimed(self) -> set[str]:
        from evalsieve.impact.reach import eval_walk

        analysis = self._analysis
        walks = ((analysis.target_walk(s), eval_walk(analysis, s)) for s in analysis.project.suites.values())
        return {path for pair in walks for walk in pair for path in walk.came_from}


def _words_in(texts: Iterable[str]) -> set[str]:
    """Returns the parts of each string in some code that could be a path."""
    strings = (found for text in texts for found in _STRING.findall(text) if "://" not in found)
    return {word for found in strings for word in found.split("/")}
