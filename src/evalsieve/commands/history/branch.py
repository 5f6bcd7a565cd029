"""The git branch that stores the history, one file for each run.

Files are only ever added, so two versions merge by union. It is written with `git fast-import`, which
needs no git identity and touches neither the checkout nor the index.
"""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

from evalsieve.errors import GitError
from evalsieve.project.git import commit_of, git, git_bytes, git_or_none, is_ancestor, is_shallow
from evalsieve.project.revision import Commit

NAME = "evalsieve-history"
_LOCAL, _FETCHED = f"refs/heads/{NAME}", f"refs/remotes/origin/{NAME}"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
_PUSH = ("push", "--quiet", "--no-verify", "--no-follow-tags")
_ATTEMPTS = 10  # when jobs race to update the branch


class Branch:
    def __init__(self, root: Path) -> None:
        self._root = root

    def latest(self, project: str, count: int) -> Iterator[tuple[str, bytes]]:
        """Yields the path and content of a project's last `count` records, local or fetched, oldest first."""
        folder = quote(project) + "/"
        tips = {path: tip for tip in self._tips() for path in self._files(tip) if path.startswith(folder)}
        readers = {tip: Commit(self._root, tip) for tip in set(tips.values())}
        try:
            for path in sorted(tips)[-count:]:
                yield path, readers[tips[path]].read(path) or b""
        finally:
            for reader in readers.values():
                reader.close()

    def add(self, project: str, name: str, data: bytes) -> None:
        """Commits one record to the local branch."""
        entry = b"M 100644 inline %s\ndata %d\n%s\n" % (quote(f"{project}/{name}").encode(), len(data), data)
        for attempts_left in reversed(range(_ATTEMPTS)):
            parents = self._tips()[:1]
            try:
                self._commit("Record a run", parents, entry)
                return
            except GitError:
                if not attempts_left or self._tips()[:1] == parents:  # no other run got there first
                    raise

    def pull(self) -> str | None:
        """Fetches the branch from origin, and returns its tip. None if origin has no such branch yet."""
        if git_or_none(self._root, "remote", "get-url", "origin") is None:
            raise GitError("This repository has no remote named origin to keep the history on. Add one.")
        listed = git(self._root, "ls-remote", "origin", _LOCAL).splitlines()
        if not any(line.endswith(f"\t{_LOCAL}") for line in listed):
            return None
        git(self._root, *_FETCH, "origin", f"+{_LOCAL}:{_FETCHED}")
        return commit_of(self._root, _FETCHED)

    def push(self) -> int:
        """Pushes the records that origin lacks, and returns their number. It never forces, so none is lost."""
        theirs = self.pull()
        for attempts_left in reversed(range(_ATTEMPTS)):
            if not (new := self._merge(theirs)):
                break
            try:
                git(self._root, *_PUSH, "origin", f"{_LOCAL}:{_LOCAL}")
                return new
            except GitError as error:
                time.sleep(random.random() / 2)
                before, theirs = theirs, self.pull()
                if theirs == before or not attempts_left:  # only losing a race to another job is retried
                    raise GitError(
                        f"{error}\nThe job needs permission to push to the branch {NAME}."
                    ) from None
        return 0

    def deepen_to(self, commit: str) -> None:
        """Fetches more of a shallow clone until it has `commit`, so that a drop can be traced to commits."""
        for depth in (50, 1000):
            if is_shallow(self._root) and not is_ancestor(self._root, commit, "HEAD"):
                with suppress(GitError):  # the history then says that it cannot list them
                    head = git(self._root, "rev-parse", "HEAD")
                    git(self._root, *_FETCH, f"--deepen={depth}", "origin", head)

    def _merge(self, theirs: str | None) -> int:
        """Puts the local records on top of origin's tip, and returns how many of them origin lacks."""
        if not (ours := commit_of(self._root, _LOCAL)):
            return 0
        known = self._files(theirs) if theirs else {}
        new = {path: blob for path, blob in self._files(ours).items() if path not in known}
        if new and theirs and not is_ancestor(self._root, theirs, ours):
            entries = "".join(f"M 100644 {blob} {path}\n" for path, blob in new.items())
            self._commit("Merge records", [theirs, ours], entries.encode())
        return len(new)

    def _tips(self) -> list[str]:
        return [tip for ref in (_LOCAL, _FETCHED) if (tip := commit_of(self._root, ref))]

    def _files(self, tip: str) -> dict[str, str]:
        with closing(Commit(self._root, tip)) as commit:
            return {path: blob for path, (_, blob) in commit.entries.items() if path.endswith(".json")}

    def _commit(self, message: str, parents: Sequence[str], entries: bytes) -> None:
        if f"branch {_LOCAL}" in git(self._root, "worktree", "list", "--porcelain").splitlines():
            raise GitError(f"The branch {NAME} is checked out, so it cannot be written. Switch to another.")
        header = [
            f"commit {_LOCAL}",
            f"committer evalsieve <evalsieve@localhost> {int(time.time())} +0000",
            f"data {len(message)}\n{message}",
            *(f"{word} {parent}" for word, parent in zip(("from", "merge"), parents, strict=False)),
        ]
        git_bytes(self._root, "fast-import", "--quiet", feed="\n".join(header).encode() + b"\n" + entries)
