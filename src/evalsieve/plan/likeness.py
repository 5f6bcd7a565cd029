"""How alike two texts are, by the words that they share."""

import re

ALIKE = 0.4  # the share of words from which one text is taken for a rewording of another


def likeness(one: set[str], other: set[str]) -> float:
    """The share of their items that two sets have in common."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
