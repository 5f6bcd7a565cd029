"""Writes the small modules that hand one of the user's files to the adapter for its language.

Each names its file in plain text, so that the blast radius follows it.
"""

import json
import os
import re
from pathlib import Path
from typing import Any

from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.onboarding.promptfoo.names import unused
from evalsieve.schema import is_javascript

FOLDER = "evals/adapters"
SCRIPTS = Path(__file__).parent / "scripts"
PYTHON, JAVASCRIPT = f"{FOLDER}/promptfoo_adapter.py", f"{FOLDER}/promptfoo_adapter.mjs"
_IN_JAVASCRIPT = """\
import * as code from {path};
import * as adapter from "./promptfoo_adapter.mjs";

const settings = {settings};
export const {role} = (first, context) => adapter.{role}(first, context, code, settings);
"""
_IN_PYTHON = """\
from pathlib import Path

import promptfoo_adapter

FILE = {path}
SETTINGS = {settings!r}


def {role}(first, **context):
    return promptfoo_adapter.{role}(first, file=FILE, settings=SETTINGS, **context)
"""


class Adapters:
    def __init__(self, output: Path) -> None:
        self._folder = output / FOLDER
        self._modules: dict[str, str] = {}  # each one's path, by its source

    def path_to(self, file: Path) -> str:
        return Path(os.path.relpath(file, self._folder)).as_posix()

    def function(self, role: str, file: Path | None, settings: dict[str, Any] | None = None) -> str:
        """Returns a reference to a function that uses `file` in one of the adapters' roles, such as `prompt`."""
        if file and is_javascript(file.name):
            path, suffix = json.dumps(f"./{self.path_to(file)}".replace("./../", "../", 1)), ".mjs"
            source = _IN_JAVASCRIPT.format(
                path=path, role=role, settings=json.dumps(settings or {}, indent=2)
            )
            suffix = ".mts" if file.suffix.endswith("ts") else suffix  # which makes the worker find a loader
        elif file and file.suffix != ".py":
            raise Unconvertible(
                f"{file.name} is neither JavaScript nor Python. Write a suite with a `command`."
            )
        else:
            path, suffix = f"Path(__file__).parent / {self.path_to(file)!r}" if file else "None", ".py"
            source = _IN_PYTHON.format(path=path, role=role, settings=settings or {})
        if source not in self._modules:
            stem = re.sub(r"\W", "_", f"{role}_for_{file.stem if file else 'command'}")
            name = unused(stem, {Path(taken).stem for taken in self._modules.values()})
            self._modules[source] = f"{FOLDER}/{name}{suffix}"
        return f"{self._modules[source]}:{role}"

    def files(self, used_by: str) -> dict[str, str]:
        """Returns the modules that the text names, and the adapters that they need, by path."""
        found = {path: source for source, path in self._modules.items() if f"{path}:" in used_by}
        for path in (PYTHON, JAVASCRIPT):
            if path in used_by or any(
                other.endswith(".py") == (path == PYTHON) for other in found if "_for_" in other
            ):
                found[path] = (SCRIPTS / Path(path).name).read_text(encoding="utf-8")
        return found


def language_of(function: str) -> str:
    """Returns the key under which a suite or a check names the function."""
    return "python" if ".py:" in function else "javascript"
