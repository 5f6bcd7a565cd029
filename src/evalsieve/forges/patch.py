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
    shown = {
        start: [lines[start + step] for step in range(length)]
        for start in lines
        if all(start + step in lines for step in range(length))
    }
    starts = [start for start, found in shown.items() if _has_text(culprit, [line.text for line in found])]
    # Git may pair the lines of a rewrite differently, so at the same commit their text is enough.
    if is_same_commit and (culprit.line in starts or not lines or culprit.undo is None):
        return culprit.line
    starts = [start for start in starts if _is_edited(culprit, shown[start], lines.get(start + length))]
    return starts[0] if len(starts) == 1 else None


def _has_text(culprit: Culprit, texts: list[str]) -> bool:
    """A deletion is known by the line beside it, which its undo keeps."""
    if culprit.added:
        return texts == culprit.added
    undone = _undone(culprit)
    return len(undone) > len(texts) and texts in (undone[: len(texts)], undone[-len(texts) :])


def _is_edited(culprit: Culprit, found: list[Line], following: Line | None) -> bool:
    if culprit.added:
        return all(line.old is None for line in found)
    if found[0].text != _undone(culprit)[0]:  # the deleted lines came before it
        return found[0].follows_deletion
    # The deleted lines may have been the file's last, or be followed in the patch by others' replacements.
    return following is None or following.follows_deletion or following.old is None


def _undone(culprit: Culprit) -> list[str]:
    return [text.removesuffix("\r") for text in (culprit.undo or "").removesuffix("\n").split("\n")]
