"""Fuzzy matching of words, which finds what a failing answer said in place of an expected phrase."""

import re
from collections.abc import Sequence

from evalsieve.checks.base import NearMiss
from evalsieve.checks.text import fold

_WORD = re.compile(r"\w+(?:['’.,:]\w+)*")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_DIGITS = {word: str(n) for n, word in enumerate(f"{_NUMBERS} sixteen seventeen eighteen nineteen".split())}
_DIGITS |= {
    f"{stem}ty": f"{n}0"
    for n, stem in enumerate(["twen", "thir", "for", "fif", "six", "seven", "eigh", "nine"], 2)
}
_NEAR = 0.85  # the similarity, from 0 to 1, above which two wordings count as the same
_MOST_CHARS = 4000  # only this much of an answer is searched
_MOST_WORDS = 12  # the longest wording that is matched or quoted


class _Words:
    """A text split into words. `plain` has them without case and punctuation, and with numbers as digits."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._found = list(_WORD.finditer(text, 0, _MOST_CHARS))
        self.plain = [_DIGITS.get(word := fold(found[0]), word) for found in self._found]

    def quote(self, start: int, end: int) -> str:
        """Returns a range of words as the original text has them."""
        end = min(end, start + _MOST_WORDS, len(self._found))
        return " ".join(self._text[self._found[start].start() : self._found[end - 1].end()].split())[:200]

    def find(self, phrase: "_Words") -> tuple[int, int] | None:
        """Returns the range of words most similar to the phrase, if it is close and has the same numbers."""
        from difflib import SequenceMatcher

        size = len(phrase.plain)
        if size > _MOST_WORDS:
            return None
        wanted = "".join(phrase.plain)
        numbers = _numbers(wanted)
        matcher = SequenceMatcher(None, "", wanted, autojunk=False)
        best, place = _NEAR, None
        for length in filter(None, (size, size + 1, size - 1)):
            for start in range(len(self.plain) - length + 1):
                words = self.plain[start : start + length]
                matcher.set_seq1(joined := "".join(words))
                same_ends = (words[0], words[-1]) == (phrase.plain[0], phrase.plain[-1])
                if same_ends and size > 1 and length == size + 1:  # as in "14 calendar days"
                    score = _NEAR + 0.01 * (set(phrase.plain) <= set(words))
                elif matcher.real_quick_ratio() > best and matcher.quick_ratio() > best:  # cheap upper bounds
                    score = matcher.ratio()
                else:
                    continue
                if score > best and _numbers(joined) == numbers:
                    best, place = score, (start, start + length)
        return place


def _numbers(text: str) -> list[str]:
    return re.findall(r"\d+", text.replace(",", ""))


def same_words(first: str, second: str) -> bool:
    """Returns whether two texts differ only in case, punctuation and how numbers are written."""
    return _Words(first).plain == _Words(second).plain


def said_instead(phrases: Sequence[str], failing: str, passing: Sequence[str]) -> NearMiss | None:
    """Returns the part of an answer that resembles one of the phrases.

    If no part does, it returns the words that stand where a passing answer has the phrase.
    """
    answer, wanted = _Words(failing), [_Words(phrase) for phrase in phrases]
    if place := _find_any(answer, wanted):
        return NearMiss(answer.quote(*place), True)
    if not passing or not answer.plain:
        return None
    return NearMiss(answer.quote(*_same_place(answer, wanted, passing)), False)


def inside_longer_word(phrases: Sequence[str], failing: str) -> NearMiss | None:
    """Returns the longer word, if forbidden phrases occur only inside such words, as `no` does in `know`."""
    folded = fold(failing)
    found = [
        match
        for phrase in phrases
        for match in re.finditer(rf"(\w{{0,30}}?){re.escape(fold(phrase))}(\w{{0,30}})", folded)
    ]
    return NearMiss(found[0][0], True) if found and all(match[1] or match[2] for match in found) else None


def _find_any(text: _Words, phrases: Sequence[_Words]) -> tuple[int, int] | None:
    return next(filter(None, (text.find(phrase) for phrase in phrases if phrase.plain)), None)


def _same_place(answer: _Words, phrases: Sequence[_Words], passing: Sequence[str]) -> tuple[int, int]:
    """Aligns the answer with the most similar passing one, and returns the range opposite its phrase."""
    from difflib import SequenceMatcher

    matchers = [(SequenceMatcher(None, (good := _Words(t)).plain, answer.plain), good) for t in passing[:3]]
    matcher, good = max(matchers, key=lambda pair: pair[0].quick_ratio())
    if place := _find_any(good, phrases):
        overlaps = [op for op in matcher.get_opcodes() if op[1] < place[1] and op[2] > place[0]]
        first, last = overlaps[0], overlaps[-1]
        start = first[3] + (place[0] - first[1] if first[0] == "equal" else 0)
        end = last[4] - (last[2] - place[1] if last[0] == "equal" else 0)
        if start < end and matcher.ratio() >= 0.5:  # unlike answers line up only by accident
            return start, end
    return 0, _MOST_WORDS
