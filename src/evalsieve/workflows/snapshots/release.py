"""Finds the project as it stood at a release, and whether each of its suites can run again."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from evalsieve.errors import InputError
from evalsieve.forges.base import fetch_base
from evalsieve.project.git import commit_of
from evalsieve.project.project import Project, Suite, load_project
from evalsieve.project.revision import Commit, WorkingTree
from evalsieve.workflows.compare.matching import Pairing
from evalsieve.workflows.compare.sameness import why_not_comparable
from evalsieve.workflows.revisions import Revisions
from evalsieve.workflows.session import Session
from evalsieve.workflows.snapshots.file import SavedSuite, Snapshot, question_of


@contextmanager
def open_release(head: Project, snapshot: Snapshot) -> Iterator[Revisions | None]:
    """None if the release's commit cannot be had."""
    tree = head.revision
    assert isinstance(tree, WorkingTree)
    if snapshot.commit and tree.commit and not commit_of(tree.root, snapshot.commit):
        fetch_base(tree.root, os.environ, snapshot.commit)
    if not (snapshot.commit and tree.commit and commit_of(tree.root, snapshot.commit)):
        yield None
        return
    with closing(Commit(tree.root, snapshot.commit)) as commit:
        revisions = Revisions(head, commit, tree.changes_since(commit))
        try:
            revisions.base = load_project(commit, snapshot.project)
        except InputError as error:
            revisions.base_error = str(error)
        yield revisions


def suite_at_release(
    session: Session, revisions: Revisions | None, snapshot: Snapshot, saved: SavedSuite, head: Suite
) -> Suite | str:
    """The suite that gave the saved answers, or why it cannot run."""
    if not saved.committed or not snapshot.commit:
        return "it was saved from files that were not committed."
    if revisions is None:
        return f"its commit, {snapshot.commit[:7]}, is not in this clone."
    if revisions.base is None or (suite := revisions.base.suites.get(saved.name)) is None:
        return f"its config cannot be read. {revisions.base_error or ''}".strip()
    if suite.config.http:
        return "its target is a service, which has moved on."
    return why_not_comparable(session, revisions, Pairing(head, suite, suite)) or suite


def match_suites(project: Project, snapshot: Snapshot) -> tuple[dict[str, SavedSuite], list[str]]:
    """The saved suite behind each of head's, by name or else by content, and the names of those left over."""
    gone = {saved.name: saved for saved in snapshot.suites}
    matches = {name: gone.pop(name) for name in project.suites if name in gone}
    for name, suite in project.suites.items():
        if name not in matches and gone:
            questions = set(map(question_of, suite.cases))
            shared = {
                old: sum(case.question in questions for case in saved.cases) for old, saved in gone.items()
            }
            if shared[best := max(shared, key=shared.__getitem__)]:
                matches[name] = gone.pop(best)
    return matches, list(gone)
