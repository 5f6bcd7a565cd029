"""The files that say which packages are installed."""

import json
import re
from collections.abc import Iterable
from typing import Any

from evalsieve.errors import InputError
from evalsieve.impact.edges import spread
from evalsieve.impact.index import Index, ancestors
from evalsieve.project.documents import decode
from evalsieve.project.revision import Revision, join

_PYTHON = re.compile(
    r"(.*/)?([^/]*(requirements|constraints)[^/]*\.(txt|in|lock)|requirements/[^/]+\.(txt|in)|pyproject\.toml"
    r"|setup\.(py|cfg)|(uv|poetry|pdm|pixi|Pipfile)\.lock|Pipfile|pylock(\.[^/]+)?\.toml|pixi\.toml"
    r"|(environment|conda-lock)\.ya?ml|\.python-version)"
)
_OTHER = re.compile(
    r"(.*/)?(package(-lock)?\.json|npm-shrinkwrap\.json|(yarn|bun|deno|Cargo|Gemfile|composer)\.lock|bun\.lockb"
    r"|pnpm-lock\.yaml|go\.(mod|sum)|Cargo\.toml|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?|\.nvmrc)"
)
_NESTED = re.compile(r"^\s*(?:-r|-c|--requirement|--constraint)[\s=]*(\S+)", re.MULTILINE)
_COMMENT = re.compile(r"(^|\s)#.*")
_INSTALLS = {
    "pyproject.toml": (
        *(
            "project.dependencies",
            "project.optional-dependencies",
            "project.requires-python",
            "project.dynamic",
        ),
        *(
            "project.entry-points",
            "dependency-groups",
            "build-system",
            "tool.uv",
            "tool.pixi",
            "tool.setuptools",
        ),
        *(f"tool.poetry.{key}" for key in ("dependencies", "dev-dependencies", "group", "extras", "source")),
        *("tool.pdm.dev-dependencies", "tool.pdm.source", "tool.pdm.resolution", "tool.hatch.envs"),
    ),
    "package.json": (
        *("dependencies", "devDependencies", "peerDependencies", "optionalDependencies", "overrides", "pnpm"),
        *("resolutions", "engines", "workspaces", "packageManager", "type", "imports", "exports", "main"),
    ),
}


def is_environment_file(path: str) -> bool:
    return bool(_PYTHON.fullmatch(path) or _OTHER.fullmatch(path))


def governing(revision: Revision, index: Index, code: Iterable[str], python_only: bool) -> list[str]:
    """The dependency files beside or above `code`, and those that they include."""
    folders = {folder for path in code for folder in ancestors(path)}
    folders |= {join(folder, "requirements") for folder in folders}
    found = [
        path
        for path in index.files
        if path.rpartition("/")[0] in folders
        and (_PYTHON.fullmatch(path) or (not python_only and _OTHER.fullmatch(path)))
    ]

    def nested(path: str) -> list[str]:
        text = decode(revision.read(path) or b"", path) if path.endswith((".txt", ".in")) else ""
        return [
            used for name in _NESTED.findall(text) for used in index.matching(join(ancestors(path)[0], name))
        ]

    return sorted(spread(found, nested).came_from)


def installs(revision: Revision, path: str) -> object:
    """The part of a dependency file that decides what is installed. It is falsy if there is none."""
    data = revision.read(path)
    try:
        return data and _installs(decode(data, path), path.rpartition("/")[2])
    except (InputError, ValueError, AttributeError, TypeError):  # malformed, so any edit may matter
        return data


def _installs(text: str, name: str) -> object:
    import tomllib

    if name in _INSTALLS:
        document = json.loads(text) if name.endswith(".json") else tomllib.loads(text)
        parts = {key: value for key in _INSTALLS[name] if (value := _at(document, key))}
        return parts | ({"scripts": document["scripts"]} if "scripts" in document else {})
    if name == "uv.lock":  # it repeats the project's own version
        document = tomllib.loads(text)
        for package in document.get("package", ()):
            if package.get("source", {}).keys() & {"editable", "virtual"}:
                package.pop("version", None)
        return document
    if name == "package-lock.json":  # as does this
        document = json.loads(text)
        for own in (document, document.get("packages", {}).get("", {})):
            own.pop("version", None)
        return document
    if name == "setup.cfg":
        return [
            part.strip() for part in re.split(r"^(?=\[)", text, flags=re.M) if part.startswith("[options")
        ]
    if name.endswith((".txt", ".in")):
        return sorted(filter(None, (_COMMENT.sub("", line).strip() for line in text.splitlines())))
    return text


def _at(document: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        document = document.get(key, {})
    return document
