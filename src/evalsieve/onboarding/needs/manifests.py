"""Reads the manifests around a file. One that is malformed reads as empty: its own tool will report it."""

import json
import posixpath
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from evalsieve.impact.index import ancestors
from evalsieve.project.revision import Revision
from evalsieve.schema import as_dict


def nearest_file(revision: Revision, path: str, names: Iterable[str]) -> str | None:
    """Returns the first of `names` in the nearest folder, beside or above `path`, that has any."""
    names = list(names)
    places = (posixpath.join(folder, name) for folder in ancestors(path) for name in names)
    return next(filter(revision.exists, places), None)


def read_manifest(revision: Revision, path: str | None) -> dict[str, Any]:
    """Reads JSON, or else TOML."""
    with suppress(ValueError):
        text = revision.source(path).removeprefix("\ufeff") if path else ""
        return as_dict(json.loads(text) if str(path).endswith(".json") else tomllib.loads(text))
    return {}


def value_at(document: Any, dotted: str) -> Any:
    """Returns the value at a key such as "tool.poetry.name", or None."""
    for key in dotted.split("."):
        document = as_dict(document).get(key)
    return document
