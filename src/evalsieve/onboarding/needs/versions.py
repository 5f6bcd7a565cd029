"""Finds the version of Python or Node that a project pins, or else one that its manifest allows."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from evalsieve.impact.index import ancestors
from evalsieve.onboarding.needs.code import Runtime
from evalsieve.onboarding.needs.manifests import nearest_file, read_manifest, value_at
from evalsieve.project.revision import Revision

_NUMBER = r"\d+(?:\.\d+){0,2}"
_LINE = rf"(?m)^v?({_NUMBER})"
# A pattern for the version in each file. The setup actions read the first kinds themselves.
_VERSION_FILES = {
    "python": {
        ".python-version": r"(?m)^(3\.\d+(?:\.\d+)?)",
        ".tool-versions": rf"(?m)^python +({_NUMBER})\s*$",
    },
    "node": {
        ".nvmrc": rf"\Av?({_NUMBER}|lts/\S+)",
        ".node-version": _LINE,
        ".tool-versions": rf"(?m)^node(?:js)? +({_NUMBER})\s*$",
    },
}
_OTHER_PINS = {
    "python": {
        "Pipfile": r"""(?m)^python(?:_full)?_version *= *["'](3\.\d+(?:\.\d+)?)""",
        **dict.fromkeys(("mise.toml", ".mise.toml"), rf"""(?m)^python *= *["']({_NUMBER})"""),
        "runtime.txt": rf"python-({_NUMBER})",
    },
    "node": {
        "package.json": rf'"volta"\s*:\s*\{{[^}}]*"node"\s*:\s*"({_NUMBER})"',
        **dict.fromkeys(("mise.toml", ".mise.toml"), rf"""(?m)^node *= *["']({_NUMBER})"""),
    },
}
_IMAGES = {"python": r"(?im)^FROM\b.*[ /]python:(3\.\d+)", "node": r"(?im)^FROM\b.*[ /]node:(\d+)"}
_RANGES = {
    "python": ("pyproject.toml", "project.requires-python", "tool.poetry.dependencies.python"),
    "node": ("package.json", "devEngines.runtime.version", "engines.node"),
}
_PREFERRED = {  # in this order
    "python": ("3.12", "3.13", "3.11", "3.14", "3.10", "3.15", "3.9"),
    "node": ("24", "22", "26", "20", "25", "23", "21", "18"),
}


class Version(NamedTuple):
    number: str  # such as "3.12" or "22.1.0"
    source: str = ""  # the file that asks for it, if any
    is_read_by_action: bool = False  # the workflow then names the file, and so follows its edits


def version_for(revision: Revision, runtime: Runtime, path: str) -> Version:
    """Returns the version for the code at `path`. The nearest pin wins, and any pin wins over a range."""
    for folder in ancestors(path):
        for name, pattern in (*_VERSION_FILES[runtime].items(), *_OTHER_PINS[runtime].items()):
            if found := re.search(pattern, revision.source(file := posixpath.join(folder, name))):
                number = found[1] if found[1][0].isdigit() else _PREFERRED[runtime][0]
                return Version(number, file, name in _VERSION_FILES[runtime])
    source, allowed = next(_ranges(revision, runtime, path), ("", "*"))
    if exact := re.fullmatch(r"[=v]*(\d+\.\d+\.\d+)", allowed):
        return Version(exact[1], source)
    dockerfile = nearest_file(revision, path, ["Dockerfile"])
    in_production = re.findall(_IMAGES[runtime], revision.source(dockerfile)) if dockerfile else []
    numbers = [number for number in (*in_production, *_PREFERRED[runtime]) if allows(allowed, number)]
    return Version(next(iter(numbers), _PREFERRED[runtime][0]), source)


def allows(wanted: str, series: str) -> bool:
    """Whether a range, as pip, Poetry or npm writes it, allows the last release of a series such as "3.12"."""
    for alternative in re.split(r"\|\|?", re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", wanted)):
        bounds = re.findall(rf"([<>=!~^]*) *v?({_NUMBER})", alternative)
        with suppress(InvalidSpecifier):
            if SpecifierSet(",".join(_specifier(*bound) for bound in bounds)).contains(f"{series}.99"):
                return True
    return False


def _specifier(operator: str, number: str) -> str:
    parts = number.split(".")
    if operator in ("^", "~"):
        return f">={number},=={'.'.join(parts[: 1 if operator == '^' else 2])}.*"
    if operator in ("", "=", "==", "!="):
        return f"{'!=' if operator == '!=' else '=='}{number}.*"
    return f"<={number}.99" if operator == "<=" and len(parts) < 3 else operator + number


def _ranges(revision: Revision, runtime: Runtime, path: str) -> Iterator[tuple[str, str]]:
    name, *keys = _RANGES[runtime]
    for file in (posixpath.join(folder, name) for folder in ancestors(path)):
        manifest = read_manifest(revision, file)
        yield from ((file, value) for key in keys if isinstance(value := value_at(manifest, key), str))
