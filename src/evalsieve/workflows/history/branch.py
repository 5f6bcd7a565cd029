"""The branch that keeps the records. Files are only ever added, so two versions merge by union.

It is written with `git fast-import`, which needs no identity and touches neither the checkout nor the index.
"""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

from evalsieve.errors import GitError
from evalsieve.project.git import commit_of, git, git_bytes, git_or_none
from evalsieve.project.revision import Commit

NAME = "evalsieve-history"
_LOCAL, _FETCHED = f"refs/heads/{NAME}", f"refs/remotes/origin/{NAME}"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
_ATTEMPTS = 10


class Branch:
    def __init__(self, root: Path) -> None:
        self._root = root

    def latest(self, project: str, count: int) -> Iterator[tuple[str, bytes]]:
        """A project's last files, oldest first, from the local branch and from origin's."""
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
        """Origin's tip; None if it has no such branch yet."""
        if git_or_none(self._root, "remote", "get-url", "origin") is None:
            raise GitError("This repository has no remote named origin to keep the history on. Add one.")
        listed = git(self._root, "ls-remote", "origin", _LOCAL).splitlines()
        if not any(line.endswith(f"\t{_LOCAL}") for line in listed):
            return None
        git(self._root, *_FETCH, "origin", f"+{_LOCAL}:{_FETCHED}")
        return commit_of(self._root, _FETCHED)

    def push(self) -> int:
        """Returns how many records origin lacked. It never forces, so it cannot lose another job's."""
        theirs = self.pull()
        for attempts_left in reversed(range(_ATTEMPTS)):
            ours = commit_of(self._root, _LOCAL)
            known = self._files(theirs) if theirs else {}
            new = (
                {path: blob for path, blob in self._files(ours).items() if path not in known} if ours else {}
            )
            if not ours or not new:
                break
            if theirs and not self.precedes(theirs, ours):
                entries = "".join(f"M 100644 {blob} {path}\n" for path, blob in new.items())
                self._commit("Merge records", [theirs, ours], entries.encode())
            try:
                git(
                    self._root,
                    "push",
                    "--quiet",
                    "--no-verify",
                    "--no-follow-tags",
                    "origin",
                    f"{_LOCAL}:{_LOCAL}",
                )
                return len(new)
            except GitError as error:
                time.sleep(random.random() / 2)
                before, theirs = theirs, self.pull()
                if theirs == before or not attempts_left:
                    raise GitError(
                        f"{error}\nThe job needs permission to push to the branch {NAME}."
                    ) from None
        return 0

    def deepen_to(self, commit: str) -> None:
        """A shallow clone lacks the commits that a drop is traced to."""
        for depth in (50, 1000):
            shallow = git(self._root, "rev-parse", "--is-shallow-repository") == "true"
            if shallow and not self.precedes(commit, "HEAD"):
                with suppress(GitError):  # the history then says that it cannot list them
                    git(
                        self._root,
                        *_FETCH,
                        f"--deepen={depth}",
                        "origin",
                        git(self._root, "rev-parse", "HEAD"),
                    )

    def precedes(self, earlier: str, later: str) -> bool:
        return git_or_none(self._root, "merge-base", "--is-ancestor", earlier, later) is not None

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
