"""Reads pip's requirements files, and Python's package names."""

import re

ARCHIVES = (".whl", ".tar.gz", ".zip")  # a line may install one by its path

_COMMENT = re.compile(r"(^|\s)#.*")
_HASH = re.compile(r"\s+--hash[\s=]+\S+")
_NAME = re.compile(r"([A-Za-z0-9][\w.-]*)(?<!\.tar\.gz)(?<!\.zip)\s*(?=$|[\[(<>=!~;@])")
_EGG = re.compile(r"[#&]egg=([\w.-]+)")
_WHEEL = re.compile(r"(?:^|/)(\w[\w.]*)-\d[^/\s]*\.whl\b")
_INCLUDE = re.compile(r"(-r|-c|--requirement|--constraint)[\s=]*(\S+)")


def is_requirements(path: str) -> bool:
    return path.endswith((".txt", ".in")) or bool(re.search(r"(requirements|constraints)[^/]*\.lock$", path))


def normalized(name: str) -> str:
    """Returns a Python package's name as indexes compare it: `Foo_Bar` is `foo-bar`."""
    return re.sub(r"[-_.]+", "-", name).lower()


def requirement_lines(text: str) -> list[str]:
    """Returns the requirements and options in a file, one to a line, without comments or hashes."""
    return list(hashed_lines(text))


def hashed_lines(text: str) -> dict[str, str]:
    """Maps each of `requirement_lines` to its `--hash` options."""
    lines = re.sub(r"\\\r?\n", " ", "\n".join(_COMMENT.sub("", line) for line in text.splitlines()))
    return {
        _HASH.sub("", line).strip(): "".join(_HASH.findall(line))
        for line in lines.splitlines()
        if line.strip()
    }


def requirement_name(line: str) -> str | None:
    """Returns the package that a line asks for. An option, a folder or a bare URL names none."""
    found = _EGG.search(line) or _WHEEL.search(line.split()[0]) or _NAME.match(line)
    return normalized(found[1]) if found else None


def is_prose(text: str) -> bool:
    """Whether a file that is named like a requirements file has a line that pip would not take."""
    lines = (line for line in requirement_lines(text) if not line.startswith(("-", ".")) and "/" not in line)
    return not all(map(requirement_name, lines))


def included_file(line: str) -> tuple[str, bool] | None:
    """For a `-r` or `-c` line, returns the file's path and whether it only constrains."""
    found = _INCLUDE.fullmatch(line)
    return (found[2], found[1] in ("-c", "--constraint")) if found else None
