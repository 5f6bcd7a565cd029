"""Readable names for models, prompts, suites and cases."""

import itertools
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence

from evalsieve.digest import digest


def slug(text: str, width: int = 40) -> str:
    """Returns lower-case words joined by hyphens, cut to `width` at the end of a word."""
    words = re.findall(r"[^\W_]+(?:\.\d[^\W_]*)*", re.sub("['’]", "", text[:500].lower()))
    name = "-".join(words)
    return name if len(name) <= width else name[: width + 1].rsplit("-", 1)[0][:width]


def numbered(name: str) -> Iterator[str]:
    """Yields `name`, `name-2`, `name-3` and so on."""
    return (f"{name}-{number}" if number > 1 else name for number in itertools.count(1))


def unused(name: str, taken: Container[str]) -> str:
    return next(candidate for candidate in numbered(name) if candidate not in taken)


def stable_ids(names: Sequence[str], contents: Sequence[object]) -> list[str]:
    """Makes the names unique. Duplicates get a hash of their content, so reordering tests changes no id."""
    counts, seen, ids = Counter(names), Counter[str](), []
    for name, content in zip(names, contents, strict=True):
        if counts[name] > 1:
            name = f"{name}-{digest(content).hex()[:6]}"
        seen[name] += 1
        ids.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return ids
