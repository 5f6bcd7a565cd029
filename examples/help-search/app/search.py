"""Keyword search over the articles."""

import math
import re
from pathlib import Path

TOP_K = 3
ARTICLES = {file.stem: file.read_text(encoding="utf-8").strip() for file in Path("articles").glob("*.md")}


def words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", text.lower())}


def search(question: str) -> list[dict[str, str]]:
    """Returns the best articles first. A word counts for more the fewer articles have it."""
    vocabulary = {name: words(text) for name, text in ARTICLES.items()}

    def weight(word: str) -> float:
        return math.log(len(vocabulary) / sum(word in known for known in vocabulary.values()))

    def relevance(name: str) -> float:
        return math.fsum(map(weight, words(question) & vocabulary[name]))

    ranked = sorted(sorted(ARTICLES), key=relevance, reverse=True)
    return [{"id": name, "text": ARTICLES[name]} for name in ranked[:TOP_K]]
