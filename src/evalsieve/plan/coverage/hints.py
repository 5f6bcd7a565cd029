"""Guesses which instructions a case is about, from the rare words that they share. It only orders the search."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from evalsieve.answer import as_text
from evalsieve.plan.likeness import words
from evalsieve.project.cases import Case

_STEM = 5  # letters, so that "refunded" meets "refunds"
_MOST_HINTS = 4
_COMMON = 3  # a word in more instructions than this, and in more than a third of them, tells none apart


def case_text(case: Case) -> str:
    return as_text(
        [
            case.input,
            case.turns,
            list(case.vars.values()),
            case.expected or "",
            [c.value for c in case.checks],
        ]
    )


def hints(instructions: Sequence[str], cases: Sequence[str]) -> list[dict[int, float]]:
    """For each case's text, the likeliest instructions, each with a strength from 0 to 1."""
    holders = defaultdict(list)
    for at, text in enumerate(instructions):
        for stem in _stems(text):
            holders[stem].append(at)
    stems = [sorted(_stems(text) & holders.keys()) for text in cases]
    users = Counter(stem for own in stems for stem in own)
    found = []
    for own in stems:
        scores: dict[int, float] = defaultdict(float)
        for stem in own:
            if len(holders[stem]) <= max(_COMMON, len(instructions) / 3):
                rarity = 1 - math.log(users[stem]) / math.log(len(cases) + 1)
                for at in holders[stem]:
                    scores[at] += rarity / len(holders[stem])
        best = heapq.nlargest(_MOST_HINTS, scores.items(), key=lambda item: item[1])
        found.append({at: 1 - math.exp(-score) for at, score in best})
    return found


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in words(text) if len(word) > 2 or word.isdigit()}
