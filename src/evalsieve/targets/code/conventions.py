"""Finds the inert files that a library may open by convention, from the paths that its source spells out."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from evalsieve.impact.inert import is_inert
from evalsieve.impact.mentions import SOURCE

_LITERAL = re.compile(
    r"""(?:["'`](?:\./)?|\}/(?=[\w-]*[./]))([\w.*][\w.*-]{1,60}(?:/[^"'`\s]{0,120})?)(?=["'`])"""
)
_PLACEHOLDER = re.compile(r"\$?\{[^}]*\}|%s|\*\*/\*?")
_ABOUT_PATHS = re.compile(
    r"""path|dir(?!ect[^o])|folder|open\(|glob|root|walk|resolve\(|readFile|/ ["']""", re.I
)
_ELSEWHERE = re.compile(r"__file__|__dirname|import\.meta|url|http|^\s*(#|//|\*|>>>|\.\.\.)", re.I)
_MAX_FILES = 3000  # of a package that is not loaded yet


def conventional_paths(files: Iterable[str]) -> set[str]:
    """Returns patterns such as `docs`, `docs/*.md` or `STYLE.md`, given the libraries' files."""
    found, seen = set[str](), dict[str, str | None]()
    for file in (each for each in files if each.endswith(SOURCE)):
        with suppress(OSError):
            text = Path(file).read_text(encoding="latin-1")
            text = text.replace("`", " ") if file.endswith(".py") else text  # it quotes in prose there
            for literal in set(_LITERAL.findall(text)):
                if literal not in seen:
                    seen[literal] = _inert_pattern(literal)
                if (pattern := seen[literal]) and pattern not in found and _is_a_path(literal, text):
                    found.add(pattern)
    return found


def files_of(packages: Iterable[str], folders: Collection[Path]) -> Iterator[str]:
    """Yields the files of installed packages, which are named like `python:yaml` or `node:zod`."""
    for name in packages:
        ecosystem, _, package = name.partition(":")
        extensions = {each for each in SOURCE if (each == ".py") == (ecosystem == "python")}
        for place in (folder / package for folder in folders):
            yield f"{place}.py"
            yield from islice(
                (str(file) for file in place.rglob("*") if file.suffix in extensions), _MAX_FILES
            )


def _inert_pattern(literal: str) -> str | None:
    pattern = _PLACEHOLDER.sub("*", literal).rstrip("/")
    is_anywhere = literal.startswith("**/") and "." in literal
    if pattern.startswith(("*", "..")) and not is_anywhere:
        return None
    return pattern if is_inert(pattern) or is_inert(f"{pattern}/data") else None


def _is_a_path(literal: str, text: str) -> bool:
    """A bare word such as "docs" must stand in a line about paths. A library's own files do not count."""
    for found in re.finditer(rf"""{re.escape(literal)}(?<=["'`/]{re.escape(literal)})["'`]""", text):
        before = text[max(0, found.start() - 80) : found.start()].rpartition("\n")[2]
        if not _ELSEWHERE.search(before) and ("/" in literal or _ABOUT_PATHS.search(before)):
            return True
    return False
