"""Finds the commits between two runs that reached a suite, and so may have caused its drop."""

from contextlib import closing
from pathlib import Path

from evalsieve.errors import GitError, InputError
from evalsieve.project.git import git_list, git_or_none, is_ancestor
from evalsieve.project.project import load_project
from evalsieve.project.revision import Commit
from evalsieve.result.history import Suspect

_MOST_COMMITS = 500  # between two runs


class Suspects:
    def __init__(self, root: Path, project: str) -> None:
        self._root, self._project = root, project
        self._reached: dict[str, dict[str, str] | None] = {}

    def between(self, earlier: str, later: str, suite: str) -> list[Suspect] | None:
        """The suspects; None if this clone cannot list the commits in between. A merge stands for its branch."""
        if not is_ancestor(self._root, earlier, later):
            return None
        options = ("--first-parent", "--reverse", "--format=%H %s")
        listing = git_or_none(self._root, "rev-list", *options, f"{earlier}..{later}") or ""
        lines = listing.split("\n")[1::2]  # each follows a header
        if len(lines) > _MOST_COMMITS:
            return None
        found = []
        for commit, _, subject in (line.partition(" ") for line in lines):
            if commit not in self._reached:
                self._reached[commit] = self._suites_reached(commit)
            reached = self._reached[commit]
            if reached is None or suite in reached:
                found.append(
                    Suspect(commit, subject, reached[suite] if reached else "it could not be analysed")
                )
        return found

    def _suites_reached(self, commit: str) -> dict[str, str] | None:
        from evalsieve.impact.analysis import Analysis
        from evalsieve.impact.reach import trace

        root, parent = self._root, f"{commit}^"
        with closing(Commit(root, parent)) as before, closing(Commit(root, commit)) as after:
            try:
                changed = set(
                    git_list(root, "diff-tree", "-r", "--name-only", "--no-renames", parent, commit)
                )
                base, head = (Analysis(load_project(side, self._project)) for side in (before, after))
                reached = trace(base, head, changed)
            except (InputError, GitError):
                return None
        return {
            name: reach.chain[0] if reach.chain else reach.reason or "" for name, reach in reached.items()
        }
