"""Finds the manifests that apply to some code, and what they install."""

import json
import re
import tomllib
from collections.abc import Iterable

from evalsieve.errors import InputError
from evalsieve.impact.edges import breadth_first
from evalsieve.impact.index import FileIndex, ancestors
from evalsieve.impact.languages.node_packages import BEHAVIOUR_KEYS
from evalsieve.impact.languages.other import OTHER_MANIFESTS
from evalsieve.impact.languages.protocol import Language
from evalsieve.impact.languages.registry import LANGUAGES
from evalsieve.impact.manifests import Manifests, select_keys
from evalsieve.impact.requirements import is_requirements
from evalsieve.project.encoding import decode
from evalsieve.project.revision import Revision, join

_ABOUT_PACKAGES = re.compile(r"[dD]ependencies|^(version|pnpm|overrides|resolutions|packageManager)$")


def all_manifests() -> list[Manifests]:
    return [*(language.manifests for language in LANGUAGES), OTHER_MANIFESTS]


def is_manifest(path: str) -> bool:
    """Whether a file is a dependency manifest or lock file, of any language."""
    return any(kind.paths.fullmatch(path) for kind in all_manifests())


def manifests_for(
    revision: Revision, index: FileIndex, code: Iterable[str], language: Language | None
) -> list[str]:
    """Returns the manifests beside or above `code`, and the files that they include.

    Without a `language`, those of every language count.
    """
    kinds = [language.manifests] if language else all_manifests()
    folders = {folder for path in code for folder in ancestors(path)}
    folders |= {join(folder, name) for folder in folders for kind in kinds for name in kind.subfolders}
    found = [
        path
        for path in index.files
        if path.rpartition("/")[0] in folders and any(kind.paths.fullmatch(path) for kind in kinds)
    ]

    def included(path: str) -> list[str]:
        names = (name for kind in kinds for name in kind.includes(revision, path))
        return [used for name in names for used in index.matching(join(ancestors(path)[0], name))]

    return sorted(breadth_first(found, included).came_from)


def installs(revision: Revision, path: str) -> object:
    """Returns the part of a manifest that decides what is installed. It is falsy if there is none."""
    if not (data := revision.read(path)):
        return None
    try:
        name, text = path.rpartition("/")[2], decode(data, path)
        parts = (kind.installs(name, text) for kind in all_manifests())
        return next((part for part in parts if part is not None), text)
    except (InputError, ValueError, AttributeError, TypeError):  # malformed, so any edit may matter
        return data


def settings_in(revision: Revision, path: str) -> str:
    """Returns what a manifest holds besides packages, which an application may read as its own settings."""
    if is_requirements(path) or path.endswith(".py"):  # it may be a prompt or a module with such a name
        return str(revision.digest(path))
    try:
        text = decode(revision.read(path) or b"", path)
        if path.endswith("package.json"):
            return repr({k: v for k, v in json.loads(text).items() if not _ABOUT_PACKAGES.search(k)})
        tools = tomllib.loads(text).get("tool", {}) if path.endswith("pyproject.toml") else {}
        return repr({name: table for name, table in tools.items() if name not in ("poetry", "pdm", "uv")})
    except (InputError, ValueError, AttributeError):
        return str(revision.digest(path))


def module_settings_in(revision: Revision, path: str) -> str:
    """Returns the part of a package.json that decides what an import loads."""
    try:
        return repr(
            select_keys(json.loads(decode(revision.read(path) or b"", path)), ("name", *BEHAVIOUR_KEYS))
        )
    except (InputError, ValueError, AttributeError):
        return str(revision.digest(path))
