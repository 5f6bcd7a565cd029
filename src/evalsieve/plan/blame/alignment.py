"""Pairs the lines or sentences of two versions of a text."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from evalsieve.plan.likeness import ALIKE, likeness, words

Pair = tuple[str | None, str | None]  # old and new; None where that side has no counterpart

_SENTENCE_END = re.compile(r"(?<=\S\S[.!?])(?=\s)|(?<=[。！？])|(?=\\n)")  # but not the "1." of a list
_MOST_COMPARISONS = 40_000
_MOST_LINES = 2000  # beyond this, very common lines do not anchor a match, which would take quadratic time


def aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[Pair]:
    """Yields every item of both sides, in order. Equal items and rewordings share a pair."""
    for tag, *ends in SequenceMatcher(None, old, new, autojunk=len(new) > _MOST_LINES).get_opcodes():
        before, after = old[ends[0] : ends[1]], new[ends[2] : ends[3]]
        is_plain = tag != "replace" or len(before) * len(after) > _MOST_COMPARISONS
        yield from zip_longest(before, after) if is_plain else _by_likeness(before, after)


def sentences(line: str) -> list[str]:
    """Splits a line without losing a character. An escaped line break, as in JSON, ends a sentence too."""
    return list(filter(None, _SENTENCE_END.split(line)))


def _by_likeness(old: Sequence[str], new: Sequence[str]) -> Iterator[Pair]:
    """What lies between two rewordings is paired in order if it is as long on both sides."""
    done_old = done_new = 0
    for at_old, at_new in [*_rewordings(old, new), (len(old), len(new))]:
        before, after = old[done_old:at_old], new[done_new:at_new]
        if len(before) == len(after):
            yield from zip(before, after, strict=True)
        else:
            yield from [*((text, None) for text in before), *((None, text) for text in after)]
        if at_old < len(old):
            yield old[at_old], new[at_new]
        done_old, done_new = at_old + 1, at_new + 1


def _rewordings(old: Sequence[str], new: Sequence[str]) -> tuple[tuple[int, int], ...]:
    """The positions of the pairs that are most alike in sum, among those that keep the order."""
    new_words = list(map(words, new))
    row: list[tuple[float, tuple[tuple[int, int], ...]]] = [(0.0, ())] * (len(new) + 1)
    for at_old, own in enumerate(map(words, old)):
        above, row = row, [row[0]]
        for at_new, other in enumerate(new_words):
            options = [above[at_new + 1], row[at_new]]
            if (alike := likeness(own, other)) >= ALIKE:
                total, pairs = above[at_new]
                options.append((total + alike, (*pairs, (at_old, at_new))))
            row.append(max(options, key=lambda option: option[0]))
    return row[-1][1]
