"""Tells bad feedback from good. An export does not say what a score's scale is, so its values decide."""

import re
from collections import Counter, defaultdict

from evalsieve.spelling import letters

Scores = list[tuple[str, float | str]]

_BAD_LABELS = {
    *("bad", "poor", "negative", "down", "thumbsdown", "downvote", "dislike", "👎", "no", "false", "fail"),
    *("failed", "wrong", "incorrect", "unhelpful", "nothelpful", "irrelevant", "hallucinated", "toxic"),
}
_LOWER_IS_BETTER = re.compile(
    r"halluc|toxic|harmful|error|frustrat|dislike|thumbsdown|downvote|complain|unsafe|disagree|violat"
)
_HIGHER_IS_BETTER = re.compile(
    r"user$|feedback|thumb|vote|like|rating|star|score|satisf|csat|qualit|helpful|useful|correct|accura|relevan|faithful"
    r"|grounded|pass|success|resolved"
)
_NO_RATING = re.compile(r"latency|duration|cost|token|length|count")
_SCALES = (1, 5, 10, 100)


class Feedback:
    """`learn` must see every score before `is_bad` is asked."""

    def __init__(self) -> None:
        self._highest: dict[str, float] = {}
        self._is_zero: dict[str, Counter[bool]] = defaultdict(Counter)

    def learn(self, scores: Scores) -> None:
        for name, value in scores:
            if not isinstance(value, str):
                self._highest[letters(name)] = max(value, self._highest.get(letters(name), value))
                self._is_zero[letters(name)][value == 0] += 1

    def is_bad(self, scores: Scores) -> bool:
        return any(self._is_bad(letters(name), value) for name, value in scores)

    def _is_bad(self, name: str, value: float | str) -> bool:
        is_inverted = bool(_LOWER_IS_BETTER.search(name))
        if isinstance(value, str):
            if is_inverted and letters(value) in ("yes", "true", "no", "false"):
                return letters(value) in ("yes", "true")
            return letters(value) in _BAD_LABELS
        top = next((top for top in _SCALES if self._highest[name] <= top), None)
        if not top or _NO_RATING.search(name):
            return False
        if is_inverted:
            return value > top / 2
        # One that is mostly 0 flags something rare, as `out_of_scope` does. Its 0 is no complaint.
        is_mostly_zero = self._is_zero[name][True] > self._is_zero[name][False]
        return value < top / 2 and (not is_mostly_zero or bool(_HIGHER_IS_BETTER.search(name)))
