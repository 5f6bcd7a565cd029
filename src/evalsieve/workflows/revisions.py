"""Finds base, and the project as it stood there."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from msgspec import Struct

from evalsieve.errors import InputError
from evalsieve.forges.base import ci_base, fetch_base
from evalsieve.project.cases import question_key
from evalsieve.project.git import repository_root, resolve_base
from evalsieve.project.project import CONFIG_NAMES, Project, load_project
from evalsieve.project.revision import Commit, WorkingTree


class Revisions(Struct):
    head: Project
    base_revision: Commit
    changed: set[str]
    base: Project | None = None  # None if the config is new, or was not valid
    base_error: str | None = None  # why it was not valid


@contextmanager
def open_comparison(head: Project, ref: str | None) -> Iterator[Revisions]:
    tree = head.revision
    assert isinstance(tree, WorkingTree)
    root = tree.root if tree.in_git else repository_root(tree.root)  # which then says what is wrong
    if ref is not None:
        fetch_base(root, os.environ, ref)
    commit = (ci_base(root, os.environ) if ref is None else None) or resolve_base(root, ref)
    with closing(Commit(root, commit)) as base:
        revisions = Revisions(head, base, tree.changes_since(base))
        try:
            revisions.base = load_project(base, head.path) if base.exists(head.path) else _moved(revisions)
        except InputError as error:
            revisions.base_error = str(error)
        yield revisions


def _moved(revisions: Revisions) -> Project | None:
    """Of the configs that this change deletes, the one most like head's."""
    head, base = revisions.head, revisions.base_revision
    candidates = []
    for path in sorted(revisions.changed):
        if path.endswith((".yaml", ".yml")) and not head.revision.exists(path):
            with suppress(InputError):
                candidates.append(load_project(base, path))

    def likeness(project: Project) -> tuple[int, int, bool]:
        same = sum(
            name in head.config.suites or suite in head.config.suites.values()
            for name, suite in project.config.suites.items()
        )
        in_place = project.folder == head.folder and posixpath.basename(project.path) in CONFIG_NAMES
        return len(_questions(project) & _questions(head)), same, in_place

    best = max(candidates, key=likeness, default=None)
    return best if best and any(likeness(best)) else None


def _questions(project: Project) -> set[bytes]:
    found: set[bytes] = set()
    for suite in project.suites.values():
        with suppress(InputError):
            found.update(map(question_key, suite.cases))
    return found
