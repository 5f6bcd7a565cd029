"""Posts a result: the sticky comment, the statuses, and comments on the guilty lines."""

from collections.abc import Awaitable, Mapping
from typing import NamedTuple

from evalsieve.digest import digest
from evalsieve.errors import EvalsieveError, InputError, Outage
from evalsieve.forges.address import run_id
from evalsieve.forges.api import RateLimited, Refused
from evalsieve.forges.event import Event
from evalsieve.forges.forge import Forge, State, Status
from evalsieve.forges.github import GitHub
from evalsieve.forges.line_comments import LineComments
from evalsieve.forges.review import WAITING
from evalsieve.forges.sticky import (
    Marker,
    StickyComment,
    empty_checkbox,
    find_sticky_comments,
    is_confirmed,
    review_status_name,
    split_checkbox,
    status_name,
    with_checkbox,
)
from evalsieve.redaction import Redactor
from evalsieve.report.case_order import flipped
from evalsieve.report.headline import headline
from evalsieve.report.markdown import Links, render_markdown
from evalsieve.result.model import Result

_STATES: dict[str, State] = {"pass": "success", "fail": "failure", "error": "error"}
_RESERVED_LENGTH = 1_000  # room for the notice and the checkbox
_FROM_A_FORK = "> This result comes from a fork's run, which the fork controls. It is not verified."
_BY_JOB = "To confirm, run the manual `evalsieve-review` job of this pipeline. Ticking the box does nothing."


class PublishReport(NamedTuple):
    """What was posted, and what could not be."""

    comment_url: str
    notes: list[str]
    failures: list[EvalsieveError]  # of the parts that were not posted


