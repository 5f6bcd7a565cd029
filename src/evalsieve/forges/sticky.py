"""The sticky comment: the one comment that a project keeps updating on a pull request."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote

from evalsieve.forges.forge import Comment, Forge

_MARKER = re.compile(r"<!-- evalsieve project=(\S+) head=(\S*) run=(\d{1,20}) examples=(\w*) -->")
_SENTENCE = "I have read these examples"
_BOX = re.compile(rf"- \[([ xX])\] {_SENTENCE}.*")


class Marker(NamedTuple):
    """The hidden first line that identifies a sticky comment and the run that wrote it."""

    project: str  # the config's path
    head: str
    run: int
    examples: str = ""  # a digest of those that a reviewer must read; empty if there are none

    def belongs_to(self, project: str) -> bool:
        """Whether it is this project's, even if the config's file extension has changed since."""
        return status_name(self.project) == status_name(project)

    def __str__(self) -> str:
        fields = f"project={quote(self.project)} head={self.head} run={self.run} examples={self.examples}"
        return f"<!-- evalsieve {fields} -->"


class StickyComment(NamedTuple):
    comment: Comment
    marker: Marker


async def find_sticky_comments(forge: Forge, number: int, author: str | None) -> list[StickyComment]:
    """Returns the sticky comments of all projects. Anyone can post a marker, so the author must match too."""
    logins = await forge.comment_authors(author)
    return [
        StickyComment(comment, Marker(unquote(match[1]), match[2], int(match[3]), match[4]))
        for comment in await forge.comments(number)
        if comment.author.lower() in logins and (match := _MARKER.match(comment.body))
    ]


def status_name(project: str) -> str:
    """Returns `evalsieve`, or a name such as `evalsieve (apps/shop)` for a project in a subfolder."""
    path = PurePosixPath(project)
    place = str(path.parent if path.stem == "evalsieve" else path.with_name(path.stem))
    return "evalsieve" if place == "." else f"evalsieve ({place})"


def review_status_name(project: str) -> str:
    return f"{status_name(project)}/review"


def empty_checkbox() -> str:
    return f"- [ ] {_SENTENCE} (needed to merge, from someone with write access other than the author)"


def ticked_checkbox(reviewer: str) -> str:
    return f"- [x] {_SENTENCE} (confirmed by `{reviewer}`)"


def split_checkbox(body: str) -> tuple[str, str]:
    """Returns the text above the checkbox, and its line or "". Only the last line counts: a model wrote others."""
    text = body.replace("\r\n", "\n").rstrip()
    above, _, last = text.rpartition("\n")
    return (above.rstrip(), last) if _BOX.fullmatch(last) else (text, "")


def with_checkbox(text: str, box: str) -> str:
    return f"{text.rstrip()}\n\n{box}".rstrip() + "\n"


def is_ticked(box: str) -> bool:
    return box.lower().startswith("- [x]")


def is_confirmed(body: str) -> bool:
    """Whether the checkbox has been ticked and evalsieve has accepted the tick."""
    return split_checkbox(body)[1].startswith(ticked_checkbox("").partition("`")[0])
