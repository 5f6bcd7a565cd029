"""Describes manifests: the files, lock files included, that decide which packages are installed."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, NamedTuple

from evalsieve.project.revision import Revision


class Packages:
    """What one manifest says about each package, so that two versions of the file can be compared."""

    def __init__(self, ecosystem: str, settings: object = None) -> None:
        self.ecosystem = ecosystem  # "python" or "node"
        self.settings = settings  # whatever may affect any package, such as an index
        self.includes: list[str] = []  # the other manifests that it brings in
        self.behaviour: object = None  # what installs nothing, but decides how the project's own code runs
        self.scripts: object = None  # the commands that a package manager runs by name
        self.versions: dict[str, set[Hashable]] = {}  # by name: all that identifies or constrains it
        self.choices: dict[tuple[str, str], set[Hashable]] = {}  # by dependent and name: which one it gets
        self.pinned: set[str] = set()  # the names whose version it leaves no choice about

    def add(self, name: str, version: object, pinned: bool = False) -> None:
        self.versions.setdefault(name, set()).add(repr(version))
        if pinned:
            self.pinned.add(name)


class Manifests(NamedTuple):
    """The manifests of one language."""

    paths: re.Pattern[str]  # matches a whole path
    # Takes a file's name and text. Returns the part that decides what is installed, so that other edits
    # can be ignored, or None if it does not know the format.
    installs: Callable[[str, str], object]
    # Takes a revision and a path. Returns the paths that the file includes, relative to its folder.
    includes: Callable[[Revision, str], list[str]] = lambda revision, path: []
    subfolders: tuple[str, ...] = ()  # where a project may keep them, besides its own folder
    # Takes a file's path and text, and the paths of all the suite's manifests. Returns None if it cannot
    # attribute the file to packages.
    packages: Callable[[str, str, Collection[str]], Packages | None] = lambda path, text, manifests: None


def select_keys(document: Any, keys: Iterable[str]) -> dict[str, Any]:
    """Returns the non-empty values at dotted keys, such as "project.dependencies"."""
    found = {}
    for dotted in keys:
        value = document
        for key in dotted.split("."):
            value = value.get(key, {})
        if value:
            found[dotted] = value
    return found
