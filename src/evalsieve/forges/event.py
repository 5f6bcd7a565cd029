"""What started this CI job, in the same terms for every forge."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from evalsieve.errors import InputError

ForgeName = Literal["github", "gitea", "gitlab"]


class Event(Struct, frozen=True, kw_only=True):
    # `relay` is GitHub's workflow_run: it carries the result of a job that could not write.
    kind: Literal["pull_request", "merge_queue", "push", "relay", "comment", "other"]
    head: str = ""  # the commit that a status belongs on
    number: int | None = None  # of the pull request
    base: str = ""  # a commit, as the event names it
    base_branch: str = ""  # the branch to merge into, if `base` may be stale or is absent
    head_repository: str = ""  # of a relay
    head_branch: str = ""  # of a relay
    run: str = ""  # the id of the run that a relay follows
    sender: str = ""  # who edited a comment
    comment: int | None = None
    body_before: str = ""
    body: str = ""


def forge_name(environ: Mapping[str, str]) -> ForgeName | None:
    if environ.get("GITEA_ACTIONS") or environ.get("FORGEJO_ACTIONS"):  # their runners set GITHUB_* too
        return "gitea"
    if environ.get("GITLAB_CI"):
        return "gitlab"
    return "github" if environ.get("GITHUB_ACTIONS") or environ.get("GITHUB_EVENT_NAME") else None


def read_event(environ: Mapping[str, str]) -> Event:
    if forge_name(environ) == "gitlab":
        return _gitlab_event(environ)
    path = environ.get("GITHUB_EVENT_PATH")
    try:
        return _actions_event(environ, msgspec.json.decode(Path(path).read_bytes()) if path else {})
    except (OSError, ValueError, KeyError, TypeError, AttributeError, msgspec.DecodeError) as error:
        raise InputError(
            f"GITHUB_EVENT_PATH ({path or 'not set'}) does not describe a "
            f"{environ.get('GITHUB_EVENT_NAME')} event ({type(error).__name__}: {error})."
        ) from None


def _actions_event(environ: Mapping[str, str], payload: dict[str, Any]) -> Event:
    name, commit = environ.get("GITHUB_EVENT_NAME", ""), environ.get("GITHUB_SHA", "")
    if name.startswith("pull_request"):
        pull = payload["pull_request"]
        return Event(
            kind="pull_request",
            number=int(pull.get("number") or payload["number"]),
            head=pull["head"]["sha"],
            base=pull.get("base", {}).get("sha", ""),
            base_branch=pull.get("base", {}).get("ref", ""),
        )
    if name == "merge_group":
        group = payload["merge_group"]
        return Event(kind="merge_queue", head=group.get("head_sha", commit), base=group["base_sha"])
    if name == "push" and not (ref := payload.get("ref", "")).startswith("refs/tags/"):
        default = payload.get("repository", {}).get("default_branch", "")
        protected = environ.get("GITHUB_REF_PROTECTED")
        return _push(commit, payload["before"], ref.removeprefix("refs/heads/"), default, protected)
    if name == "workflow_run":
        return _relay(payload["workflow_run"])
    if name == "issue_comment" and payload["issue"].get("pull_request"):
        return Event(
            kind="comment",
            number=int(payload["issue"]["number"]),
            sender=payload["sender"]["login"],
            comment=payload["comment"]["id"],
            body=payload["comment"]["body"],
            body_before=(payload.get("changes") or {}).get("body", {}).get("from", ""),
        )
    return Event(kind="other", head=commit)


def _relay(run: dict[str, Any]) -> Event:
    if run["event"] != "pull_request":
        raise InputError(f"This workflow follows a {run['event']} run, and only a pull request's is relayed.")
    return Event(
        kind="relay",
        head=run["head_sha"],
        head_repository=run["head_repository"]["full_name"],
        head_branch=run["head_branch"],
        run=str(run["id"]),
    )


def _gitlab_event(environ: Mapping[str, str]) -> Event:
    commit = environ.get("CI_COMMIT_SHA", "")
    if number := environ.get("CI_MERGE_REQUEST_IID"):
        # The two branch commits are named only where CI_COMMIT_SHA is a test merge.
        target = environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
        in_train = environ.get("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train"
        return Event(
            kind="merge_queue" if in_train else "pull_request",
            number=None if in_train else int(number),
            head=environ.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or commit,
            base=target or environ.get("CI_MERGE_REQUEST_DIFF_BASE_SHA", ""),
        )
    if environ.get("CI_PIPELINE_SOURCE") == "push" and (branch := environ.get("CI_COMMIT_BRANCH")):
        before, default = environ.get("CI_COMMIT_BEFORE_SHA", ""), environ.get("CI_DEFAULT_BRANCH", "")
        return _push(commit, before, branch, default, environ.get("CI_COMMIT_REF_PROTECTED"))
    return Event(kind="other", head=commit)


def _push(commit: str, before: str, branch: str, default: str, protected: str | None) -> Event:
    """Compares a topic branch with the default branch, so that a harmless push cannot turn a bad one green."""
    before = before if before.strip("0") else ""  # zeros: the push made the branch
    if default and branch != default and not (before and protected == "true"):
        return Event(kind="push", head=commit, base_branch=default)
    return Event(kind="push", head=commit, base=before)
