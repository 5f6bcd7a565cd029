"""The commit that a CI job compares with, fetched if the clone lacks it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from evalsieve.errors import GitError, InputError
from evalsieve.forges.event import Event, forge_name, read_event
from evalsieve.project.git import (
    commit_of,
    git,
    git_or_none,
    has_edits,
    is_shallow,
    resolve_base,
)

_DEEPER = ("--depth=50", "--depth=1000", "--unshallow")
_ADVICE = "Check out the whole history (`fetch-depth: 0`, or `GIT_DEPTH: 0` on GitLab), or pass --base."
# Git reads the token from the environment, so it is in no command line and no file.
_TOKEN_HELPER = '!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'


def ci_base(root: Path, environ: Mapping[str, str]) -> str | None:
    """Returns the CI event's base commit. None outside CI, and for events that have none, such as a schedule."""
    if not _is_ci_checkout(root, environ):
        return None
    event = read_event(environ)
    clone = _Clone(root, environ)
    try:
        if event.kind in ("pull_request", "merge_queue"):
            parents = clone.parents()
            if len(parents) == 2 and parents[1] == event.head:  # a test merge; the event's base may be older
                return clone.commit(parents[0])
        if event.kind == "pull_request":
            return _pull_request_base(clone, event)
        if event.kind not in ("push", "merge_queue"):
            return None
        if event.base_branch:
            return clone.merge_base(clone.branch(event.base_branch))
        if event.base:
            return clone.commit(event.base)
    except GitError as error:
        raise GitError(f"The base commit cannot be had. {error}\n{_ADVICE}") from None
    raise InputError("This push began the branch's history, so it has no base. Use `evalsieve run` for it.")


def explicit_base(root: Path, environ: Mapping[str, str], ref: str) -> str:
    """Returns the commit for `--base REF`. In CI, the event's base replaces one that would hide the change."""
    fetch_base(root, environ, ref)
    commit = resolve_base(root, ref)
    if not _is_ci_checkout(root, environ):
        return commit
    event, clone = read_event(environ), _Clone(root, environ)
    if event.kind == "pull_request":
        with suppress(GitError):  # a job that names its base may have no right to fetch
            _require_head(clone, event)
    if ref == "HEAD" and has_edits(root):  # the job's own edits are the change
        return commit
    is_stale = event.kind == "pull_request" and commit == event.base and commit.startswith(ref)
    if is_stale or commit in (clone.head, event.head):
        return ci_base(root, environ) or commit
    return commit


def fetch_commit(root: Path, environ: Mapping[str, str], sha: str) -> None:
    """In CI, fetches one commit if it can."""
    if _is_ci_checkout(root, environ):
        with suppress(GitError):
            _Clone(root, environ).fetch(sha)


def fetch_base(root: Path, environ: Mapping[str, str], ref: str) -> None:
    """In CI, fetches what `--base REF` needs. Failures are left for resolving REF to report."""
    if not _is_ci_checkout(root, environ):
        return
    clone = _Clone(root, environ)
    with suppress(GitError):
        clone.merge_base(clone.branch(ref.removeprefix("origin/")))
    for source in (f"refs/tags/{ref}:refs/tags/{ref}", ref):
        if not _resolves(root, ref):
            with suppress(GitError):
                clone.fetch(source)
    for depth in _DEEPER:  # such as HEAD~3
        if is_shallow(root) and not _resolves(root, ref):
            with suppress(GitError):
                clone.fetch(clone.head, depth=depth)


def _resolves(root: Path, ref: str) -> bool:
    return bool(commit_of(root, ref) or commit_of(root, f"origin/{ref}"))


def _is_ci_checkout(root: Path, environ: Mapping[str, str]) -> bool:
    """Whether `root` is the CI job's own checkout, and not another repository that the job made or cloned."""
    workspace = environ.get("GITHUB_WORKSPACE") or environ.get("CI_PROJECT_DIR") or root
    return forge_name(environ) is not None and root.resolve().is_relative_to(Path(workspace).resolve())


def _pull_request_base(clone: "_Clone", event: Event) -> str:
    if not event.base_branch and event.base:  # GitLab names the exact commit
        return clone.commit(event.base)
    _require_head(clone, event)
    with suppress(GitError):
        shared = clone.merge_base(clone.branch(event.base_branch))
        if shared != clone.head:  # equal on a rerun after the merge
            return shared
    return clone.merge_base(clone.commit(event.base))


def _require_head(clone: "_Clone", event: Event) -> None:
    if event.head in (clone.head, *clone.parents()):
        return
    if clone.merge_base(clone.commit(event.head)) != event.head:
        raise InputError(
            f"The checkout does not hold the pull request's head, {event.head[:7]}, so its changes would "
            "go unchecked. Run on the `pull_request` event, and leave the checkout's `ref` unset."
        )


class _Clone:
    """The CI job's clone, which may be shallow. Its methods fetch what they need."""

    def __init__(self, root: Path, environ: Mapping[str, str]) -> None:
        self._root = root
        self.head = git(root, "rev-parse", "HEAD")
        server = environ.get("GITHUB_SERVER_URL") if environ.get("GITHUB_TOKEN") else None
        self._options = ["-c", f"credential.{server}.helper={_TOKEN_HELPER}"] if server else []

    def parents(self) -> list[str]:
        """Returns HEAD's parents, read from the commit since a shallow clone hides them from `rev-list`."""
        header = git(self._root, "cat-file", "commit", "HEAD").partition("\n\n")[0]
        return re.findall(r"^parent (\w+)$", header, re.MULTILINE)

    def fetch(self, *sources: str, depth: str = "--depth=1") -> None:
        limit = [depth] if is_shallow(self._root) else []  # a depth would cut a full clone's history short
        flags = ["--quiet", "--no-tags", "--no-recurse-submodules", *limit, "--end-of-options"]
        try:
            git(self._root, *self._options, "fetch", *flags, "origin", *sources)
        except GitError as error:
            raise GitError(f"Fetching {sources[0]} failed: {error.stderr}", error.stderr) from None

    def commit(self, sha: str) -> str:
        if not commit_of(self._root, sha):
            self.fetch(sha)
        return git(self._root, "rev-parse", "--verify", "--end-of-options", f"{sha}^{{commit}}")

    def branch(self, name: str) -> str:
        remote = f"refs/remotes/origin/{name}"
        if name.startswith("HEAD"):
            raise GitError(f"{name} is not a branch.")
        try:  # even if it is here: a runner that keeps its workspace has an old one
            self.fetch(f"+refs/heads/{name}:{remote}")
        except GitError:
            if not commit_of(self._root, remote):
                raise
        return self.commit(remote)

    def merge_base(self, commit: str) -> str:
        for depth in _DEEPER:
            if not is_shallow(self._root) or self._reaches_merge_base(commit):
                break
            self.fetch(commit, self.head, depth=depth)
        if shared := git_or_none(self._root, "merge-base", commit, "HEAD"):
            return shared
        raise GitError(f"{commit[:7]} shares no history with HEAD.")

    def _reaches_merge_base(self, commit: str) -> bool:
        """False while either side is cut off above the common commit, which could hide a nearer one."""
        shared = git_or_none(self._root, "merge-base", commit, "HEAD")
        return bool(shared) and not git(
            self._root, "rev-list", "--max-parents=0", commit, "HEAD", f"^{shared}"
        )
