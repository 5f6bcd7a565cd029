"""Finds the script, in a package.json or in Python, that builds a git-ignored file, to suggest it as `setup`."""

import json
import posixpath
import re
import shlex
from collections.abc import Container
from contextlib import suppress
from typing import Any

from evalsieve.impact.index import ancestors
from evalsieve.impact.inert import is_inert
from evalsieve.impact.mentions import SOURCE
from evalsieve.project.project import Project

_USUAL_NAMES = ("build", "compile", "generate", "codegen", "gen")
_BUILDER = re.compile(r"build|ingest|index|embed|create|populate|generate|prepare|seed")


def ignored_file_remedy(project: Project, path: str, top: str, loaded: Container[str]) -> str:
    """Returns what to add to a suite whose target reads `path`. `top` is the outermost ignored path to it."""
    if command := build_command(project, path):
        return f"Add the command that builds it to the suite: `setup: {command}`."
    glob = posixpath.relpath(top, project.folder or ".")
    example = _python_build_command(project, top, loaded) or f"make {glob}"
    return (
        "If it is built from the repository, add the command that builds it to the suite, like "
        f"`setup: {example}`. If it is not, add `shared: [{glob}]`."
    )


def build_command(project: Project, path: str) -> str | None:
    """Returns a command, for the config's folder, that probably builds the code at `path`."""
    for folder in ancestors(path) if path.endswith(SOURCE) else ():
        scripts = _manifest(project, folder).get("scripts")
        if not isinstance(scripts, dict):
            continue
        # A file such as `prompt.gen.ts` is an input of `build`, and not its output.
        usual = reversed(_USUAL_NAMES) if path.endswith("ts") else _USUAL_NAMES
        named = (name for start in usual for name in sorted(scripts) if name.partition(":")[0] == start)
        if not (script := next(named, None)):
            continue
        own = _manifest(project, project.folder).get("name")
        locks = (posixpath.join(above, "pnpm-lock.yaml") for above in ancestors(path))
        if own and project.folder and any(map(project.revision.exists, locks)):
            return f"pnpm --filter {own}... run {script}"  # with the workspace packages that it depends on
        relative = posixpath.relpath(folder or ".", project.folder or ".")
        return f"npm run {script}" + f" --prefix {relative}" * (relative != ".")
    return None


def _python_build_command(project: Project, path: str, loaded: Container[str]) -> str | None:
    """Returns a command for the one Python script that names `path` and looks like its builder.

    `loaded` are the target's own files.
    """
    naming = re.compile(rb"[\"'/]" + re.escape(posixpath.basename(path).encode()) + rb"[\"'/]")
    found = [
        file
        for file in project.revision.files
        if file.endswith(".py") and _BUILDER.search(posixpath.basename(file))
        if file not in loaded and not is_inert(file) and naming.search(project.revision.read(file) or b"")
    ]
    return (
        f"python {shlex.quote(posixpath.relpath(found[0], project.folder or '.'))}"
        if len(found) == 1
        else None
    )


def _manifest(project: Project, folder: str) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(project.revision.read(posixpath.join(folder, "package.json")) or b"{}"))
    return {}
