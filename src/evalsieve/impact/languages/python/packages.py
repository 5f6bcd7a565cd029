"""Attributes each part of Python's manifests and lock files to the package that it concerns."""

import json
import re
from collections.abc import Collection
from typing import Any

from evalsieve.impact.manifests import Packages, select_keys
from evalsieve.impact.requirements import (
    included_file,
    is_requirements,
    normalized,
    requirement_lines,
    requirement_name,
)

_LISTS = (  # of requirements; some are tables of such lists
    *(
        "project.dependencies",
        "project.optional-dependencies",
        "dependency-groups",
        "tool.pdm.dev-dependencies",
    ),
    *(f"tool.uv.{kind}-dependencies" for kind in ("dev", "constraint", "override")),
)
_TABLES = ("tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.uv.sources")  # keyed by name
PYPROJECT_KEYS = (
    *(f"project.{key}" for key in ("dependencies", "optional-dependencies", "dynamic")),
    *("project.entry-points", "dependency-groups", "build-system", "tool.uv", "tool.pixi", "tool.setuptools"),
    *(f"tool.poetry.{key}" for key in ("dependencies", "dev-dependencies", "group", "extras", "source")),
    *("tool.pdm.dev-dependencies", "tool.pdm.source", "tool.pdm.resolution", "tool.hatch.envs", "scripts"),
)
_ORIGIN = (  # the keys of a lock file's entry that say which code it is
    *("version", "source", "resolution-markers", "git", "ref", "revision", "subdirectory", "url", "path"),
    *("file", "index", "vcs", "directory", "archive"),
)
_EXACT = re.compile(r"[^;@]*===?\s*[\w.!+-]+\s*(;.*)?")


def read_packages(path: str, text: str, manifests: Collection[str]) -> Packages | None:
    import tomllib

    name = path.rpartition("/")[2]
    if is_requirements(name):
        return _requirements(text)
    if name == "pyproject.toml":
        return _pyproject(tomllib.loads(text))
    if name in ("uv.lock", "poetry.lock", "pdm.lock") or name.startswith("pylock."):
        return _lock(tomllib.loads(text))
    if name == "Pipfile":
        return _pipfile(tomllib.loads(text))
    return _pipfile_lock(json.loads(text)) if name == "Pipfile.lock" else None


def _requirements(text: str) -> Packages:
    packages, options = Packages("python"), []
    for line in requirement_lines(text):
        if included_file(line):
            packages.includes.append(line)
        elif not _add_requirement(packages, line):
            options.append(line)
    packages.settings = options
    return packages


def _add_requirement(packages: Packages, line: str, group: str = "") -> bool:
    """Adds a requirement such as `openai>=1`. Returns False if it names no package."""
    if name := requirement_name(line):
        text = re.sub(r"^[\w.-]+|\s", "", line) if normalized(line).startswith(name) else line
        packages.add(name, (group, text), pinned=bool(_EXACT.fullmatch(line)))
    return bool(name)


def _pyproject(document: dict[str, Any]) -> Packages:
    packages, unnamed = Packages("python"), []
    for key in _LISTS:
        found = _take(document, key)
        for group, lines in found.items() if isinstance(found, dict) else [("", found)]:
            for line in lines:
                if not (isinstance(line, str) and _add_requirement(packages, line, f"{key}.{group}")):
                    unnamed.append((key, group, line))
    groups = _take(document, "tool.poetry.group")
    tables = {key: _take(document, key) for key in _TABLES}
    tables |= {group: table.pop("dependencies", {}) for group, table in groups.items()}
    for group, table in tables.items():
        for name, wanted in table.items():
            if name == "python":
                unnamed.append((group, name, wanted))
            else:
                packages.add(normalized(name), (group, wanted))
    rest = select_keys(document, PYPROJECT_KEYS) | {name: table for name, table in groups.items() if table}
    packages.settings = [rest, unnamed] if rest or unnamed else None
    return packages


def _take(document: Any, dotted: str) -> Any:
    """Removes and returns the value at a dotted key."""
    *tables, last = dotted.split(".")
    for key in tables:
        document = document.get(key, {})
    return document.pop(last, {})


def _lock(document: dict[str, Any]) -> Packages:
    """Reads the lock file of uv, Poetry or PDM, or the standard pylock.toml."""
    metadata = document.get("metadata", {})
    pythons = [metadata.get("python-versions"), metadata.get("targets")]
    packages = Packages("python", list(filter(None, pythons)))
    for entry in document.get("package") or document.get("packages", ()):
        origin, source = select_keys(entry, _ORIGIN), entry.get("source", {})
        if source.keys() & {"editable", "virtual"}:  # the project's own version installs nothing
            origin.pop("version", None)
        elif "registry" not in source and (
            source or origin.keys() & {"url", "path"}
        ):  # a file can be replaced
            origin |= select_keys(entry, ("sdist", "wheels", "files"))
        packages.add(normalized(entry["name"]), origin, pinned=True)
    return packages


def _pipfile(document: dict[str, Any]) -> Packages:
    packages = Packages("python", select_keys(document, ("source", "requires", "pipenv")))
    packages.scripts = document.get("scripts")
    for group in document.keys() - {"source", "requires", "pipenv", "scripts"}:
        for name, wanted in document[group].items():
            packages.add(normalized(name), (group, wanted))
    return packages


def _pipfile_lock(document: dict[str, Any]) -> Packages:
    packages = Packages("python", select_keys(document.pop("_meta"), ("requires", "sources")))
    for entries in document.values():
        for name, entry in entries.items():
            origin = select_keys(entry, _ORIGIN if "version" in entry else (*_ORIGIN, "hashes"))
            packages.add(normalized(name), origin, pinned=True)
    return packages
