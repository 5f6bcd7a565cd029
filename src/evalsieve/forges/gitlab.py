"""GitLab."""

from urllib.parse import quote

from msgspec import Struct

from evalsieve.errors import Outage
from evalsieve.forges.api import Refused, StatusTransitionRefused
from evalsieve.forges.forge import Comment, Forge, LineComment, Protection, PullRequest, Spot, Status
from evalsieve.report.sanitize import one_line

_LONGEST_FIELD = 255
_DEVELOPER = 30


class _User(Struct):
    username: str
    access_level: int = 0


class _MergeRequest(Struct):
    sha: str
    author: _User
    diff_refs: dict[str, str | None] | None = None  # base_sha, start_sha and head_sha


class _Note(Struct):
    id: int
    body: str = ""
    author: _User | None = None
    system: bool = False


class _Discussion(Struct):
    id: str
    notes: list[_Note]


class _Diff(Struct):
    old_path: str
    new_path: str
    diff: str = ""


class _Project(Struct):
    default_branch: str
    only_allow_merge_if_pipeline_succeeds: bool | None = None
    allow_merge_on_skipped_pipeline: bool | None = None


class _ProtectedBranch(Struct):
    code_owner_approval_required: bool | None = None  # absent from the free tier


class GitLab(Forge):
    def _headers(self, token: str) -> dict[str, str]:
        return {"PRIVATE-TOKEN": token}

    async def own_logins(self) -> tuple[str, ...]:
        return ((await self._api.get("/user", _User)).username,)

    async def pull_request(self, number: int) -> PullRequest:
        found = await self._api.get(f"{self._repository}/merge_requests/{number}", _MergeRequest)
        return PullRequest(found.sha, found.author.username)

    async def comments(self, number: int) -> list[Comment]:
        notes = await self._api.pages(self._notes(number), _Note)
        return [self._to_comment(number, note) for note in reversed(notes) if not note.system]

    async def add_comment(self, number: int, body: str) -> Comment:
        response = await self._api.send("POST", self._notes(number), {"body": body}, idempotent=False)
        return self._to_comment(number, self._api.read(response, _Note))

    async def edit_comment(self, number: int, comment: int, body: str) -> None:
        await self._api.send("PUT", f"{self._notes(number)}/{comment}", {"body": body})

    async def patch(self, number: int, path: str) -> tuple[str, str]:
        try:
            diffs = await self._api.pages(f"{self._repository}/merge_requests/{number}/diffs", _Diff)
        except Refused:  # before GitLab 15.7
            diffs = []
        return next(((each.old_path, each.diff) for each in diffs if each.new_path == path), (path, ""))

    async def line_comments(self, number: int) -> list[LineComment]:
        return [
            LineComment(first.id, first.author.username, first.body, thread.id, len(thread.notes) > 1)
            for thread in await self._api.pages(self._discussions(number), _Discussion)
            for first in thread.notes[:1]
            if first.author and not first.system
        ]

    async def add_line_comment(self, number: int, spot: Spot, body: str) -> None:
        """An unchanged line needs its number on both sides, and an added one only on the new."""
        request = await self._api.get(f"{self._repository}/merge_requests/{number}", _MergeRequest)
        position = {
            **(request.diff_refs or {}),
            "position_type": "text",
            "old_path": spot.old_path,
            "new_path": spot.path,
            "new_line": spot.end_line,
            **({"old_line": spot.old_line} if spot.old_line else {}),
        }
        if position.get("head_sha") != spot.commit:
            raise Outage("GitLab's diff is of another commit.")
        await self._api.send(
            "POST", self._discussions(number), {"body": body, "position": position}, idempotent=False
        )

    async def withdraw_line_comment(self, number: int, comment: LineComment, notice: str) -> None:
        thread = f"{self._discussions(number)}/{comment.thread}"
        await self._api.send("PUT", thread, {"resolved": True})
        await self._api.send("PUT", f"{thread}/notes/{comment.id}", {"body": notice})

    def suggestion_language(self, spot: Spot) -> str | None:
        return f"suggestion:-{spot.end_line - spot.line}+0"

    async def set_status(self, commit: str, status: Status) -> None:
        """Adds the status to this job's pipeline. On another commit, it would make one that could pass alone."""
        payload: dict[str, object] = {
            "name": status.name,
            "state": "failed" if status.state in ("failure", "error") else status.state,
            "description": one_line(status.description, _LONGEST_FIELD),
        }
        if status.url and len(status.url) <= _LONGEST_FIELD:
            payload["target_url"] = status.url
        if (pipeline := self._environ.get("CI_PIPELINE_ID", "")).isdecimal():
            payload["pipeline_id"] = int(pipeline)
        project = self._environ.get("CI_PROJECT_ID") or self.address.repository
        path = f"/projects/{project}/statuses/{self._environ.get('CI_COMMIT_SHA') or commit}"
        try:
            await self._api.send("POST", path, payload)
        except StatusTransitionRefused:
            if status.state != "pending":  # for pending, it means that the status is pending already
                raise

    async def can_write(self, login: str) -> bool:
        members = await self._api.pages(f"{self._repository}/members/all", _User, query=login)
        return any(member.username == login and member.access_level >= _DEVELOPER for member in members)

    async def protection(self, statuses: list[str]) -> Protection:
        """GitLab requires the pipeline as a whole, and a status is part of it."""
        project = await self._api.get(self._repository, _Project)
        enforced = (
            project.only_allow_merge_if_pipeline_succeeds and not project.allow_merge_on_skipped_pipeline
        )
        path = f"{self._repository}/protected_branches/{quote(project.default_branch, safe='')}"
        try:
            owners = (await self._api.get(path, _ProtectedBranch)).code_owner_approval_required
        except Refused:
            owners = None
        return Protection(project.default_branch, [enforced] * len(statuses), owners)

    def _discussions(self, number: int) -> str:
        return f"{self._repository}/merge_requests/{number}/discussions"

    def _notes(self, number: int) -> str:
        return f"{self._repository}/merge_requests/{number}/notes"

    def _to_comment(self, number: int, note: _Note) -> Comment:
        page = self._environ.get("CI_MERGE_REQUEST_PROJECT_URL") or self.address.page
        url = f"{page}/-/merge_requests/{number}#note_{note.id}"
        return Comment(note.id, note.author.username if note.author else "", note.body, url)
