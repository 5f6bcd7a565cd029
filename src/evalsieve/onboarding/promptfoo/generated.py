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

from evalsieve.onboarding.promptfoo.adapters import SCRIPTS
from evalsieve.onboarding.promptfoo.findings import Findings, Place, Unconvertible
from evalsieve.onboarding.promptfoo.sources import DOCUMENTS, FILE, Sources

_SECONDS = 120
_TEST_DATA = (*DOCUMENTS, ".jsonl", ".csv", ".tsv", ".xlsx")
_NOT_THE_USERS = {"node_modules", "site-packages", "__pycache__", ".env"}


class Generator:
    def __init__(
        self, sources: Sources, findings: Findings, before_running: Callable[[str], None] | None
    ) -> None:
        """`before_running` is told of each piece of code. Without it, none runs."""
        self._sources, self._findings, self._before_running = sources, findings, before_running

    def run(
        self, written: str, default: str, calls: list[list[Any]], place: Place, edits: int | None = None
    ) -> list[Any]:
        """Returns the result of each call of a script or of inline JavaScript. `default` is Python's function.

        JavaScript that returns nothing gives the argument at the position `edits`.
        """
        results, read = self.call(written, default, calls, place, edits)
        self._findings.note(
            place, "this code ran once, and its result was written out. Import again after editing it."
        )
        return self._with_references(results, read, place)

    def call(
        self, written: str, default: str, calls: list[list[Any]], place: Place, edits: int | None = None
    ) -> tuple[list[Any], list[Path]]:
        """Returns the results as they are, and the user's other files that the code read."""
        if not self._before_running:
            raise Unconvertible("this code has to run during the import, and --no-code was given.", place)
        file, settings = self._sources.code(written)
        self._before_running(self._sources.name(file) if file else "the config's inline JavaScript")
        request = {**settings, "file": file and str(file), "default": default, "calls": calls, "edits": edits}
        request["reference"] = file and FILE + self._sources.name(file)
        with tempfile.TemporaryDirectory() as scratch:
            (exchange := Path(scratch, "exchange.json")).write_text(json.dumps(request))
            self._execute([*self._command(file), str(exchange)], place)
            reply = json.loads(exchange.read_bytes())
        if "results" not in reply:
            raise Unconvertible("this code exits before it returns. Let it return its result.", place)
        read = {Path(os.path.normpath(self._sources.folder / path)) for path in reply["read"]} - {file}
        return reply["results"], sorted(filter(self._is_users, read))

    def _command(self, file: Path | None) -> list[str]:
        if not file or file.suffix != ".py":
            return ["node", str(SCRIPTS / "evaluate.mjs")]
        folders = [folder / name for folder in file.parents for name in (".venv", "venv")]
        own = (str(f / "bin/python") for f in folders if f.is_relative_to(self._sources.root))
        found = next(filter(os.path.exists, own), None) or shutil.which("python") or sys.executable
        return [found, "-B", str(SCRIPTS / "evaluate.py")]

    def _execute(self, command: list[str], place: Place) -> None:
        try:
            done = subprocess.run(
                command,
                cwd=self._sources.folder,
                input="",
                capture_output=True,
                errors="replace",
                timeout=_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Unconvertible(f"this code cannot run ({error}). Install what it needs.", place) from None
        if done.returncode:
            said = [line.strip() for line in done.stderr.splitlines() if "Error" in line.partition(":")[0]]
            problem = (said or [done.stderr.strip()])[-1][:300]
            raise Unconvertible(
                f"this code failed ({problem}). Install what it needs, such as tsx, or correct it.", place
            )

    def _is_users(self, file: Path) -> bool:
        inside = file.is_relative_to(self._sources.root) and not file.is_relative_to(SCRIPTS)
        return inside and _NOT_THE_USERS.isdisjoint(file.parts) and os.path.isfile(file)  # noqa: PTH113

    def _with_references(self, results: list[Any], read: list[Path], place: Place) -> list[Any]:
        """Text that is a whole file becomes a reference to it. Any other use of a prompt would be a stale copy."""
        for file in (file for file in read if file.suffix not in _TEST_DATA):
            text, name = file.read_text(encoding="utf-8", errors="replace").strip(), self._sources.name(file)
            linked = _linked(results, text, FILE + name)
            if linked == results:
                self._findings.gap(
                    place,
                    f"this code reads {name}, and its result is a copy that edits to that file would not reach. If "
                    "the file is under test, name it with `file://` in a variable or a prompt.",
                )
            results = linked
        return results


def _linked(value: Any, content: str, reference: str) -> Any:
    """Assertions keep their own text, so that they do not move with what they test."""
    if isinstance(value, dict):
        return {
            key: item if key == "assert" else _linked(item, content, reference) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_linked(item, content, reference) for item in value]
    return reference if content and isinstance(value, str) and value.removesuffix("\n") == content else value
