"""The versions of Python, Node and other runtimes that a revision asks for."""

import json
import operator
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from evalsieve.impact.index import ancestors
from evalsieve.impact.manifests import select_keys
from evalsieve.project.revision import Revision, join

Version = tuple[int, ...]

RUNTIMES = ("python", "node", "bun", "deno", "go", "ruby", "java", "dotnet", "php", "rust")
_ALIASES = {"nodejs": "node", "golang": "go"}
_ONE_VERSION = {".nvmrc": "node"} | {f".{runtime}-version": runtime for runtime in RUNTIMES}
_MISE = ("mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml", ".mise/config.toml")
VERSION_FILES = (*_ONE_VERSION, ".tool-versions", *_MISE)  # these only pin runtimes and tools
_MANIFEST_KEYS = {
    "package.json": {"volta.node": "node", "engines.node": "node", "engines.bun": "bun"},
    "pyproject.toml": {"project.requires-python": "python"},
}
PIN_FILES = (*VERSION_FILES, *_MANIFEST_KEYS, "Dockerfile")
_IMAGE = re.compile(r"(?:^|[/\s])([a-z]+):(\d[\d.]*)")
_CONDITION = re.compile(r"(===?|[<>!~]=|[<>=^~])?\s*v?(\d+(?:\.\d+)*)(?:\.[xX*])*")
_ONE_RELEASE = re.compile(r"(?:==|v)?(\d+(?:\.\d+)*)")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}


class Pin(NamedTuple):
    runtime: str
    versions: tuple[str, ...]  # any of them will do; each may be a range

    def without_patch(self) -> "Pin":
        """Returns it for a whole release series, such as Python 3.12 or Node 22. A range stays as it is."""
        length = 1 if self.runtime in ("node", "java") else 2
        found = ((each, _ONE_RELEASE.fullmatch(each)) for each in self.versions)
        series = (".".join(one[1].split(".")[:length]) if one else each for each, one in found)
        return Pin(self.runtime, tuple(series))


def pins_in_files(revision: Revision, code: Iterable[str]) -> dict[Pin, str]:
    """Returns the pins that apply to some files, each with the file that holds it. The nearest of a name counts."""
    found: dict[Pin, str] = {}
    for folders in sorted({tuple(ancestors(path)) for path in code}):
        for name in PIN_FILES:
            if path := next(filter(revision.exists, (join(folder, name) for folder in folders)), None):
                with suppress(ValueError, AttributeError, TypeError):  # no tool could read it either
                    for tool, versions in _read(name, revision.source(path)):
                        if (runtime := runtime_named(tool)) and versions:
                            found.setdefault(Pin(runtime, tuple(versions)), path)
    return found


def runtime_named(tool: str) -> str | None:
    runtime = _ALIASES.get(tool, tool)
    return runtime if runtime in RUNTIMES else None


def runtime_of_image(image: str) -> dict[str, str]:
    """Returns the runtime and version that a name such as `python:3.12-slim` stands for, if any."""
    return {runtime: version for tool, version in _IMAGE.findall(image) if (runtime := runtime_named(tool))}


def allows(versions: Sequence[str], version: Version) -> bool | None:
    """Whether a version is among those that a pin names. None if one is a name, such as `lts/iron`."""
    ranges = [each for written in versions for each in written.split("||")]
    if any(_CONDITION.sub("", each).strip(" ,*") for each in ranges):
        return None
    return any(all(_meets(version, *found) for found in _CONDITION.findall(each)) for each in ranges)


def _meets(version: Version, sign: str, number: str) -> bool:
    wanted = tuple(map(int, number.split(".")))
    if sign in _ORDERS:
        return bool(_ORDERS[sign](version[: len(wanted)], wanted))
    fixed = {"^": 1, "~": 2, "~=": len(wanted) - 1}.get(sign, len(wanted))
    return version[: min(fixed, len(wanted))] == wanted[:fixed] and version >= wanted


def _read(name: str, text: str) -> Iterator[tuple[str, Sequence[str]]]:
    """Yields each tool that a file names, with its versions. Of several in one file, the first is the default."""
    lines = [words for line in text.splitlines() if (words := line.partition("#")[0].split())]
    if name in _ONE_VERSION:
        yield from ((_ONE_VERSION[name], words[:1]) for words in lines[:1])
    elif name == ".tool-versions":
        yield from ((words[0], words[1:2]) for words in lines)
    elif name == "Dockerfile":
        images = " ".join(word for words in lines if words[0].upper() == "FROM" for word in words)
        yield from ((runtime, [version]) for runtime, version in runtime_of_image(images).items())
    elif name in _MISE:
        yield from (
            (tool, _mise_version(each)) for tool, each in tomllib.loads(text).get("tools", {}).items()
        )
    else:
        keys, document = _MANIFEST_KEYS[name], (json if name == "package.json" else tomllib).loads(text)
        yield from ((keys[key], [str(version)]) for key, version in select_keys(document, keys).items())


def _mise_version(entry: Any) -> list[str]:
    if isinstance(entry, list):
        return _mise_version(entry[0]) if entry else []
    return [str(entry.get("version", "latest") if isinstance(entry, dict) else entry)]