class Publisher:
    """Posts each part even if another fails, since each may have to replace an earlier pass."""

    def __init__(
        self,
        forge: Forge,
        event: Event,
        result: Result,
        links: Links,
        author: str | None,
        environ: Mapping[str, str],
    ) -> None:
        self._forge, self._event, self._result = forge, event, result
        self._links, self._author = links, author
        self._redact = Redactor(environ)
        self._relayed = event.kind == "relay"
        self._marker = Marker(
            result.project, event.head, int(event.run or run_id(environ)), self._examples_digest()
        )
        self._url = ""  # of the comment, once it is posted
        self._is_update = False  # it replaced an earlier comment
        self._superseded = False  # a later run or commit has taken over, so nothing is posted
        self._confirmed = False  # a reviewer has already confirmed these very examples
        self._notes: list[str] = []
        self._failures: list[EvalsieveError] = []

    async def publish(self) -> PublishReport:
        if self._event.kind in ("pull_request", "relay"):
            await self._try(self._comment())
        if not self._superseded:
            for status in self._statuses():
                await self._try(self._set_status(status))
        if self._url and not self._relayed and self._event.number:  # a fork could forge a suggestion
            await self._comment_on_lines(self._event.number)
        return PublishReport(self._url, self._notes, self._failures)

    async def _comment_on_lines(self, number: int) -> None:
        """The verdict is already posted, so a failure here is only noted."""
        if not (self._result.blame or (self._is_update and self._result.verdict == "pass")):
            return
        comments = LineComments(self._forge, number, self._event.head, self._result, self._redact)
        try:
            async for note in comments.update(self._author):
                self._notes.append(note)
        except EvalsieveError as error:
            self._notes.append(f"The comments on the guilty lines could not be updated. {error}")

    async def _try(self, part: Awaitable[None]) -> None:
        try:
            await part
        except EvalsieveError as error:
            self._failures.append(error)

    async def _comment(self) -> None:
        for number in await self._pull_requests():
            try:
                await self._update_or_add_comment(number)
            except RateLimited:
                raise
            except Outage:  # a comment may have been made all the same, so look again before adding one
                await self._update_or_add_comment(number)
            except Refused as error:
                if error.status != 404:  # someone may have just deleted the comment
                    raise
                await self._update_or_add_comment(number)

    async def _pull_requests(self) -> list[int]:
        """Returns the pull requests to comment on. For a relay it asks the forge, and never trusts the fork."""
        event = self._event
        if event.number:
            return [event.number]
        if not isinstance(self._forge, GitHub):
            raise InputError("GitLab has no workflow_run event.")
        numbers = await self._forge.pull_requests_at(event.head_repository, event.head_branch, event.head)
        if not numbers:
            self._superseded = True
            self._notes.append(
                "No open pull request is at this run's commit any more, so nothing was posted."
            )
        return numbers

    async def _update_or_add_comment(self, number: int) -> None:
        found = await find_sticky_comments(self._forge, number, self._author)
        ours = [sticky for sticky in found if sticky.marker.belongs_to(self._marker.project)]
        if any(s.marker.head == self._marker.head and s.marker.run > self._marker.run > 0 for s in ours):
            self._superseded = True
            self._notes.append("A later run has reported on this commit, so nothing was posted.")
        elif (await self._forge.pull_request(number)).head != self._event.head:
            self._notes.append("The pull request has a newer commit, so its comment was left alone.")
        elif ours:
            for sticky in ours:
                await self._forge.edit_comment(number, sticky.comment.id, self._body(sticky))
            self._url, self._is_update = ours[0].comment.url, True
            self._notes.append(f"Updated the comment: {self._url}")
        elif self._marker.examples or _is_worth_a_comment(self._result):
            await self._add_comment(number)
        else:
            self._notes.append("The change affects no eval, so no comment was posted.")

    async def _add_comment(self, number: int) -> None:
        comment = await self._forge.add_comment(number, self._body(None))
        self._url = comment.url
        self._notes.append(f"Posted the comment: {self._url}")
        if comment.author.endswith("[bot]") and comment.author not in (self._author, "github-actions[bot]"):
            self._notes.append(
                f"Pass --author '{comment.author}', or the next run will not find this comment."
            )

    def _body(self, earlier: StickyComment | None) -> str:
        box = empty_checkbox() if self._marker.examples else ""
        # A rerun with the same examples leaves the review's status as it is, so a forged tick gains nothing.
        if earlier and earlier.marker == self._marker and is_confirmed(earlier.comment.body):
            self._confirmed, box = True, split_checkbox(earlier.comment.body)[1]
        room = self._forge.comment_limit - _RESERVED_LENGTH - len(str(self._marker))
        parts = [
            f"{self._marker}\n{self._redact(render_markdown(self._result, self._links, room)).rstrip()}",
            _FROM_A_FORK if self._relayed else "",
            _BY_JOB if box and self._forge.address.forge == "gitlab" else "",
        ]
        return with_checkbox("\n\n".join(filter(None, parts)), box)

    def _examples_digest(self) -> str:
        """Returns a digest of the examples that a reviewer must read, or "" if no review is needed.

        A fork could hide its flipped examples, so a relayed result always needs a reviewer.
        """
        cases = flipped(self._result)
        if self._result.review == "optional" or not (cases or self._relayed):
            return ""
        return digest([[suite.name, case] for suite, case in cases]).hex()[:12]

    def _statuses(self) -> list[Status]:
        result, link = self._result, self._url or self._links.report
        verdict = Status(
            status_name(result.project), _STATES[result.verdict], self._redact(headline(result)), link
        )
        statuses = [] if self._relayed else [verdict]  # a fork controls a relayed verdict
        name = review_status_name(result.project)
        if result.review == "optional" or self._confirmed:
            return statuses
        if self._event.kind == "merge_queue":
            return [*statuses, Status(name, "success", "Examples are read before the merge queue", link)]
        if self._event.kind in ("pull_request", "relay") and self._marker.examples:
            return [Status(name, "pending", WAITING, link), *statuses]
        if self._event.kind == "pull_request" and result.verdict != "error":
            return [*statuses, Status(name, "success", "No example flipped", link)]
        return statuses

    async def _set_status(self, status: Status) -> None:
        if not self._event.head:
            raise InputError(
                "The CI environment names no commit (GITHUB_SHA or CI_COMMIT_SHA) for the status."
            )
        await self._forge.set_status(self._event.head, status)
        self._notes.append(f"Set the status {status.name} to {status.state}.")


def _is_worth_a_comment(result: Result) -> bool:
    touched = any(suite.affected or suite.cases or suite.edits for suite in result.suites)
    return result.verdict != "pass" or touched or bool(result.accepted)
