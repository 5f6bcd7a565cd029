"""Proposes a `python` or `javascript` target for each evident entry point."""

import posixpath
from collections.abc import Mapping
from typing import Any, NamedTuple

from evalsieve.impact.analysis import Analysis
from evalsieve.onboarding.init.code.entry_points import EntryPoint
from evalsieve.onboarding.init.code.sources import Sources
from evalsieve.project.config import Config, SuiteConfig
from evalsieve.project.project import Project
from evalsieve.project.revision import Revision

_MAX_NOTES = 3


class FoundTarget(NamedTuple):
    kind: str  # the suite's key
    path: str  # with the function's name
    covers: set[str]  # the files that it reads, the `path:name` of what it uses, and the `path:` of those


def find_targets(revision: Revision, config: str, sources: Sources) -> tuple[list[FoundTarget], list[str]]:
    """Returns the targets, and notes for the user."""
    entries = sources.entry_points()
    targets = [_target(revision, config, entry, sources) for entry in entries if entry.returns_text]
    notes = [
        f"{entry.path}:{entry.name} calls a model, but does not plainly return text. To gate it, point "
        f"`{_kind(entry)}:` at a function that returns its answer as text."
        for entry in entries
        if not entry.returns_text
    ][:_MAX_NOTES]
    if targets:
        names = ", ".join(target.path for target in targets)
        notes.append(f"The evals will call {names}. See that this has no effect that must not be repeated.")
    return targets, notes


def draft_project(revision: Revision, config: str, targets: Mapping[str, tuple[str, str]]) -> Project:
    """Returns a project without cases. `targets` has each suite's kind and what that names."""
    keys: dict[str, dict[str, Any]] = {name: {kind: path} for name, (kind, path) in targets.items()}
    return Project(revision, config, Config({name: SuiteConfig(cases=[], **keys[name]) for name in keys}))


def _kind(entry: EntryPoint) -> str:
    return "python" if entry.path.endswith(".py") else "javascript"


def _target(revision: Revision, config: str, entry: EntryPoint, sources: Sources) -> FoundTarget:
    module = entry.path
    is_in_package = posixpath.join(posixpath.dirname(module), "__init__.py") in sources.python
    if (
        b"\nfrom ." in b"\n" + sources.python.get(module, b"") and not is_in_package
    ):  # it cannot load as a file
        module = module.removeprefix("src/").removesuffix(".py").replace("/", ".")
    reference = f"{module}:{entry.name}"
    project = draft_project(revision, config, {"": (_kind(entry), reference)})
    read = Analysis(project).target_walk(project.suites[""]).came_from
    covers = {posixpath.relpath(path, project.folder or ".") for path in read}
    covers |= {f"{path}:{each}" for path, name in entry.uses for each in (name, "")}
    return FoundTarget(_kind(entry), reference, covers)
