"""Readable names for models, prompts, suites and cases."""

import re
from collections import Counter
from collections.abc import Container, Sequence

from evalsieve.digest import digest


def slug(text: str, width: int = 40) -> str:
    """Lower-case words and hyphens, cut at a word."""
    words = re.findall(r"[^\W_]+(?:\.\d[^\W_]*)*", re.sub("['’]", "", text[:500].lower()))
    name = "-".join(words)
    return name if len(name) <= width else name[: width + 1].rsplit("-", 1)[0][:width]


def unused(name: str, taken: Container[str]) -> str:
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name}-{count}"
    return candidate


def stable_ids(names: Sequence[str], contents: Sequence[object]) -> list[str]:
    """Namesakes are told apart by their content, so that reordering the tests changes no id."""
    counts, seen, ids = Counter(names), Counter[str](), []
    for name, content in zip(names, contents, strict=True):
        if counts[name] > 1:
            name = f"{name}-{digest(content).hex()[:6]}"
        seen[name] += 1
        ids.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return ids
