"""The one comment that a project keeps on a pull request: its marker, its checkbox, and finding it."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote

from evalsieve.forges.forge import Comment, Forge

_MARKER = re.compile(r"<!-- evalsieve project=(\S+) head=(\S*) run=(\d{1,20}) examples=(\w*) -->")
_SENTENCE = "I have read these examples"
_BOX = re.compile(rf"- \[([ xX])\] {_SENTENCE}.*")


class Marker(NamedTuple):
    project: str  # the config's path
    head: str
    run: int
    examples: str = ""  # a digest of those that a reviewer must read; empty if there are none

    def is_of(self, project: str) -> bool:
        """Like its status, a comment outlives a change of the config's extension."""
        return status_name(self.project) == status_name(project)

    def __str__(self) -> str:
        fields = f"project={quote(self.project)} head={self.head} run={self.run} examples={self.examples}"
        return f"<!-- evalsieve {fields} -->"


class Sticky(NamedTuple):
    comment: Comment
    marker: Marker


async def find_stickies(forge: Forge, number: int, author: str | None) -> list[Sticky]:
    """Of every project. Anyone can post a marker, so the author must match too."""
    logins = [login.lower() for login in ((author,) if author else await forge.own_logins())]
    return [
        Sticky(comment, Marker(unquote(match[1]), match[2], int(match[3]), match[4]))
        for comment in await forge.comments(number)
        if comment.author.lower() in logins and (match := _MARKER.match(comment.body))
    ]


def status_name(project: str) -> str:
    """`evalsieve`, or with several projects in a repository, such as `evalsieve (apps/shop)`."""
    path = PurePosixPath(project)
    place = str(path.parent if path.stem == "evalsieve" else path.with_name(path.stem))
    return "evalsieve" if place == "." else f"evalsieve ({place})"


def review_status_name(project: str) -> str:
    return f"{status_name(project)}/review"


def empty_box() -> str:
    return f"- [ ] {_SENTENCE} (needed to merge, from someone with write access other than the author)"


def ticked_box(reader: str) -> str:
    return f"- [x] {_SENTENCE} (confirmed by `{reader}`)"


def split_box(body: str) -> tuple[str, str]:
    """The text above the checkbox, and its line or "". Only the last line counts: a model wrote others."""
    text = body.replace("\r\n", "\n").rstrip()
    above, _, last = text.rpartition("\n")
    return (above.rstrip(), last) if _BOX.fullmatch(last) else (text, "")


def with_box(text: str, box: str) -> str:
    return f"{text.rstrip()}\n\n{box}".rstrip() + "\n"


def is_ticked(box: str) -> bool:
    return box.lower().startswith("- [x]")


def is_confirmed(body: str) -> bool:
    return split_box(body)[1].startswith(ticked_box("").partition("`")[0])
