"""Writes the small modules that hand one of the user's files to the adapter for its language.

Each names its file in plain text, so that the blast radius follows it.
"""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from evalsieve.onboarding.names import unused
from evalsieve.onboarding.promptfoo.config_files import FILE, ConfigFiles, is_code, refuse_secrets
from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.schema import is_javascript

Check = dict[str, Any]
Step = dict[str, Any]  # one of a check's `transform`

FOLDER = "evals/adapters"
SCRIPTS = Path(__file__).parent / "scripts"
PYTHON, JAVASCRIPT = f"{FOLDER}/promptfoo_adapter.py", f"{FOLDER}/promptfoo_adapter.mjs"
_IN_JAVASCRIPT = """\
import * as adapter from "./promptfoo_adapter.mjs";
import * as code from {path};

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
    def __init__(self, sources: ConfigFiles) -> None:
        self.sources, self._folder = sources, sources.output / FOLDER
        self._modules: dict[str, str] = {}  # each one's path, by its source

    def function(self, role: str, file: Path | None, settings: dict[str, Any] | None = None) -> str:
        """Returns a reference to a function that uses `file` in one of the adapters' roles, such as `prompt`."""
        path = file and os.path.relpath(file, self._folder)
        if file and is_javascript(file.name):
            path = json.dumps(f"./{path}".replace("./../", "../", 1))
            source = _IN_JAVASCRIPT.format(
                path=path, role=role, settings=json.dumps(settings or {}, indent=2)
            )
            suffix = ".mts" if file.suffix.endswith("ts") else ".mjs"  # .mts makes the worker find a loader
        elif file and file.suffix != ".py":
            raise Unconvertible(
                f"{file.name} is neither JavaScript nor Python. Write a suite with a `command`."
            )
        else:
            path, suffix = f"Path(__file__).parent / {path!r}" if file else "None", ".py"
            source = _IN_PYTHON.format(path=path, role=role, settings=settings or {})
        if source not in self._modules:
            stem = re.sub(r"\W", "_", f"{role}_for_{file.stem if file else 'command'}")
            name = unused(stem, {Path(taken).stem for taken in self._modules.values()})
            self._modules[source] = f"{FOLDER}/{name}{suffix}"
        return f"{self._modules[source]}:{role}"

    def step(self, written: Any, role: str = "transform", inline: str = JAVASCRIPT) -> Step:
        """Returns the function and its `args`, for a `file://` reference or for code that `inline` can run."""
        file, args = self.sources.code(str(written))
        return {"function": self.function(role, file) if file else f"{inline}:{role}", "args": args}

    def program(self, role: str, provider: dict[str, Any]) -> str:
        """Returns a reference to a provider that is a script or a command, as a `provider` or a `judge`."""
        identifier, config = provider["id"], provider.get("config") or {}
        refuse_secrets(config)
        options = {key: provider[key] for key in ("id", "label") if provider.get(key)} | {"config": config}
        settings = {"options": options, "folder": os.path.relpath(self.sources.folder, self._folder)}
        if not identifier.startswith("exec:"):
            file, name = self.sources.script(identifier.removeprefix("python:"))
            return self.function(role, file, settings | name)
        if not self.sources.is_reachable(self.sources.folder):
            raise Unconvertible(
                "this command runs in a folder outside the new config's git repository. Move it."
            )
        try:
            return self.function(role, None, settings | {"command": shlex.split(identifier[5:])})
        except ValueError as error:
            raise Unconvertible(f"this command cannot be read ({error}). Correct its quotes.") from None

    def files(self, used_by: str) -> dict[str, str]:
        """Returns the modules that the text names, and the adapters that they need, by path."""
        found = {path: source for source, path in self._modules.items() if f"{path}:" in used_by}
        needed = {PYTHON if path.endswith(".py") else JAVASCRIPT for path in found}
        needed |= {path for path in (PYTHON, JAVASCRIPT) if path in used_by}
        return found | {path: self._script(path) for path in needed}

    def _script(self, path: str) -> str:
        """Returns an adapter's source, which changes to promptfoo's folder if the new config is elsewhere."""
        text, sources = (SCRIPTS / Path(path).name).read_text(encoding="utf-8"), self.sources
        if sources.output == sources.folder or not sources.is_reachable(sources.folder):
            return text
        folder = json.dumps(os.path.relpath(sources.folder, sources.output), ensure_ascii=False)
        return f"{text}\n\nos.chdir({folder})\n" if path == PYTHON else f"{text}\nprocess.chdir({folder});\n"


def is_program(provider: str) -> bool:
    is_script = is_code(provider) and "://" not in provider.removeprefix(FILE)
    return is_script or provider.startswith(("exec:", "python:"))


def code_keys(function: str, **keys: Any) -> dict[str, Any]:
    """Returns the keys of a suite or check that calls `function`, under `python` or `javascript`."""
    return {"python" if ".py:" in function else "javascript": function, **keys}


def with_transforms(check: Check, steps: list[Step]) -> Check:
    """Puts transforms in front of a check, and marks the code that gets a transformed answer."""

    def follows(link: dict[str, Any]) -> dict[str, Any]:
        function = link.get("function") or link.get("python") or link.get("javascript") or ""
        takes_answer = function.endswith((":transform", ":assertion"))
        return link | {"args": link.get("args", {}) | {"transformed": True}} if takes_answer else link

    steps = steps + check.get("transform", [])
    return follows(check) | {"transform": [steps[0], *map(follows, steps[1:])]} if steps else check
