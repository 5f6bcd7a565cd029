"""Describes manifests: the files, lock files included, that decide which packages are installed."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from evalsieve.project.revision import Revision


class Manifests(NamedTuple):
    """The manifests of one language."""

    paths: re.Pattern[str]  # matches a whole path
    # Takes a file's name and text. Returns the part that decides what is installed, so that other edits
    # can be ignored, or None if it does not know the format.
    installs: Callable[[str, str], object]
    # Takes a revision and a path. Returns the paths that the file includes, relative to its folder.
    includes: Callable[[Revision, str], list[str]] = lambda revision, path: []
    subfolders: tuple[str, ...] = ()  # where a project may keep them, besides its own folder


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
