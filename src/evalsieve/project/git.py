"""Runs git commands, without changing the checkout or depending on the user's language."""

import os
import re
import subprocess
from pathlib import Path

from evalsieve.errors import GitError

_INSTALLED = ("node_modules/", "site-packages/", "__pycache__/", "*.egg-info/")
_ENVIRONMENT_MARKS = ("/pyvenv.cfg", "/conda-meta/history")
_VENV_PART = re.compile(r"(?i)pyvenv\.cfg|bin|scripts|lib(64)?|include|share|etc|cachedir\.tag|\..*")


def git_bytes(folder: Path, *arguments: str, feed: bytes = b"") -> bytes:
    """Runs git with `feed` as its standard input, and returns its output. Raises GitError if it fails."""
    environ = {**os.environ, "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=environ, input=feed, capture_output=True)
    except FileNotFoundError:
        raise GitError(
            "git is not installed. Install it, or use `evalsieve run`, which needs none."
        ) from None
    if done.returncode:
        stderr = os.fsdecode(done.stderr).strip()
        raise GitError(f"`git {arguments[0]}` failed: {stderr}", stderr)
    return done.stdout


def git(folder: Path, *arguments: str) -> str:
    """Runs git, and returns its output as text without the final newline."""
    return os.fsdecode(git_bytes(folder, *arguments)).removesuffix("\n")


def git_or_none(folder: Path, *arguments: str) -> str | None:
    """Like `git`, for a question to which git answers "no" by failing. Returns None then."""
    try:
        return git(folder, *arguments)
    except GitError:
        return None


def git_list(folder: Path, command: str, *arguments: str) -> list[str]:
    """Runs a git command that takes `-z`, and returns the entries that it lists."""
    return git(folder, command, "-z", *arguments).split("\0")[:-1]


def git_files(root: Path, *arguments: str) -> list[str]:
    """Runs `git ls-files --others` under the ignore rules, which cover installed packages even if none says so."""
    listing = ["--others", "--exclude-standard", *(f"--exclude={pattern}" for pattern in _INSTALLED)]
    marks = git_list(root, "ls-files", *listing, *(f"*{mark}" for mark in _ENVIRONMENT_MARKS))
    folders = [
        path.removesuffix(mark) for path in marks for mark in _ENVIRONMENT_MARKS if path.endswith(mark)
    ]
    environments = (folder for folder in folders if not _may_hold_source(root, folder))
    escaped = (re.sub(r"[*?\[\\]", r"\\\g<0>", folder) for folder in environments)
    return git_list(root, "ls-files", *listing, *(f"--exclude=/{folder}/" for folder in escaped), *arguments)


def _may_hold_source(root: Path, environment: str) -> bool:
    """Whether an environment shares its folder with other files, as after `python -m venv .`."""
    folder = root / environment
    if (folder / "pyvenv.cfg").exists() and not all(_VENV_PART.fullmatch(p.name) for p in folder.iterdir()):
        return True
    return bool(git_list(root, "ls-files", "--", f":(literal){environment}"))


def repository_root(folder: Path) -> Path:
    """Returns the root of the checkout that holds `folder`. Raises GitError if there is none."""
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()
    except GitError as error:
        if "not a git repository" not in error.stderr:  # LC_ALL=C keeps git's messages in English
            raise
        raise GitError(
            f"{folder} is not in a git repository, so there is no base to compare with. "
            "Run `git init` and commit, or use `evalsieve run`, which needs no git."
        ) from None


def commit_of(root: Path, ref: str) -> str | None:
    """Returns the full hash of the commit that `ref` names, or None if there is none."""
    return git_or_none(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


def is_ancestor(root: Path, earlier: str, later: str) -> bool:
    return git_or_none(root, "merge-base", "--is-ancestor", earlier, later) is not None


def is_shallow(root: Path) -> bool:
    return git(root, "rev-parse", "--is-shallow-repository") == "true"


def has_edits(root: Path) -> bool:
    """Returns whether a tracked file differs from HEAD."""
    return bool(git(root, "status", "--porcelain", "--untracked-files=no"))


def resolve_base(root: Path, ref: str | None) -> str:
    """Returns the commit to compare with: a branch's merge base with HEAD, or any other ref's own commit."""
    ref = _default_branch(root) if ref is None else ref
    for name in (ref, f"origin/{ref}"):
        if commit := commit_of(root, name):
            full_name = git_or_none(root, "rev-parse", "--symbolic-full-name", name) or ""
            if not full_name.startswith(("refs/heads/", "refs/remotes/")) and name != "FETCH_HEAD":
                return commit
            if shared := _merge_base(root, commit, full_name, _upstreams(root, name, full_name)):
                return shared
            raise GitError(
                f"--base {ref} shares no history with HEAD. In a shallow clone, run `git fetch --unshallow`."
            )
    raise GitError(f"--base {ref!r} is not a branch, tag or commit here. Check its spelling, or fetch it.")


def _upstreams(root: Path, name: str, full_name: str) -> list[str]:
    """Returns the commits of a local branch's remote copies."""
    branch = full_name.removeprefix("refs/heads/")
    if branch == full_name or name in ("HEAD", "@"):
        return []
    copies = (commit_of(root, ref) for ref in (f"refs/remotes/origin/{branch}", f"{branch}@{{upstream}}"))
    return list(filter(None, copies))


def _merge_base(root: Path, commit: str, full_name: str, upstreams: list[str]) -> str | None:
    """Returns the latest commit that HEAD shares with a branch or its remote copies, since either may be stale."""
    shared = git_or_none(root, "merge-base", "HEAD", commit, *upstreams)
    if not upstreams or shared != commit_of(root, "HEAD"):
        return shared
    if git_or_none(root, "symbolic-ref", "HEAD") not in (None, full_name) and has_edits(root):
        return shared  # a new branch, whose edits are not yet committed
    # Commits not yet pushed are part of the change.
    return git_or_none(root, "merge-base", "HEAD", *upstreams) or shared


def _default_branch(root: Path) -> str:
    for name in ("origin/HEAD", "origin/main", "main", "origin/master", "master"):
        if commit_of(root, name):
            return name
    raise GitError("Found no default branch (origin/HEAD, main or master). Name the base with --base REF.")
