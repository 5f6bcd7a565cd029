"""The interface that each forge implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Literal, NamedTuple

from evalsieve.forges.address import Address
from evalsieve.forges.api import Api
from evalsieve.providers.http import Http

State = Literal["success", "failure", "error", "pending"]


class Comment(NamedTuple):
    id: int
    author: str
    body: str
    url: str


class LineComment(NamedTuple):
    """The comment that starts a thread on the diff."""

    id: int
    author: str
    body: str
    thread: str  # what the forge files it under, if anything
    has_replies: bool


class Spot(NamedTuple):
    """Lines of a file at a pull request's head."""

    commit: str
    path: str
    line: int
    end_line: int
    old_path: str
    old_line: int | None  # `end_line` on base, if it is unchanged


class PullRequest(NamedTuple):
    head: str
    author: str


class Status(NamedTuple):
    """A commit status."""

    name: str
    state: State
    description: str
    url: str | None


class Protection(NamedTuple):
    """What the default branch requires before a merge. None means that this token cannot read it."""

    branch: str
    required: list[bool | None]  # for each status asked about
    code_owners: bool | None


class Forge(ABC):
    comment_limit = 65_536

    def __init__(self, address: Address, http: Http, environ: Mapping[str, str], variable: str) -> None:
        """`variable` names the environment variable that holds the token."""
        self.address, self._environ, self._repository = address, environ, address.repository_api
        self._api = Api(http, address.api, self._headers(environ[variable].strip()), variable)

    @abstractmethod
    def _headers(self, token: str) -> dict[str, str]: ...

    @abstractmethod
    async def own_logins(self) -> tuple[str, ...]:
        """Returns the user names under which this token's comments may appear."""

    async def comment_authors(self, named: str | None) -> set[str]:
        """Returns the lower-case logins whose comments count as ours: the `named` one, or else the token's."""
        return {login.lower() for login in ((named,) if named else await self.own_logins())}

    @abstractmethod
    async def pull_request(self, number: int) -> PullRequest:
        """Returns the pull request as it is now, which may be newer than the CI event."""

    @abstractmethod
    async def comments(self, number: int) -> list[Comment]:
        """Returns the pull request's comments, oldest first."""

    @abstractmethod
    async def add_comment(self, number: int, body: str) -> Comment: ...

    @abstractmethod
    async def edit_comment(self, number: int, comment: int, body: str) -> None: ...

    @abstractmethod
    async def patch(self, number: int, path: str) -> tuple[str, str]:
        """Returns a file's path on base, and its hunks. They are empty if the forge does not give them."""

    @abstractmethod
    async def line_comments(self, number: int) -> list[LineComment]: ...

    @abstractmethod
    async def add_line_comment(self, number: int, spot: Spot, body: str) -> None: ...

    @abstractmethod
    async def withdraw_line_comment(self, number: int, comment: LineComment, notice: str) -> None:
        """Deletes it, or replaces its text by `notice`. Nobody's reply is lost."""

    @abstractmethod
    def suggestion_language(self, spot: Spot) -> str | None:
        """Returns what makes a code block a suggested change of those lines. None if the forge has none."""

    @abstractmethod
    async def set_status(self, commit: str, status: Status) -> None: ...

    @abstractmethod
    async def can_write(self, login: str) -> bool:
        """Whether a user has write access to the repository."""

    @abstractmethod
    async def protection(self, statuses: list[str]) -> Protection:
        """Returns whether the default branch requires each of `statuses`, and code owners' approval."""
