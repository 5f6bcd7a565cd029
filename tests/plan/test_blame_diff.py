"""A changed file's edits: any of them can be undone, and the text that a result offers does just that."""

import itertools
import random

import pytest

from evalsieve.plan.blame.alignment import aligned, sentences
from evalsieve.plan.blame.changed_file import ChangedFile

SENTENCES = ["Be kind.", "Be brief.", "Never guess!", "Costs $1.50 each.", "1. Ask first.", "", "  é 好。"]


def text(chance, end):
    lines = (" ".join(chance.sample(SENTENCES, chance.randint(0, 3))) for _ in range(chance.randint(1, 7)))
    return "".join(line + end for line in lines)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_undoing_gives_base_head_or_what_the_undo_text_gives(end):
    chance = random.Random(0)
    for _ in range(150):
        before, after = text(chance, end), text(chance, end)
        file = ChangedFile("p", "p", before.encode(), after.encode(), itertools.count())
        assert [file.text_of(file.lines, edits) for edits in (file.edits, frozenset())] == [before, after]
        for hunk in file.hunks() if before != after else ():
            for part in (hunk, *hunk.parts, *(inner for line in hunk.parts for inner in line.parts)):
                around, lines = file.lines_around(part.edits), after.splitlines(keepends=True)
                numbers = [line.number for line in around if line.new is not None]
                lines[numbers[0] - 1 : numbers[-1]] = [file.text_of(around, part.edits)]
                assert "".join(lines).encode() == file.content(part.edits)


def test_rewordings_stay_paired_around_an_insertion_and_a_deletion():
    old = ["Refunds take 14 days.", "We ship to Canada.", "Tents have a warranty."]
    new = ["Smile.", "Refunds take 30 days.", "All tents have a warranty."]
    assert list(aligned(old, new)) == [(None, new[0]), (old[0], new[1]), (old[1], None), (old[2], new[2])]


def test_sentences_end_neither_in_a_number_nor_after_a_lists():
    assert sentences(r"1. It costs $1.50. Pay now!\nThanks") == [
        "1. It costs $1.50.",
        " Pay now!",
        r"\nThanks",
    ]


@pytest.mark.parametrize(
    ("old", "new", "undone"),
    [
        ("  Be kind to all.", "  Refuse it. Be nice to all.", "  Be nice to all."),
        ("  Offer refunds. Be kind to all.", "  Be nice to all.", "  Offer refunds. Be nice to all."),
    ],
)
def test_undoing_a_lines_first_sentence_keeps_the_spacing(old, new, undone):
    file = ChangedFile("a.md", "a.md", old.encode(), new.encode(), itertools.count())
    assert file.content(frozenset([0])) == undone.encode()
