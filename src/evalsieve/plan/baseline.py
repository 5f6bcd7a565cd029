"""What head is compared with: a commit, or a snapshot together with the commit that it was saved from."""

import os
import posixpath
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.digest import digest
from evalsieve.errors import GitError, InputError
from evalsieve.forges.base import ci_base, explicit_base, fetch_base, fetch_commit
from evalsieve.plan.other_configs import has_suites
from evalsieve.plan.snapshot import Snapshot
from evalsieve.plan.valid_cases import valid_cases
from evalsieve.project.cases import question_key
from evalsieve.project.git import commit_of, repository_root, resolve_base
from evalsieve.project.project import CONFIG_NAMES, Project, load_project
from evalsieve.project.revision import Commit, WorkingTree
from evalsieve.schema import as_list

T = TypeVar("T")


class Baseline(Struct, frozen=True):
    revision: Commit | None  # None only for a snapshot whose commit cannot be had
    changed: frozenset[str] = frozenset()  # the files that differ in head
    project: Project | None = None  # None if the config is new, or was not valid
    error: str | None = None  # why it was not valid
    snapshot: Snapshot | None = None
    snapshot_id: bytes = b""  # a digest of it

    def ignored_file_in(self, head: Project, error: str) -> str | None:
        """A file that base's `error` names, and that head has only because it lies on disk, unknown to git."""
        missed = self.revision.missed - self.changed if self.revision else ()
        named = (path for path in sorted(missed) if posixpath.basename(path) in error)
        return next(filter(head.revision.exists, named), None)


@contextmanager
def open_baseline(head: Project, against: str | Snapshot | None) -> Iterator[Baseline]:
    """`against` is a git revision, a snapshot, or None for the CI event's base or else the default branch."""
    tree = head.revision
    assert isinstance(tree, WorkingTree)
    if not isinstance(against, Snapshot):
        with open_commit(head, _base_commit(tree, against)) as baseline:
            yield baseline
        return
    commit = _release_commit(tree, against)
    with open_commit(head, commit, against.project) if commit else nullcontext(Baseline(None)) as baseline:
        yield replace(baseline, snapshot=against, snapshot_id=digest(against))


@contextmanager
def open_commit(head: Project, commit: str, config: str | None = None) -> Iterator[Baseline]:
    """`config` is its path in the commit. By default it is where head's is, or where this change moves it from."""
    assert isinstance(head.revision, WorkingTree)
    shared = [head.locate(glob) for suite in head.config.suites.values() for glob in as_list(suite.shared)]
    with closing(Commit(head.revision.root, commit, partial(head.revision.read_ignored, shared))) as base:
        _require_submodules(base)
        changed, project, problem = base.compare_with(head.revision), None, None
        try:
            moved = not config and not base.exists(head.path)
            project = _moved_config(head, base, changed) if moved else load_project(base, config or head.path)
        except InputError as error:
            problem = str(error)
        yield Baseline(base, changed, project, problem)


def _base_commit(tree: WorkingTree, ref: str | None) -> str:
    root = tree.root if tree.in_git else repository_root(tree.root)  # which then says what is wrong
    if ref is not None:
        return explicit_base(root, os.environ, ref)
    return ci_base(root, os.environ) or resolve_base(root, None)


def _require_submodules(base: Commit) -> None:
    """A submodule that the change moves may lack base's commit, as in a shallow clone. In CI it is fetched."""
    for module in base.submodules.values():
        if not commit_of(module.root, module.commit):
            fetch_commit(module.root, os.environ, module.commit)
        if not commit_of(module.root, module.commit):
            folder = os.path.relpath(module.root)
            raise GitError(
                f"The submodule {folder} lacks the commit that base pins. "
                f"Fetch it: git -C {shlex.quote(folder)} fetch origin {module.commit}"
            )
        _require_submodules(module)


def _release_commit(tree: WorkingTree, snapshot: Snapshot) -> str | None:
    if not (snapshot.commit and tree.commit):
        return None
    if not commit_of(tree.root, snapshot.commit):
        fetch_base(tree.root, os.environ, snapshot.commit)
    return commit_of(tree.root, snapshot.commit)


def _moved_config(head: Project, base: Commit, changed: frozenset[str]) -> Project | None:
    """Of the configs that this change deletes, the one most like head's."""
    candidates, invalid = [], None
    for path in sorted(changed):
        if path.endswith((".yaml", ".yml")) and not head.revision.exists(path):
            try:
                candidates.append(load_project(base, path))
            except InputError as error:
                if posixpath.basename(path) in CONFIG_NAMES and has_suites(base, path):
                    invalid = error

    def likeness(project: Project) -> tuple[int, int, bool]:
        suites = head.config.suites
        same = sum(
            name in suites or suite in suites.values() for name, suite in project.config.suites.items()
        )
        in_place = project.folder == head.folder and posixpath.basename(project.path) in CONFIG_NAMES
        return len(_questions(project) & _questions(head)), same, in_place

    if not (found := most_alike(candidates, likeness)) and invalid:
        raise invalid  # head's suites may not be new at all
    return found


def most_alike(candidates: Sequence[T], likeness: Callable[[T], tuple[int, ...]]) -> T | None:
    """None if no candidate has anything in common."""
    best = max(candidates, key=likeness, default=None)
    return best if best and any(likeness(best)) else None


def _questions(project: Project) -> set[bytes]:
    return {question_key(case) for suite in project.suites.values() for case in valid_cases(suite)}
