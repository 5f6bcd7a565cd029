"""The `answer_is` check, for a short expected answer such as a name, a number or a label."""

import re
from typing import Any, Self

from evalsieve.answer import Answer, as_text
from evalsieve.checks.base import BuildContext, Score
from evalsieve.checks.fields import FIELD_OPTIONS
from evalsieve.checks.kinds.text import TextCheck
from evalsieve.checks.markup import without_markup
from evalsieve.checks.phrases import mentions
from evalsieve.checks.text import fold
from evalsieve.errors import InputError
from evalsieve.schema import Phrase, Text, as_list

_LETTER = "[a-z_\u00c0-\u0dff\u1e00-\u1fff]"  # of the scripts that put spaces between words
# These turn up in any sentence, so they count only where an answer states its verdict.
_COMMON = re.compile(r"[a-z]|yes|no|true|false")
_VERDICT_STARTS = r"(?:\A|[:=]|\b(?:answer|option|choice|statement|claim|it|that|this)(?: is|'s)?\b)\W*"
_VERDICT_ENDS = r"(?= *(?:$|\n|[^\w\s'/])| (?:it|i|you|we|they|he|she|there|this|that|is|because)\b)"
_NUMBER = re.compile(r"(-?\d+)(?:\.0+)?")


class AnswerIs(TextCheck, frozen=True, tag="answer_is"):
    """The answer gives one of these short answers, in whole words, and none of the other `choices`."""

    choices: tuple[str, ...] = ()

    value_type = Phrase | list[Phrase]
    options = {"choices": list[Text], **FIELD_OPTIONS}

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        answers = [str(as_text(each)).strip() for each in as_list(context.render_data(value))]
        if not answers or not all(answers):
            raise InputError("`answer_is` needs an answer that is not empty. Fill it in.")
        options["choices"] = tuple(options.get("choices", ()))
        return [cls(answers, **options)]

    def score(self, answer: Answer) -> Score:
        given = [fold(each) for each in self.value if _gives(answer.text, fold(each))]
        if not given:
            return Score(False)
        if re.match(rf"\W*{re.escape(given[0])}(?:[.:!\n]| -)", _shown(answer.text)):
            return Score(True)  # a verdict, and then its reasons
        others = (each for each in map(fold, self.choices) if not any(_gives(right, each) for right in given))
        other = next((each for each in others if _gives(answer.text, each)), None)
        return Score(other is None, f'it also says "{other}"' if other else "")

    def requirement(self) -> str:
        return 'answer "' + '" or "'.join(self.value) + '"'


def _shown(text: str) -> str:
    return fold(without_markup(text)).strip()


def _gives(text: str, wanted: str) -> bool:
    if _COMMON.fullmatch(wanted):
        return bool(re.search(_VERDICT_STARTS + wanted + _VERDICT_ENDS, _shown(text)))
    if number := _NUMBER.fullmatch(wanted):
        grouped = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", number[1])
        return mentions(text, number[1], True) or mentions(text, grouped, True)
    before = f"(?<!{_LETTER})" if re.match(_LETTER, wanted[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, wanted[-1]) else ""
    whole = before + r"\s+".join(map(re.escape, wanted.split())) + after
    return mentions(text, wanted, True) and any(re.search(whole, view) for view in (_shown(text), fold(text)))
