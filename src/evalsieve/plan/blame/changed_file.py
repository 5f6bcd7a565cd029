"""One file of the diff, cut into numbered edits, and its content with any of them undone."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal

from msgspec import Struct

from evalsieve.plan.blame.alignment import Pair, aligned, sentences
from evalsieve.stats.blame.model import HEAD, Edits, Part

FileKind = Literal["edited", "added", "deleted", "renamed", "binary"]

_TEXT_BYTES = 2**20  # a larger file is undone whole


class Line(Struct, frozen=True):
    """A line of base, of head, or of both."""

    number: int  # in head, from 1; that of the line before, if head lacks it
    old: str | None
    new: str | None
    pieces: Sequence[tuple[Pair, int | None]] = ()  # its sentences, each with its edit if it changed
    edits: Edits = HEAD

    def text(self, undone: Edits) -> str | None:
        if self.edits.isdisjoint(undone):
            return self.new
        if self.edits <= undone:
            return self.old
        text, begun = "", [False, False]  # whether base's line, and head's, has had a sentence yet
        for pair, edit in self.pieces:
            side = 0 if edit in undone else 1
            if words := pair[side]:
                text += _spaced(words, text, (self.old, self.new)[side] or "", was_first=not begun[side])
            begun = [has or bool(own) for has, own in zip(begun, pair, strict=True)]
        return text

    def part(self) -> Part:
        inner = [Part(frozenset([edit]), "sentence") for edit in sorted(self.edits)]
        return Part(self.edits, "line", inner if len(inner) > 1 else ())


class ChangedFile:
    def __init__(
        self, path: str, old_path: str, before: bytes | None, after: bytes | None, numbers: Iterator[int]
    ) -> None:
        """`before` is base's content, at `old_path`. The edits take their numbers from `numbers`."""
        self.path, self.old_path, self.before, self.after = path, old_path, before, after
        old, new = text_lines(before), text_lines(after)
        has_lines = after is not None and old is not None and new is not None
        self.lines = list(_lines(old or [], new or [], numbers)) if has_lines else []
        self._in_lines = HEAD.union(*(line.edits for line in self.lines))
        # The edit that stands for the file as a whole: its name, or content that has no lines to undo.
        self.whole = next(numbers) if path != old_path or not self._in_lines else None
        self.edits = self._in_lines if self.whole is None else self._in_lines | {self.whole}

    @property
    def kind(self) -> FileKind:
        if self.before is None or self.after is None:
            return "added" if self.before is None else "deleted"
        return "renamed" if self.path != self.old_path else "edited" if self.lines else "binary"

    def hunks(self) -> list[Part]:
        runs = groupby(self.lines, lambda line: bool(line.edits))
        hunks = [Part.of("hunk", [line.part() for line in run]) for is_changed, run in runs if is_changed]
        return hunks if self.whole is None else [*hunks, Part(frozenset([self.whole]), "line")]

    def is_as_on_base(self, undone: Edits) -> bool:
        return self._in_lines <= undone if self._in_lines else self.whole in undone

    def content(self, undone: Edits) -> bytes | None:
        if self.is_as_on_base(undone):
            return self.before
        if self._in_lines.isdisjoint(undone):
            return self.after
        return self.text_of(self.lines, undone).encode(errors="surrogateescape")

    def text_of(self, lines: Sequence[Line], undone: Edits) -> str:
        """Consecutive lines with those edits undone, and with head's line ends."""
        head = self.after or b"\n"
        end = "\r\n" if b"\r\n" in head else "\n"
        text = "".join(f"{text}{end}" for line in lines if (text := line.text(undone)) is not None)
        return text.removesuffix(end) if lines[-1] is self.lines[-1] and not head.endswith(b"\n") else text

    def lines_around(self, edits: Edits) -> list[Line]:
        """From the first line with one of the edits to the last. Lines that head lacks get a neighbour that it has."""
        if not (own := [at for at, line in enumerate(self.lines) if line.edits & edits]):
            return []
        kept = [at for at, line in enumerate(self.lines) if line.new is not None]
        if kept and set(own).isdisjoint(kept):
            own.append(max((at for at in kept if at < own[0]), default=kept[0]))
        return self.lines[min(own) : max(own) + 1]


def _spaced(sentence: str, before: str, line: str, was_first: bool) -> str:
    """A sentence that becomes the first of its line takes the indentation, and one that stops being it a space."""
    if was_first == (not before):
        return sentence
    if before:
        return (" " if before.endswith((".", "!", "?")) else "") + sentence.lstrip()
    return line.removesuffix(line.lstrip()) + sentence.lstrip()


def text_lines(content: bytes | None) -> list[str] | None:
    """A file's lines as git counts them, without their ends. None if it is binary or very large."""
    if not content:
        return []
    if b"\0" in content or content.startswith(b"%PDF") or len(content) > _TEXT_BYTES:
        return None
    return content.decode(errors="surrogateescape").replace("\r\n", "\n").removesuffix("\n").split("\n")


def _lines(before: Sequence[str], after: Sequence[str], numbers: Iterator[int]) -> Iterator[Line]:
    number = 0
    for old, new in aligned(before, after):
        number += new is not None
        if old == new:
            yield Line(number, old, new)
            continue
        pairs = list(aligned(sentences(old or ""), sentences(new or ""))) or [(old, new)]
        pieces = [(pair, None if pair[0] == pair[1] else next(numbers)) for pair in pairs]
        yield Line(number, old, new, pieces, frozenset(edit for _, edit in pieces if edit is not None))
