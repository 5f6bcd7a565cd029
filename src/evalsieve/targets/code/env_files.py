"""Finds and reads the env files that a target may load."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from evalsieve.errors import InputError
from evalsieve.project.encoding import decode
from evalsieve.project.project import Project

_NAME = re.compile(
    r"(?!.*\.(py|[cm]?[jt]s)$)(\.env([._-].*|rc(\..*)?|s)?|.*\.env(\.local)?|\.dev\.vars(\..*)?|\.flaskenv"
    r"|\.secrets|\.?secrets\.toml|local\.settings\.json)"
)
_SETTINGS = re.compile(
    r".*(secret|credential|config|settings|auth|account|token|key).*\.(json|toml|ya?ml|ini|cfg)",
    re.IGNORECASE,
)
_SETTING = re.compile(
    r"""([\w.-]{1,80})["']?[ \t]*[:=][ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'{[]\S*))"""
)
_ASSIGNMENT = re.compile(rb"(export +)?[A-Z_][A-Z0-9_]* ?=")
_QUOTED = re.compile(rb'="[^"]*"')  # a value, which may have several lines
_EXAMPLE = re.compile(r"(^|[._-])(example|sample|template|dist|schema)([._-]|$)")


def is_env_file(path: str | Path) -> bool:
    """Whether a file is named like an env file, such as `.env.local` or `prod.env`."""
    return bool(_NAME.fullmatch(PurePosixPath(path).name))


def is_env_example(path: str) -> bool:
    """Whether a file shows what an env file should hold, as `.env.example` and `env.sample` do."""
    name = PurePosixPath(path).name
    return bool(_EXAMPLE.search(name)) and is_env_file(f".{name}" if name.startswith("env") else name)


def looks_like_env_file(data: bytes) -> bool:
    """Whether a file sets variables, as `NAME=value`, in at least half of its lines."""
    lines = [line for line in map(bytes.strip, _QUOTED.sub(b"=", data).splitlines()) if line[:1] not in b"#"]
    return 2 * sum(bool(_ASSIGNMENT.match(line)) for line in lines) >= max(len(lines), 1)


def files_named_by(lines: Iterable[str], folder: Path, depth: int = 2) -> Iterator[Path]:
    """Yields the files that shell commands name, and those that their scripts name. They may be sourced."""
    for word in {word for line in lines for word in re.findall(r"[\w./~-]{1,200}", line)}:
        with suppress(OSError, RuntimeError):
            if (file := folder / Path(word).expanduser()).is_file():
                yield file
                if depth and (file.suffix in (".sh", ".bash") or file.name == "Makefile"):
                    yield from files_named_by([file.read_text(errors="replace")], folder, depth - 1)


def is_settings_file(path: str) -> bool:
    """Whether a file is named like one that may hold keys among other things, such as `config.yaml`."""
    return bool(_SETTINGS.fullmatch(path))


def find_env_files(project: Project) -> Iterator[tuple[str, bytes]]:
    """Yields the path and content of each env file, from the repository's root down to the project's folder.

    A git-ignored file is read from the checkout, whichever revision this is.
    """
    revision, folder = project.revision, Path(project.folder)
    for parent in reversed((folder, *folder.parents)):
        names = {".env"}
        with suppress(OSError):  # base's folder may be gone
            names.update(filter(is_env_file, os.listdir(revision.root / parent)))  # noqa: PTH208
        for path in ((parent / name).as_posix() for name in sorted(names) if not _EXAMPLE.search(name)):
            with suppress(OSError, InputError):  # a target could not load it either
                file = revision.root / path
                if data := revision.read(path) or (file.read_bytes() if file.is_file() else b""):
                    yield path, data


def parse_env_file(data: bytes, environ: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that a file sets. `${NAME}` is filled in from earlier lines, then from `environ`."""
    # Not `dotenv_values`, which logs each line that it cannot parse, and looks only at our own environment.
    from dotenv.parser import parse_stream
    from dotenv.variables import parse_variables

    try:
        text = decode(data, "")
    except InputError:  # an encrypted file is not text, and sets nothing
        return {}
    if text.lstrip().startswith("{"):
        return parse_settings(data)
    variables: dict[str, str] = {}
    for line in parse_stream(io.StringIO(text)):
        if line.key and line.value is not None:
            known = {**environ, **variables} if "${" in line.value else {}
            variables[line.key] = "".join(atom.resolve(known) for atom in parse_variables(line.value))
    return variables


def parse_settings(data: bytes) -> dict[str, str]:
    """Returns the one-line values in JSON, YAML, TOML or INI, at any depth. A repeated name gets a number."""
    settings: dict[str, str] = {}
    for name, *forms in _SETTING.findall(data.decode(errors="replace")):
        settings[f"{len(settings)}_{name}" if name in settings else name] = "".join(forms)
    return settings
