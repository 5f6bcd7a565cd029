"""Reads tsconfig.json and jsconfig.json: the aliases that apply to a file."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from evalsieve.impact.edges import breadth_first
from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex, ancestors
from evalsieve.impact.languages.typescript.file_kinds import join
from evalsieve.schema import as_dict

_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")
_CONFIG_FOLDER = "${configDir}"


def read_json(facts: FileFacts, path: str) -> dict[str, Any]:
    """Returns a JSON object, which may have comments and trailing commas. A malformed one is empty."""

    def compute(data: bytes) -> dict[str, Any]:
        text = _COMMENT.sub(r"\1", data.decode("utf-8-sig", errors="replace"))
        try:
            return dict(json.loads(_TRAILING_COMMA.sub(r"\1", text), parse_int=str))
        except (ValueError, TypeError, RecursionError):
            return {}

    return facts.get(path, "json", dict[str, Any], compute)


def strings(value: object) -> list[str]:
    """Returns a JSON value's strings: itself, or the items of a list."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def best_match(patterns: Mapping[str, Any], name: str) -> tuple[str, str] | None:
    """Returns the key that equals `name`, or else has the longest start before its `*`, and what `*` stands for."""
    if name in patterns:
        return name, ""
    for key in sorted((key for key in patterns if "*" in key), key=lambda k: (-k.index("*"), -len(k))):
        start, _, end = key.partition("*")
        if name.startswith(start) and name[len(start) :].endswith(end):
            return key, name[len(start) : len(name) - len(end)]
    return None


class TsConfig(NamedTuple):
    """One config, with all that it inherits. Its paths start at the repository's root."""

    files: list[str]  # itself, and those that it extends
    paths: dict[str, list[str]]
    base_url: str | None
    root_dirs: list[str]
    out_dir: str | None
    root_dir: str | None


class TsConfigs:
    def __init__(
        self, index: FileIndex, facts: FileFacts, in_package: Callable[[str, str], list[str]]
    ) -> None:
        """`in_package` takes a name like `@acme/tsconfig/base` and its user, and returns the files meant."""
        self._index, self._facts, self._in_package = index, facts, in_package
        self._by_folder: dict[str, list[TsConfig]] = {}

    def above(self, path: str) -> Iterator[list[TsConfig]]:
        """Yields the configs of each folder above a file that has any, nearest first."""
        return filter(None, map(self.in_folder, ancestors(path)))

    def in_folder(self, folder: str) -> list[TsConfig]:
        """Returns a folder's config, and then the projects that it refers to."""
        if folder not in self._by_folder:
            names = (join(folder, name) for name in ("tsconfig.json", "jsconfig.json"))
            own = [path for path in names if path in self._index.present][:1]
            self._by_folder[folder] = [*map(self._read, breadth_first(own, self._references).came_from)]
        return self._by_folder[folder]

    def _references(self, path: str) -> list[str]:
        listed = read_json(self._facts, path).get("references")
        names = [as_dict(each).get("path") for each in listed] if isinstance(listed, list) else []
        return [found for name in strings(names) for found in self._named(f"./{name}", path)]

    def _named(self, name: str, user: str) -> list[str]:
        if not name.startswith("."):
            return self._in_package(name, user)
        path = join(posixpath.dirname(user), name)
        choices = (path, f"{path}.json", join(path, "tsconfig.json"))
        return [choice for choice in choices if choice in self._index.present][:1]

    def _inherited(self, path: str, heirs: tuple[str, ...] = ()) -> Iterator[str]:
        """Yields the configs that make up one, each before those that override it."""
        for name in strings(read_json(self._facts, path).get("extends")):
            for parent in self._named(name, path):
                if parent not in heirs:
                    yield from self._inherited(parent, (*heirs, path))
        yield path

    def _read(self, path: str) -> TsConfig:
        files = list(self._inherited(path))
        options = {
            name: (value, posixpath.dirname(file))
            for file in files
            for name, value in as_dict(read_json(self._facts, file).get("compilerOptions")).items()
        }

        def located(value: object, folder: str) -> list[str]:
            return [
                join(
                    posixpath.dirname(path) if _CONFIG_FOLDER in each else folder,
                    each.replace(_CONFIG_FOLDER, "."),
                )
                for each in strings(value)
            ]

        def folders(option: str) -> list[str]:
            return located(*options.get(option, (None, "")))

        base_url, out_dir, root_dir = (next(iter(folders(o)), None) for o in ("baseUrl", "outDir", "rootDir"))
        aliases, folder = options.get("paths", ({}, ""))
        paths = {
            key: located(to, folder if base_url is None else base_url) for key, to in as_dict(aliases).items()
        }
        return TsConfig(files, paths, base_url, folders("rootDirs"), out_dir, root_dir)
