"""Gitea and Forgejo, whose API follows GitHub's."""

from fnmatch import fnmatchcase
from itertools import count
from urllib.parse import quote

from msgspec import Struct

from evalsieve.forges.api import Refused
from evalsieve.forges.forge import LineComment, Protection, Spot
from evalsieve.forges.github import GitHub, Repository, User


class _Branch(Struct):
    protected: bool
    enable_status_check: bool = False
    status_check_contexts: list[str] | None = None  # globs
    effective_branch_protection_name: str = ""  # shown only to administrators


class _Rule(Struct):
    block_on_official_review_requests: bool


class _Review(Struct):
    id: int
    body: str = ""
    user: User | None = None
    comments_count: int = 0


class _ReviewComment(Struct):
    id: int
    body: str = ""
    user: User | None = None


class Gitea(GitHub):
    _job_logins = ("gitea-actions", "forgejo-actions")

    def _headers(self, token: str) -> dict[str, str]:
        return {"Authorization": f"token {token}"}

    async def patch(self, number: int, path: str) -> tuple[str, str]:
        """Gitea's API gives no hunks. None is needed: its jobs check out the head, so line numbers match."""
        return path, ""

    async def line_comments(self, number: int) -> list[LineComment]:
        """We post each as a review with no text and one comment. Gitea adds replies to that review."""
        reviews = f"{self._repository}/pulls/{number}/reviews"
        found = []
        for review in await self._reviews(reviews):
            if review.comments_count and not review.body:
                comments = await self._api.get(f"{reviews}/{review.id}/comments", list[_ReviewComment])
                found += [
                    LineComment(first.id, first.user.login, first.body, str(review.id), len(comments) > 1)
                    for first in sorted(comments, key=lambda comment: comment.id)[:1]
                    if first.user
                ]
        return found

    async def _reviews(self, path: str) -> list[_Review]:
        """This list has pages but no `Link` to the next, and the server chooses their size."""
        found: dict[int, _Review] = {}
        for page in count(1):
            more = {each.id: each for each in await self._api.get(f"{path}?page={page}", list[_Review])}
            if more.keys() <= found.keys():
                break
            found |= more
        return list(found.values())

    async def add_line_comment(self, number: int, spot: Spot, body: str) -> None:
        comment = {"path": spot.path, "body": body, "new_position": spot.end_line}
        payload = {"event": "COMMENT", "commit_id": spot.commit, "comments": [comment]}
        await self._api.send("POST", f"{self._repository}/pulls/{number}/reviews", payload, idempotent=False)

    async def withdraw_line_comment(self, number: int, comment: LineComment, notice: str) -> None:
        if comment.has_replies:
            await self.edit_comment(number, comment.id, notice)
        else:
            await self._api.send("DELETE", f"{self._repository}/pulls/{number}/reviews/{comment.thread}")

    def suggestion_language(self, spot: Spot) -> str | None:
        return None

    async def can_write(self, login: str) -> bool:
        """Only administrators may ask for another's permission, but anyone may ask who can be assigned."""
        return User(login) in await self._api.get(f"{self._repository}/assignees", list[User])

    async def protection(self, statuses: list[str]) -> Protection:
        name = (await self._api.get(self._repository, Repository)).default_branch
        branch = await self._api.get(f"{self._repository}/branches/{quote(name)}", _Branch)
        patterns = (branch.enable_status_check and branch.status_check_contexts) or []
        required: list[bool | None] = [any(fnmatchcase(s, glob) for glob in patterns) for s in statuses]
        if not branch.protected:
            return Protection(name, required, False)
        rule_name = quote(branch.effective_branch_protection_name or name, safe="")
        try:
            rule = await self._api.get(f"{self._repository}/branch_protections/{rule_name}", _Rule)
        except Refused:
            return Protection(name, required, None)
        return Protection(name, required, rule.block_on_official_review_requests)
