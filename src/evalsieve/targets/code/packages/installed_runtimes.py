"""Finds the versions of Python and Node that are installed here, and asks a program for its version."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from evalsieve.impact.runtime_pins import Version, allows

# Each version manager's variable, its default, and where a runtime is below that folder.
_MANAGERS = (
    ("RUNNER_TOOL_CACHE", "", "{title}/*/*/bin/{name}"),
    ("PYENV_ROOT", ".pyenv", "versions/*/bin/{name}"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "cpython-*/bin/{name}"),
    ("MISE_DATA_DIR", ".local/share/mise", "installs/{name}/*/bin/{name}"),
    ("ASDF_DATA_DIR", ".asdf", "installs/{name}*/*/bin/{name}"),
    ("NVM_DIR", ".nvm", "versions/node/*/bin/{name}"),
    ("FNM_DIR", ".local/share/fnm", "node-versions/*/installation/bin/{name}"),
    ("VOLTA_HOME", ".volta", "tools/image/node/*/bin/{name}"),
)
_OLDEST_PYTHON = (3, 9)  # that a worker runs on


def find_runtime(name: str, versions: Sequence[str], environ: Mapping[str, str]) -> str | None:
    """Returns the newest `python` or `node` here that a pin allows."""
    found = ((version_of(program, environ), program) for program in dict.fromkeys(_programs(name, environ)))
    oldest = _OLDEST_PYTHON if name == "python" else ()
    fitting = [(v, program) for v, program in found if v and v >= oldest and allows(versions, v)]
    return max(fitting)[1] if fitting else None


def version_of(program: str, environ: Mapping[str, str], folder: Path | None = None) -> Version | None:
    """None if the program does not run. A version manager's shim goes by the files in `folder`."""
    with suppress(OSError, subprocess.SubprocessError):
        command = [program, "--version"]
        printed = subprocess.check_output(
            command, cwd=folder, env=environ, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=60
        )
        if found := re.search(rb"(\d+)\.(\d+)\.(\d+)", printed):
            return tuple(map(int, found.groups()))
    return None


def _programs(name: str, environ: Mapping[str, str]) -> Iterator[str]:
    for variable, default, pattern in _MANAGERS:
        if root := environ.get(variable) or (default and Path("~", default).expanduser()):
            title = "Python" if name == "python" else name
            yield from map(str, Path(root).glob(pattern.format(name=name, title=title)))
    for folder in filter(None, environ.get("PATH", "").split(os.pathsep)):
        if Path(folder).name != "shims":  # which version a shim starts depends on the folder
            programs = Path(folder).glob(f"{name}*")
            yield from (str(each) for each in programs if re.fullmatch(r"node|python3(\.\d+)?", each.name))
