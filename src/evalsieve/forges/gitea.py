"""Gitea and Forgejo, whose API follows GitHub's."""

from fnmatch import fnmatchcase
from urllib.parse import quote

from msgspec import Struct

from evalsieve.forges.api import Refused
from evalsieve.forges.forge import Protection
from evalsieve.forges.github import GitHub, Repository, User


class _Branch(Struct):
    protected: bool
    enable_status_check: bool = False
    status_check_contexts: list[str] | None = None  # globs
    effective_branch_protection_name: str = ""  # shown only to administrators


class _Rule(Struct):
    block_on_official_review_requests: bool


class Gitea(GitHub):
    _job_logins = ("gitea-actions", "forgejo-actions")

    def _headers(self, token: str) -> dict[str, str]:
        return {"Authorization": f"token {token}"}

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
