"""The changed files that a target may read after its first model call, where a trace does not go."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from evalsieve.impact.analysis import Analysis
from evalsieve.impact.environment import is_manifest
from evalsieve.impact.index import ancestors
from evalsieve.impact.inert import is_inert
from evalsieve.impact.mentions import SOURCE

_STRING = re.compile(r"""["'`]([^"'`\n]{1,300})["'`]""")
_REFERENCE = re.compile(r"[\w./:]+")
_DOTTED_NAME = re.compile(r"\w+(?:[./:]\w+)+")
_COMPUTED_IMPORT = re.compile(r"\b(import_module|__import__|run_module|run_path)\(\s*(?!f?[\"'])\w")
_SETTINGS = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg")


class Suspects:
    def __init__(self, analysis: Analysis, texts: Mapping[str, str], links: Iterable[str]) -> None:
        """`texts` holds the target's source files by path. `links` are the repository's symbolic links."""
        self._analysis, self._revision = analysis, analysis.project.revision
        self._texts, self._links = texts, links

    def among(self, changed: Iterable[str]) -> Iterator[str]:
        """Yields data files that a library could find by convention, and what JavaScript names.

        Analysis has already followed the imports, and what Python names.
        """
        words = _words_in(text for path, text in self._texts.items() if not path.endswith(".py"))
        for path in changed:
            is_named = not is_manifest(path) and not words.isdisjoint(path.split("/")[-2:])
            is_suspect = is_named or not (is_inert(path) or self._belongs_elsewhere(path))
            if (is_suspect and not path.endswith(SOURCE)) or path.startswith(self._linked):
                yield path

    def modules_loaded_by_name(self, reads: Collection[str], known: Collection[str]) -> Iterator[str]:
        """Yields the Python files that a plugin loader may import. `reads` and `known` are the target's files.

        They are those that its strings or settings name, those in a folder that it listed, and all of its
        package's if it imports by a computed name.
        """
        code = [text for path, text in self._texts.items() if path.endswith(".py")]
        settings = (path for path in {*reads, *known} if path.endswith(_SETTINGS) and not is_inert(path))
        names = [found for text in code for found in _STRING.findall(text) if _REFERENCE.fullmatch(found)]
        for path in self._analysis.graph.index.present.intersection(settings):
            names += _DOTTED_NAME.findall(self._revision.source(path))
        words = {word for name in names for word in re.split("[./:]", name)}
        imports_any = any(map(_COMPUTED_IMPORT.search, code))
        for path in self._revision.files if code else ():
            if path.endswith(".py") and not is_inert(path) and self._package_of(path) in self._own_packages:
                stem = posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
                if imports_any or stem in words or f"{posixpath.dirname(path)}/" in reads:
                    yield path

    def named(self, untracked: Iterable[str]) -> list[str]:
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
