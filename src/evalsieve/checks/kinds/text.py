"""Checks on the words of an answer: `equals`, `contains` and `regex`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import msgspec

from evalsieve import limits
from evalsieve.answer import Answer, as_text, is_blank
from evalsieve.checks import near_misses
from evalsieve.checks.base import BuildContext, CaseData, LocalCheck, NearMiss, Score
from evalsieve.checks.fields import FIELD_OPTIONS
from evalsieve.checks.phrases import mentions
from evalsieve.checks.text import fold, plain_characters, same_json
from evalsieve.checks.untyped import Untyped, readings
from evalsieve.errors import InputError, Ungradable
from evalsieve.providers.reasoning import PROMPTED_TAG
from evalsieve.schema import Phrases, Text, as_list

if TYPE_CHECKING:
    import regex


class TextCheck(LocalCheck, frozen=True):
    """A check that looks for the text in its `value`."""

    def expects(self, reply: Answer) -> bool:
        return not self.negated and bool(self.field or not is_blank(reply.text))

    @property
    def reads_reasoning(self) -> bool:
        return bool(PROMPTED_TAG.search(as_text(self.value)))


class Equals(TextCheck, frozen=True, tag="equals"):
    """The answer is this text. Any other type of value is compared with the answer parsed as JSON."""

    ignore_case: bool = False
    trim: bool = True
    exact: bool = False

    value_type = Any
    options = {"ignore_case": bool, "trim": bool, "exact": bool, **FIELD_OPTIONS}

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        filled = context.render_json(value)
        if isinstance(filled, Untyped):  # a cell against a whole answer: both are text
            filled = readings(filled)[0]
        elif isinstance(value, str) and options.get("ignore_case") and isinstance(filled, bool):
            filled = as_text(filled)
        return [cls(filled, **options)]

    def score(self, answer: Answer) -> Score:
        if not isinstance(self.value, str):
            try:
                return Score(same_json(msgspec.json.decode(answer.text), self.value))
            except (msgspec.DecodeError, RecursionError):
                return Score(False, "the answer is not JSON")
        return Score(self._normal(answer.text) == self._normal(self.value))

    def _normal(self, text: str) -> str:
        if self.exact:
            text = text.lower() if self.ignore_case else text
        else:
            text = fold(text) if self.ignore_case else plain_characters(text)
        return text.strip() if self.trim else text

    def expects(self, reply: Answer) -> bool:
        return super().expects(reply) or (self.value == "" and not self.negated)

    def requirement(self) -> str:
        return f"equal {msgspec.json.encode(self.value).decode()}"

    def near_miss(self, failing: str, passing: Sequence[str]) -> NearMiss | None:
        if not isinstance(self.value, str):
            return None
        same_meaning = not self.negated and near_misses.same_words(failing, self.value)
        return NearMiss(failing.strip()[:200], same_meaning) if same_meaning or passing else None


class Contains(TextCheck, frozen=True, tag="contains"):
    """The answer contains at least one of the phrases in `value`."""

    ignore_case: bool = False
    exact: bool = False  # a plain substring of the text as it is written

    value_type = Phrases
    options = {"ignore_case": bool, "exact": bool, **FIELD_OPTIONS}

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        value = context.render_data(value)
        phrases = as_list(value)
        is_empty = value is None or not phrases or [] in phrases
        if is_empty or (options["negated"] and len(phrases) > 1):
            raise InputError(
                "`contains` needs a phrase, and only one under `not`. To forbid each of several, use "
                "`mustNotMention` or an inner list: `not: {contains: [[a, b]]}`."
            )
        return cls.for_each(value, **options)

    @classmethod
    def for_each(cls, phrases: Phrases, **options: Any) -> list[Self]:
        """Returns one check for each phrase. An inner list gives one check, which any of its phrases meets."""
        checks = [
            cls([as_text(phrase) for phrase in as_list(choices)], **options) for choices in as_list(phrases)
        ]
        if any(not phrase for check in checks for phrase in check.value):
            raise InputError("an empty phrase is in every answer. Fill it in, or remove it.")
        return checks

    def score(self, answer: Answer) -> Score:
        if not self.exact:
            return Score(any(mentions(answer.text, phrase, self.ignore_case) for phrase in self.value))
        if self.ignore_case:
            return Score(any(phrase.lower() in answer.text.lower() for phrase in self.value))
        return Score(any(phrase in answer.text for phrase in self.value))

    def requirement(self) -> str:
        return 'mention "' + '" or "'.join(self.value) + '"'

    def near_miss(self, failing: str, passing: Sequence[str]) -> NearMiss | None:
        if self.negated:
            return near_misses.inside_longer_word(self.value, failing)
        return near_misses.said_instead(self.value, failing, passing)


class Regex(TextCheck, frozen=True, tag="regex"):
    """The pattern matches somewhere in the answer."""

    ignore_case: bool = False

    value_type = Text
    options = {"ignore_case": bool, **FIELD_OPTIONS}

    def validate(self, case: CaseData, tools: Sequence[str] | None = None) -> None:
        compile_regex(self.value, self.ignore_case)

    def score(self, answer: Answer) -> Score:
        pattern = compile_regex(self.value, self.ignore_case)
        try:
            match = pattern.search(answer.text, timeout=limits.REGEX_SECONDS)
        except TimeoutError:
            raise Ungradable(
                f"the regex {self.value!r} ran for over {limits.REGEX_SECONDS:g} s. Remove its nested repeats."
            ) from None
        return Score(match is not None, f"found {match[0][:100]!r}" if match else "")

    def expects(self, reply: Answer) -> bool:
        pattern = compile_regex(self.value, self.ignore_case)
        if self.negated or not pattern.search(""):
            return super().expects(reply)
        return not pattern.search("a")  # `^$` asks for no text, while `^(?!.*refund)` only forbids some

    def requirement(self) -> str:
        return f"match /{self.value}/"


@lru_cache(maxsize=4096)
def compile_regex(pattern: str, ignore_case: bool) -> "regex.Pattern[str]":
    """Compiles a pattern with the `regex` package, which has a timeout. Raises InputError if it is invalid."""
    import regex

    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError) as error:
        raise InputError(
            f"the regex {pattern!r} is not valid ({error}). Escape literal brackets with \\."
        ) from None
