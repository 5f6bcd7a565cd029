"""Comments on the lines that blame named, with the undo as a suggested change."""

import re
from collections.abc import AsyncIterator, Callable

from evalsieve.digest import digest
from evalsieve.errors import EvalsieveError
from evalsieve.forges.api import RateLimited
from evalsieve.forges.forge import Forge, Spot
from evalsieve.forges.patch import lines_in, start_of
from evalsieve.forges.sticky import status_name
from evalsieve.report.blame import GuiltyPart, guilty_parts, place
from evalsieve.report.markdown.syntax import MARKDOWN, fenced, verbatim
from evalsieve.report.sanitize import shortened
from evalsieve.result.model import Result

_MARKER = re.compile(r"<!-- evalsieve blame project=(\w+) edit=(\w+) -->")
_WITHDRAWN = "evalsieve no longer blames this line."
_MOST_COMMENTS = 5
_MOST_LINES = 100  # GitLab's limit on the lines that a suggestion replaces
_MOST_CHARACTERS = 20_000
_DIFF_LINES, _DIFF_WIDTH = 12, 400
_QUICK_ACTION = re.compile(r"^\s*/[a-z_]", re.MULTILINE | re.IGNORECASE)


class LineComments:
    """Each edit gets one comment, however often it is pushed and wherever it moves."""

    def __init__(
        self, forge: Forge, number: int, head: str, result: Result, redact: Callable[[str], str]
    ) -> None:
        self._forge, self._number, self._head = forge, number, head
        self._result, self._redact = result, redact
        self._project = digest(status_name(result.project)).hex()[:12]

    async def update(self, author: str | None) -> AsyncIterator[str]:
        """Adds and withdraws comments to match the result. Yields a line for the log for each."""
        logins = await self._forge.comment_authors(author)
        posted = [
            (match[2], comment)
            for comment in await self._forge.line_comments(self._number)
            if comment.author.lower() in logins
            and (match := _MARKER.match(comment.body))
            and match[1] == self._project
        ]
        parts = {_name_of(part): part for part in guilty_parts(self._result)}
        for name, part in list(parts.items())[:_MOST_COMMENTS]:
            if name not in dict(posted) and part.entries[0].file in ("edited", "added"):
                yield await self._add(name, part)
        for name, comment in posted:
            if name not in parts and self._result.verdict != "error":
                await self._forge.withdraw_line_comment(self._number, comment, _WITHDRAWN)
                yield "Withdrew the comment on a line that is no longer blamed."

    async def _add(self, name: str, part: GuiltyPart) -> str:
        culprit = part.entries[0]
        try:
            old_path, patch = await self._forge.patch(self._number, culprit.path)
            lines = lines_in(patch)
            if (start := start_of(culprit, lines, self._result.head == self._head)) is None:
                return f"{place(culprit)} was not found in the pull request's diff, so it has no comment."
            end = start + culprit.end_line - culprit.line
            old_line = lines[end].old if end in lines else None
            spot = Spot(self._head, culprit.path, start, end, old_path, old_line)
            marker = f"<!-- evalsieve blame project={self._project} edit={name} -->"
            await self._forge.add_line_comment(self._number, spot, f"{marker}\n{self._text(part, spot)}")
        except RateLimited:
            raise
        except EvalsieveError as error:
            return f"Could not comment on {place(culprit)}. {error}"
        return f"Commented on {place(culprit)}."

    def _text(self, part: GuiltyPart, spot: Spot) -> str:
        culprit = part.entries[0]
        what = "The deletion next to this line" if part.is_deletion else "This edit"
        opening = self._redact(f"**evalsieve:** {what} makes the evals worse. {part.effect(MARKDOWN)}")
        if suggestion := self._suggestion(culprit.undo, spot):
            return f"{opening}\n\n{suggestion}\n"
        diff = "\n".join(
            shortened(self._redact(line), _DIFF_WIDTH) for line in part.diff(_DIFF_LINES, _DIFF_WIDTH)
        )
        return f"{opening}\n\n{fenced(diff, len(diff), 'diff')}\n" if diff else opening

    def _suggestion(self, undo: str | None, spot: Spot) -> str | None:
        """It is committed with one click, so there is none unless it can be the exact text."""
        language = self._forge.suggestion_language(spot)
        if not language or undo is None or undo == "\n" or self._redact(undo) != undo:
            return None
        if spot.end_line - spot.line > _MOST_LINES or len(undo) > _MOST_CHARACTERS:
            return None
        if self._forge.address.forge == "gitlab" and _QUICK_ACTION.search(undo):
            return None
        return verbatim(undo, language)


def _name_of(part: GuiltyPart) -> str:
    culprit = part.entries[0]
    return digest(culprit.path, culprit.removed, culprit.added, culprit.undo).hex()[:12]
