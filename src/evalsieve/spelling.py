"""Finds the name that a user probably meant, for "Did you mean" messages."""

import re
from collections.abc import Iterable


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Returns the choice most similar to `word`, or None if no similarity (0 to 1) reaches `cutoff`."""
    from difflib import get_close_matches

    by_letters = {letters(choice): choice for choice in choices}
    matches = get_close_matches(letters(word), by_letters, 1, cutoff)
    return by_letters[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """Returns a sentence that names the nearest choice, or else lists the choices."""
    choices = list(choices)
    if match := nearest(word, choices):
        return f"Did you mean `{match}`?"
    return f"Choose from: {', '.join(choices[:40])}." if choices else "None is defined."


def letters(name: str) -> str:
    """Returns a name in lower case, without spaces, underscores and hyphens."""
    return re.sub(r"[\s_-]+", "", name).casefold()
