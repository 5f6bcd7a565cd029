"""Runs the code that defines a config, its tests or their variables. No other code runs during an import."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct

from evalsieve.onboarding.promptfoo.adapters import SCRIPTS
from evalsieve.onboarding.promptfoo.config_files import DOCUMENTS, FILE, ConfigFiles
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible

_SECONDS = 120
_TEST_DATA = (*DOCUMENTS, ".jsonl", ".csv", ".tsv", ".xlsx")
_NOT_THE_USERS = {"node_modules", "site-packages", "__pycache__", ".env"}
Calls = list[list[Any]]  # the arguments of each


class CodeRunner(Struct):
    sources: ConfigFiles
    before_running: Callable[[str], None] | None  # gets each script's name; None forbids running code

    def run(self, written: str, default: str, calls: Calls, place: Place) -> Any:
        """Runs a script or inline JavaScript once for each call, and returns the results.

        `default` is the function to call in a Python file. A result that equals a file becomes a reference to it,
        so that edits are gated.
        """
        results, read = self.call(written, default, calls, place)
        place.note("this code ran once, and its result was written out. Import again after editing it.")
        for file in filter(self._may_be_under_test, sorted(read)):
            text, name = file.read_text(encoding="utf-8", errors="replace").strip(), self.sources.name(file)
            if (linked := _with_reference(results, text, FILE + name)) == results:
                place.loss(
                    f"this code reads {name}, and its result is a copy that edits to that file would not reach. If "
                    "the file is under test, name it with `file://` in a variable or a prompt."
                )
            results = linked
        return results

    def call(self, written: str, default: str, calls: Calls, place: Place) -> Any:
        """Returns the unchanged results, and the other files that the code read."""
        if not self.before_running:
            raise Unconvertible("this code has to run during the import, and --no-code was given.", place)
        file, settings = self.sources.code(written)
        name = file and self.sources.name(file)
        self.before_running(name or "the config's inline JavaScript")
        request = {**settings, "file": file and str(file), "default": default, "calls": calls}
        with tempfile.TemporaryDirectory() as scratch:
            exchange = Path(scratch, "exchange.json")
            exchange.write_text(json.dumps(request | {"reference": f"{FILE}{name}"}))
            _execute([*self._command(file), str(exchange)], self.sources.folder, place)
            reply = json.loads(exchange.read_bytes())
        if "results" not in reply:
            raise Unconvertible("this code exits before it returns. Let it return its result.", place)
        read = {Path(os.path.normpath(self.sources.folder / path)) for path in reply["read"]}
        return reply["results"], read - {file}

    def _command(self, file: Path | None) -> list[str]:
        if not file or file.suffix != ".py":
            return ["node", str(SCRIPTS / "evaluate.mjs")]
        folders = [folder / name for folder in file.parents for name in (".venv", "venv")]
        own = (str(f / "bin/python") for f in folders if f.is_relative_to(self.sources.root))
        found = next(filter(os.path.exists, own), None) or shutil.which("python") or sys.executable
        return [found, "-B", str(SCRIPTS / "evaluate.py")]

    def _may_be_under_test(self, file: Path) -> bool:
        inside = file.is_relative_to(self.sources.root) and not file.is_relative_to(SCRIPTS)
        is_users = inside and _NOT_THE_USERS.isdisjoint(file.parts) and os.path.isfile(file)  # noqa: PTH113
        return is_users and file.suffix not in _TEST_DATA


def _execute(command: list[str], folder: Path, place: Place) -> None:
    try:
        done = subprocess.run(command, cwd=folder, input=b"", capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unconvertible(f"this code cannot run ({error}). Install what it needs.", place) from None
    if done.returncode:
        printed = done.stderr.decode(errors="replace")
        errors = [line for line in printed.splitlines() if "Error" in line.partition(":")[0]]
        problem = f"this code failed ({(errors or [printed])[-1].strip()[:300]})"
        loader = ", such as tsx" if command[0] == "node" else ""
        raise Unconvertible(f"{problem}. Install what it needs{loader}, or correct it.", place)


def _with_reference(value: Any, content: str, reference: str) -> Any:
    """Replaces `content` with `reference`, except in assertions, which must not change with the file under test."""
    if isinstance(value, dict):
        return {
            k: item if k == "assert" else _with_reference(item, content, reference)
            for k, item in value.items()
        }
    if isinstance(value, list):
        return [_with_reference(item, content, reference) for item in value]
    return reference if content and isinstance(value, str) and value.removesuffix("\n") == content else value
