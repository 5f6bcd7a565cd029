"""The repository's other configs that a change may reach. One run checks one config, so it must name the rest."""

import posixpath
import shlex
from collections.abc import Collection
from pathlib import Path

from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.project.git import git_files
from evalsieve.project.project import Project, load_project
from evalsieve.project.revision import Revision
from evalsieve.result.model import UncheckedConfig

_PATTERNS = [f":(glob)**/*evalsieve*.{suffix}" for suffix in ("yaml", "yml")]


class _Neighbour(Project):
    """Another config's project, whose analysis is cached in head's state folder."""

    def __init__(self, head: Project, path: str) -> None:
        super().__init__(head.revision, path, load_project(head.revision, path).config)
        self._head = head

    @property
    def state_folder(self) -> Path:
        return self._head.state_folder / f"config-{digest(self.path).hex()[:8]}"

    def make_state_folder(self) -> Path:
        self._head.make_state_folder()
        return super().make_state_folder()


def unchecked_configs(head: Project, changed: Collection[str], ref: str | None) -> list[UncheckedConfig]:
    """`ref` is the value of `--base`. In a repository with one config, this costs one git command."""
    if not changed:
        return []
    found = git_files(head.revision.root, "--cached", *_PATTERNS)
    others = (path for path in sorted(set(found) - {head.path}) if has_suites(head.revision, path))
    check = ["evalsieve", "check", *(["--base", ref] if ref else []), "--config"]
    reached = (path for path in others if _may_reach(head, path, set(changed)))
    return [UncheckedConfig(path, shlex.join([*check, path])) for path in reached]


def has_suites(revision: Revision, path: str) -> bool:
    """Tells a config from a CI workflow of the same name."""
    lines = (revision.read(path) or b"").splitlines()
    return any(line.lstrip(b"{ \"'").startswith((b"suites:", b'suites"', b"suites'")) for line in lines)


def _may_reach(head: Project, path: str, changed: set[str]) -> bool:
    from evalsieve.impact.analysis import Analysis
    from evalsieve.impact.reach import trace

    folder = posixpath.dirname(path)
    beside_it = any(file.startswith(f"{folder}/") for file in changed)
    try:
        project = _Neighbour(head, path)
        runs_code = any(not suite.config.prompt for suite in project.suites.values())
        if path in changed or (runs_code and beside_it):  # code may read files that analysis does not see
            return True
        for suite in project.suites.values():  # the change may have deleted what they name
            _ = suite.config.prompt and suite.prompt
        return bool(trace(None, Analysis(project), changed))
    except InputError:
        return True
