"""Says when two requests are the same, apart from wording that makes no difference."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher

from evalsieve.answer import as_text
from evalsieve.digest import digest
from evalsieve.traces.request import Request

# An address, or a run of four digits or more, says who asks and about which order. It is the same question.
_IDENTIFIER = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]+|(?<![\w-])(?=[\w-]*\d{4})[\w-]+|\+?\d[\d ()-]{7,}\d")
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]|\w+|[+*/=<>%$€£\U0001f300-\U0001faff]")
_FILLER = {"hi", "hello", "hey", "please", "pls", "thanks", "the", "a", "an"}
_NEGATIONS = {"not", "no", "never", "without", "t", "nicht", "kein", "pas", "non", "não", "не", "不", "没"}
_FUZZY_LENGTHS = range(
    6, 51
)  # with fewer words each one counts; more are often a template around the odd word


def words(text: str) -> list[str]:
    found = _WORD.findall(_IDENTIFIER.sub(" 0 ", unicodedata.normalize("NFKC", text).casefold()))
    return [word for word in found if word not in _FILLER] or found


def request_key(request: Request) -> bytes:
    """Is equal for requests that differ only in case, punctuation, greetings, addresses and long numbers."""
    return digest(_setting(request), words(request.question))


def _setting(request: Request) -> bytes:
    """All that a question is asked with. What the assistant said or retrieved varies by chance."""
    values = [value for _, value in sorted(request.variables.items()) if value != request.question]
    return digest([words(as_text(value)) for value in (*request.earlier_questions, *values)])


class NearDuplicates:
    """Finds questions that are one added word or one typing slip away from an earlier one."""

    def __init__(self) -> None:
        self._whole: set[int] = set()
        self._left_out: dict[int, str] = {}  # for each question without one of its words, that word

    def is_new(self, request: Request) -> bool:
        """Remembers the request, if it is."""
        asked, setting = words(request.question), _setting(request)
        if len(asked) not in _FUZZY_LENGTHS:
            return True
        whole = hash((setting, *asked))
        shorter = {
            hash((setting, *asked[:at], *asked[at + 1 :])): word
            for at, word in enumerate(asked)
            if word not in _NEGATIONS and word.isalpha()
        }
        earlier = ((word, self._left_out[rest]) for rest, word in shorter.items() if rest in self._left_out)
        if whole in self._left_out or not self._whole.isdisjoint(shorter) or _any_slip(earlier):
            return False
        self._whole.add(whole)
        self._left_out |= shorter
        return True


def _any_slip(pairs: Iterable[tuple[str, str]]) -> bool:
    return any(a[0] == b[0] and SequenceMatcher(None, a, b).ratio() >= 0.8 for a, b in pairs)
