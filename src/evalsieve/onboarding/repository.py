"""Detects a checkout's forge (GitHub, GitLab or Gitea), its CI folder and its default branch."""

import re
from pathlib import Path
from typing import NamedTuple

from evalsieve.forges.event import ForgeName
from evalsieve.project.git import git_or_none

GITLAB_PIPELINE = ".gitlab-ci.yml"
# A forge reads only the first of these that exists.
_WORKFLOW_FOLDERS: dict[ForgeName, tuple[str, ...]] = {
    "github": (".github/workflows",),
    "gitea": (".forgejo/workflows", ".gitea/workflows", ".github/workflows"),
    "gitlab": (),
}
_USUAL_FOLDERS: dict[ForgeName, str] = {
    "github": ".github/workflows",
    "gitea": ".gitea/workflows",
    "gitlab": ".gitlab",
}
_REMOTES = (
    re.compile(r"(?P<scheme>https?)://(?:[^/]*@)?(?P<host>[^/]+)/(?P<path>.+)"),
    re.compile(r"(?:ssh|git)://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?/(?P<path>.+)"),
    re.compile(r"(?:[^/]*@)?(?P<host>[^/:]{2,}):(?!//)/?(?P<path>.+)"),
)


class Remote(NamedTuple):
    server: str  # an HTTP(S) URL, without credentials
    path: str


def parse_remote(url: str) -> Remote | None:
    """Splits a git remote's URL into its server and repository path. Returns None for a local path."""
    if match := next(filter(None, (pattern.fullmatch(url) for pattern in _REMOTES)), None):
        scheme = match.groupdict().get("scheme", "https")
        return Remote(f"{scheme}://{match['host']}", match["path"].rstrip("/").removesuffix(".git"))
    return None


def origin(root: Path) -> Remote | None:
    return parse_remote(git_or_none(root, "config", "remote.origin.url") or "")


def detect_forge(root: Path) -> ForgeName:
    """Guesses the forge from the `origin` remote and the CI files that exist. The default is GitHub."""
    server = remote.server if (remote := origin(root)) else ""
    if "github" in server:
        return "github"
    if "gitlab" in server or (root / GITLAB_PIPELINE).exists():
        return "gitlab"
    if re.search("gitea|forgejo|codeberg", server) or any(
        (root / f).is_dir() for f in (".gitea", ".forgejo")
    ):
        return "gitea"
    return "github"


def workflow_folder(root: Path, forge: ForgeName) -> str:
    """Returns the folder in which the forge will find a new CI file."""
    return next((f for f in _WORKFLOW_FOLDERS[forge] if (root / f).is_dir()), _USUAL_FOLDERS[forge])


def default_branch(root: Path) -> str:
    if name := git_or_none(root, "symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
        return name.removeprefix("origin/")
    for name in ("main", "master"):
        if git_or_none(root, "show-ref", name):
            return name
    return git_or_none(root, "branch", "--show-current") or "main"
