"""How one sentence serves every format: each format supplies the way to show untrusted text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from evalsieve.report.inert import one_line

NAME_WIDTH = 100
PROSE_WIDTH = 600


class Voice(NamedTuple):
    name: Callable[[str], str]  # a suite, tag, id, path or model
    prose: Callable[[str], str]  # a reason or a note

    def names(self, names: Sequence[str], most: int = 5) -> str:
        return listed([self.name(name) for name in names[:most]], len(names))


PLAIN = Voice(lambda text: one_line(text, NAME_WIDTH), lambda text: one_line(text, PROSE_WIDTH))


def listed(shown: Sequence[str], total: int = 0) -> str:
    """A list in words, ending in "and 7 more" where `total` says that there are others."""
    items = [*shown, f"{total - len(shown):,} more"] if total > len(shown) else list(shown)
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "…")) else text + "."
