"""Tells the instructions that a change adds from those that it rewords, splits or moves."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from evalsieve.plan.likeness import ALIKE, likeness, words

_CONTAINED = 0.75  # the share of its words from which a sentence is taken for a piece of an old one
_MOST_COMPARISONS = 250_000  # beyond this the text is rewritten, and nothing counts as added


def added(old: Sequence[str], new: Sequence[str]) -> list[int]:
    """Returns their positions in `new`. One that takes the place of a deleted one is a rewording, in any words."""
    gone, fresh = _lacking(old, new), _lacking(new, old)
    if len(gone) * len(fresh) > _MOST_COMPARISONS:
        return []
    pairs = sorted(
        ((likeness(before, after), was, at) for was, before in gone.items() for at, after in fresh.items()),
        reverse=True,
    )
    unpaired_old, unpaired = set(gone), set(fresh)
    for alike, was, at in pairs:
        if alike >= ALIKE and was in unpaired_old and at in unpaired:
            unpaired_old.remove(was)
            unpaired.remove(at)
    unpaired -= {at for _, was, at in pairs if len(fresh[at] & gone[was]) >= _CONTAINED * len(fresh[at])}
    for _, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        replaced = unpaired_old.intersection(range(old_start, old_end))
        likeliest = dict.fromkeys(at for _, was, at in pairs if was in replaced and start <= at < end)
        unpaired -= set([at for at in likeliest if at in unpaired][: len(replaced)])
    return sorted(unpaired)


def _lacking(texts: Sequence[str], others: Sequence[str]) -> dict[int, set[str]]:
    """The words of each text that the others lack, by its position."""
    known = set(others)
    return {at: words(text) for at, text in enumerate(texts) if text not in known}
