"""GitHub and GitHub Enterprise."""

import re
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec import Struct

from evalsieve.forges.api import Refused
from evalsieve.forges.forge import Comment, Forge, LineComment, Protection, PullRequest, Spot, Status
from evalsieve.report.sanitize import one_line

_FOUR_BYTES = re.compile("[\U00010000-\U0010ffff]")  # refused in a status


class User(Struct):
    login: str


class Repository(Struct):
    full_name: str = ""
    default_branch: str = ""


class _Head(Struct):
    sha: str
    repo: Repository | None = None


class _PullRequest(Struct):
    head: _Head
    number: int = 0
    user: User | None = None


class _Comment(Struct):
    id: int
    body: str = ""
    user: User | None = None
    html_url: str = ""
    in_reply_to_id: int | None = None  # on the diff

    def to_comment(self) -> Comment:
        return Comment(self.id, self.user.login if self.user else "", self.body, self.html_url)


class _File(Struct):
    filename: str
    previous_filename: str | None = None
    patch: str = ""  # missing for a large one


class _Permission(Struct):
    permission: str


class _Rule(Struct):
    type: str
    parameters: dict[str, Any] = {}


class _Branch(Struct):
    protected: bool = False  # by a ruleset too
    protection: dict[str, Any] = {}


class _Requirements(NamedTuple):
    """What rulesets, or classic branch protection, require. None means that it cannot be read."""

    checks: list[str] | None
    code_owners: bool | None

    def requires(self, status: str) -> bool | None:
        return None if self.checks is None else status.lower() in map(str.lower, self.checks)


class GitHub(Forge):
    _job_logins: tuple[str, ...] = ("github-actions[bot]",)

    def _headers(self, token: str) -> dict[str, str]:
        return {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }

    async def own_logins(self) -> tuple[str, ...]:
        try:
            return ((await self._api.get("/user", User)).login,)
        except Refused:  # a job's token has no user; a bad token is refused by the next request too
            return self._job_logins

    async def pull_request(self, number: int) -> PullRequest:
        found = await self._api.get(f"{self._repository}/pulls/{number}", _PullRequest)
        return PullRequest(found.head.sha, found.user.login if found.user else "")

    async def pull_requests_at(self, repository: str, branch: str, commit: str) -> list[int]:
        """Returns the open pull requests whose head is this commit, on this branch of this repository."""
        head = f"{repository.partition('/')[0]}:{branch}"
        pulls = await self._api.pages(f"{self._repository}/pulls", _PullRequest, head=head, state="open")
        return [
            pull.number
            for pull in pulls
            if pull.head.sha == commit and pull.head.repo and pull.head.repo.full_name == repository
        ]

    async def comments(self, number: int) -> list[Comment]:
        found = await self._api.pages(f"{self._repository}/issues/{number}/comments", _Comment)
        return [comment.to_comment() for comment in found]

    async def add_comment(self, number: int, body: str) -> Comment:
        path = f"{self._repository}/issues/{number}/comments"
        response = await self._api.send("POST", path, {"body": body}, idempotent=False)
        return self._api.read(response, _Comment).to_comment()

    async def edit_comment(self, number: int, comment: int, body: str) -> None:
        await self._api.send("PATCH", f"{self._repository}/issues/comments/{comment}", {"body": body})

    async def patch(self, number: int, path: str) -> tuple[str, str]:
        try:
            files = await self._api.pages(f"{self._repository}/pulls/{number}/files", _File)
        except Refused:
            files = []
        return next(((f.previous_filename or path, f.patch) for f in files if f.filename == path), (path, ""))

    async def line_comments(self, number: int) -> list[LineComment]:
        found = await self._api.pages(f"{self._repository}/pulls/{number}/comments", _Comment)
        answered = {comment.in_reply_to_id for comment in found}
        return [
            LineComment(each.id, each.to_comment().author, each.body, "", each.id in answered)
            for each in found
            if not each.in_reply_to_id
        ]

    async def add_line_comment(self, number: int, spot: Spot, body: str) -> None:
        payload = {
            "body": body,
            "commit_id": spot.commit,
            "path": spot.path,
            "line": spot.end_line,
            "side": "RIGHT",
        }
        if spot.line < spot.end_line:
            payload |= {"start_line": spot.line, "start_side": "RIGHT"}
        await self._api.send("POST", f"{self._repository}/pulls/{number}/comments", payload, idempotent=False)

    async def withdraw_line_comment(self, number: int, comment: LineComment, notice: str) -> None:
        """The REST API cannot resolve a thread, and an open one can hold up the merge."""
        path = f"{self._repository}/pulls/comments/{comment.id}"
        if comment.has_replies:
            await self._api.send("PATCH", path, {"body": notice})
        else:
            await self._api.send("DELETE", path)

    def suggestion_language(self, spot: Spot) -> str | None:
        return "suggestion"

    async def set_status(self, commit: str, status: Status) -> None:
        description = one_line(_FOUR_BYTES.sub("?", status.description), 140)
        payload = {"context": status.name, "state": status.state, "description": description}
        link = {"target_url": status.url} if status.url else {}
        await self._api.send("POST", f"{self._repository}/statuses/{commit}", payload | link)

    async def can_write(self, login: str) -> bool:
        path = f"{self._repository}/collaborators/{quote(login, safe='')}/permission"
        try:
            return (await self._api.get(path, _Permission)).permission in ("admin", "write")
        except Refused as error:
            if error.status == 404:
                return False
            raise

    async def protection(self, statuses: list[str]) -> Protection:
        """Reads both rulesets and classic protection, since a requirement in either one applies."""
        branch = (await self._api.get(self._repository, Repository)).default_branch
        both = await self._rulesets(quote(branch)), await self._classic(quote(branch))
        required = [_any_or_unknown(*(one.requires(status) for one in both)) for status in statuses]
        return Protection(branch, required, _any_or_unknown(*(one.code_owners for one in both)))

    async def _rulesets(self, branch: str) -> _Requirements:
        try:
            rules = await self._api.pages(f"{self._repository}/rules/branches/{branch}", _Rule)
        except Refused:
            return _Requirements(None, None)
        return _Requirements(
            [c["context"] for rule in rules for c in rule.parameters.get("required_status_checks", [])],
            any(rule.parameters.get("require_code_owner_review") for rule in rules),
        )

    async def _classic(self, branch: str) -> _Requirements:
        path = f"{self._repository}/branches/{branch}"
        checks = None
        try:
            found = await self._api.get(path, _Branch)
            if not found.protection.get("enabled", found.protected):
                return _Requirements([], False)
            checks = _checks(found.protection) if found.protection else None
            details = await self._api.get(f"{path}/protection", dict[str, Any])
        except Refused:  # only administrators may read the details
            return _Requirements(checks, None)
        reviews = details.get("required_pull_request_reviews") or {}
        return _Requirements(checks or _checks(details), bool(reviews.get("require_code_owner_reviews")))


def _checks(protection: dict[str, Any]) -> list[str]:
    return list((protection.get("required_status_checks") or {}).get("contexts", []))


def _any_or_unknown(*answers: bool | None) -> bool | None:
    return any(answers) or (None if None in answers else False)
