"""Assertions that fail on wording, and the wordings that the model used instead."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from evalsieve.checks.text import fold
from evalsieve.checks.wording import describe
from evalsieve.project.cases import Case, Check
from evalsieve.result.calibration import BrittleAssertion, Wording
from evalsieve.result.model import Sample

_WORD = re.compile(r"\w+(?:['’.,:]\w+)*")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_DIGITS = {word: str(n) for n, word in enumerate(f"{_NUMBERS} sixteen seventeen eighteen nineteen".split())}
_DIGITS |= {
    f"{stem}ty": f"{n}0"
    for n, stem in enumerate(["twen", "thir", "for", "fif", "six", "seven", "eigh", "nine"], 2)
}
_NEAR = 0.85
_MOST_CHARS = 4000  # of an answer that are searched
_MOST_WORDINGS = 5
_MOST_WORDS = 12  # in one wording


class _Words:
    """A text as words, without differences of case, punctuation and how a number is written."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._found = list(_WORD.finditer(text, 0, _MOST_CHARS))
        self.plain = [_DIGITS.get(word := fold(found[0]), word) for found in self._found]

    def quote(self, start: int, end: int) -> str:
        end = min(end, start + _MOST_WORDS, len(self._found))
        return " ".join(self._text[self._found[start].start() : self._found[end - 1].end()].split())[:200]

    def find(self, phrase: "_Words") -> tuple[int, int] | None:
        """The words that read most like the phrase, if they are near it and name the same numbers."""
        size, wanted = len(phrase.plain), "".join(phrase.plain)
        matcher, numbers = SequenceMatcher(None, "", wanted, autojunk=False), _numbers(wanted)
        best, place = _NEAR, None
        for length in filter(None, (size, size + 1, size - 1) if size <= _MOST_WORDS else ()):
            for start in range(len(self.plain) - length + 1):
                words = self.plain[start : start + length]
                matcher.set_seq1(joined := "".join(words))
                if (
                    length == size + 1
                    and size > 1
                    and (words[0], words[-1]) == (phrase.plain[0], phrase.plain[-1])
                ):
                    score = _NEAR + 0.01 * (set(phrase.plain) <= set(words))  # as in "14 calendar days"
                else:
                    score = (
                        matcher.ratio() if matcher.real_quick_ratio() > best < matcher.quick_ratio() else 0
                    )
                if score > best and _numbers(joined) == numbers:
                    best, place = score, (start, start + length)
        return place


def _numbers(text: str) -> list[str]:
    return re.findall(r"\d+", text.replace(",", ""))


def brittle_assertions(case: Case, samples: Sequence[Sample]) -> Iterator[BrittleAssertion]:
    """Phrase checks that pass only sometimes, or that fail on a near miss."""
    for index, check in enumerate(case.checks):
        if check.kind != "contains" and not (check.kind == "equals" and isinstance(check.value, str)):
            continue
        texts: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
        for sample in samples:
            assert sample.answer
            texts[bool(sample.checks[index].passed)][sample.answer.text] += 1
        wordings: Counter[tuple[str, bool]] = Counter()
        for text, times in texts[False].items():
            if found := _instead(check, text, list(texts[True])):
                wordings[found] += times
        if wordings:
            ranked = sorted(wordings.items(), key=lambda item: (not item[0][1], -item[1]))
            shown = [Wording(text, times) for (text, _), times in ranked[:_MOST_WORDINGS]]
            near = any(near for _, near in wordings)
            yield BrittleAssertion(case.id, describe(check), texts[False].total(), len(samples), shown, near)


def _instead(check: Check, text: str, passing: Sequence[str]) -> tuple[str, bool] | None:
    """What a failing answer said, and whether that is a near miss."""
    answer = _Words(text)
    if check.kind == "equals":
        near = not check.negated and answer.plain == _Words(check.value).plain
        return (text.strip()[:200], near) if near or passing else None
    if check.negated:
        return _inside_a_word(check.value, text)
    phrases = [_Words(phrase) for phrase in check.value]
    if place := next(filter(None, (answer.find(phrase) for phrase in phrases if phrase.plain)), None):
        return answer.quote(*place), True
    if not passing or not answer.plain:
        return None
    return answer.quote(*_same_place(answer, phrases, passing)), False


def _inside_a_word(phrases: Sequence[str], text: str) -> tuple[str, bool] | None:
    """A forbidden phrase that is only ever part of a longer word, as `no` is of `know`."""
    folded = fold(text)
    found = [
        match
        for phrase in phrases
        for match in re.finditer(rf"(\w{{0,30}}?){re.escape(fold(phrase))}(\w{{0,30}})", folded)
    ]
    return (found[0][0], True) if found and all(match[1] or match[2] for match in found) else None


def _same_place(answer: _Words, phrases: Sequence[_Words], passing: Sequence[str]) -> tuple[int, int]:
    """Lines the answer up with the passing one most like it, and finds what stands where that has the phrase."""
    matchers = [(SequenceMatcher(None, (good := _Words(t)).plain, answer.plain), good) for t in passing[:3]]
    matcher, good = max(matchers, key=lambda pair: pair[0].quick_ratio())
    if place := next(filter(None, (good.find(phrase) for phrase in phrases if phrase.plain)), None):
        overlaps = [op for op in matcher.get_opcodes() if op[1] < place[1] and op[2] > place[0]]
        first, last = overlaps[0], overlaps[-1]
        start = first[3] + (place[0] - first[1] if first[0] == "equal" else 0)
        end = last[4] - (last[2] - place[1] if last[0] == "equal" else 0)
        if start < end and matcher.ratio() >= 0.5:  # unlike answers line up only by accident
            return start, end
    return 0, _MOST_WORDS
