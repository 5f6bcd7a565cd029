"""Lets one sentence serve every output format: each format supplies a `Formatter` for untrusted text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from evalsieve.report.sanitize import one_line

NAME_WIDTH = 100
PROSE_WIDTH = 600


class Formatter(NamedTuple):
    """How one output format (plain text, Markdown, HTML) escapes and styles untrusted text."""

    name: Callable[[str], str]  # formats a suite, tag, case id, path or model name
    prose: Callable[[str], str]  # formats free text, such as a reason or a note
    command: Callable[[str], str]  # formats one to copy, which may be longer than a name

    def names(self, names: Sequence[str], most: int = 5) -> str:
        """Formats up to `most` names as "a, b and 3 more"."""
        return listed([self.name(name) for name in names[:most]], len(names))


PLAIN = Formatter(
    lambda text: one_line(text, NAME_WIDTH),
    lambda text: one_line(text, PROSE_WIDTH),
    lambda text: one_line(text, PROSE_WIDTH),
)


def listed(shown: Sequence[str], total: int = 0) -> str:
    """Joins items as "a, b and c". If `total` is larger than the list, it ends in "and 7 more"."""
    items = [*shown, f"{total - len(shown):,} more"] if total > len(shown) else list(shown)
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sentence(text: str) -> str:
    """Adds a full stop if the text has no closing punctuation."""
    return text if text.endswith((".", "!", "?", "…")) else text + "."
