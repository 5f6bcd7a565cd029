"""Finds a guilty line in a pull request's diff. A job may have checked a test merge, whose lines lie elsewhere."""

import re
from typing import NamedTuple

from evalsieve.result.blame import Culprit

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class Line(NamedTuple):
    text: str
    old: int | None  # its number on base, unless it is added
    follows_deletion: bool


def lines_in(patch: str) -> dict[int, Line]:
    """Returns the lines that the patch shows of the new file, by number."""
    lines: dict[int, Line] = {}
    old = new = 0
    deleted = False
    for text in patch.split("\n"):
        if hunk := _HUNK.match(text):
            old, new, deleted = int(hunk[1]), int(hunk[2]), False
        elif new and text.startswith("-"):
            old, deleted = old + 1, True
        elif new and text.startswith(("+", " ")):
            lines[new] = Line(text[1:].removesuffix("\r"), old if text[0] == " " else None, deleted)
            old, new, deleted = old + (text[0] == " "), new + 1, False
    return lines


def start_of(culprit: Culprit, lines: dict[int, Line], is_same_commit: bool) -> int | None:
    """Returns the number of the culprit's first line, or None unless that is certain."""
    length = culprit.end_line - culprit.line + 1
    starts = [
        start
        for start in lines
        if all(start + step in lines for step in range(length))
        and _fits(culprit, [lines[start + step] for step in range(length)], lines.get(start + length))
    ]
    if is_same_commit and (culprit.line in starts or not lines or culprit.undo is None):
        return culprit.line
    return starts[0] if len(starts) == 1 else None


def _fits(culprit: Culprit, found: list[Line], following: Line | None) -> bool:
    texts = [line.text for line in found]
    if culprit.added:
        return texts == culprit.added and all(line.old is None for line in found)
    undone = [text.removesuffix("\r") for text in (culprit.undo or "").removesuffix("\n").split("\n")]
    if undone == [*culprit.removed, *texts] and found[0].follows_deletion:
        return True
    # The deleted lines may have been the file's last, or be followed in the patch by others' replacements.
    is_at_edit = following is None or following.follows_deletion or following.old is None
    return undone == [*texts, *culprit.removed] and is_at_edit
