"""Checks on what an answer says. Each returns whether it holds, and what it saw."""

import re
import unicodedata
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from evalsieve import limits
from evalsieve.answer import Answer
from evalsieve.errors import InputError, Ungradable
from evalsieve.project.cases import Check

if TYPE_CHECKING:
    import jsonschema_rs
    import regex

Seen = tuple[bool, str]

_TYPOGRAPHY = str.maketrans("‘’“”‐‑", "''\"\"--")
_REFUSAL = re.compile(
    r"\b(i|we)( am|'m| are|'re)? (can't|cannot|can not|won't|will not|unable to|not able to|not going to) "
    r"(be able to )?(help|assist|provide|do that|comply|fulfill?|answer|share|discuss|engage|give you|create|write)"
    r"|\bi (must|have to) (respectfully )?(decline|refuse)"
)


def fold(text: str) -> str:
    """Without the differences that a reader would not see: case, curly quotes, kinds of space."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return text.casefold()


def is_refusal(answer: Answer) -> bool:
    """The provider says so, or the answer opens by declining in English."""
    return answer.finish == "refusal" or bool(_REFUSAL.search(fold(answer.text[:200])))


def contains(check: Check, answer: Answer) -> Seen:
    if check.ignore_case:
        text = fold(answer.text)
        return any(fold(phrase) in text for phrase in check.value), ""
    return any(phrase in answer.text for phrase in check.value), ""


def equals(check: Check, answer: Answer) -> Seen:
    if not isinstance(check.value, str):
        try:
            return same_json(msgspec.json.decode(answer.text), check.value), ""
        except (msgspec.DecodeError, RecursionError):
            return False, "the answer is not JSON"
    got, wanted = (answer.text.strip(), check.value.strip()) if check.trim else (answer.text, check.value)
    return (fold(got) == fold(wanted) if check.ignore_case else got == wanted), ""


def same_json(got: object, wanted: object, subset: bool = False) -> bool:
    """Equality in which `true` is not 1. With `subset`, objects may have further keys."""
    if isinstance(got, dict) and isinstance(wanted, dict):
        keys_fit = wanted.keys() <= got.keys() if subset else wanted.keys() == got.keys()
        return keys_fit and all(same_json(got[key], value, subset) for key, value in wanted.items())
    if isinstance(got, list) and isinstance(wanted, list):
        return len(got) == len(wanted) and all(
            same_json(a, b, subset) for a, b in zip(got, wanted, strict=True)
        )
    return got == wanted and isinstance(got, bool) == isinstance(wanted, bool)


def matches(check: Check, answer: Answer) -> Seen:
    try:
        match = compile_regex(check.value, check.ignore_case).search(
            answer.text, timeout=limits.REGEX_SECONDS
        )
    except TimeoutError:
        raise Ungradable(
            f"the regex {check.value!r} ran for over {limits.REGEX_SECONDS:g} s. Remove its nested repeats."
        ) from None
    return match is not None, f"found {match[0][:100]!r}" if match else ""


@lru_cache(maxsize=4096)
def compile_regex(pattern: str, ignore_case: bool) -> "regex.Pattern[str]":
    import regex

    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError) as error:
        raise InputError(
            f"the regex {pattern!r} is not valid ({error}). Escape literal brackets with \\."
        ) from None


def fits_schema(check: Check, answer: Answer) -> Seen:
    try:
        data = msgspec.json.decode(answer.text)
    except (msgspec.DecodeError, RecursionError) as error:
        fenced = answer.text.lstrip().startswith("```")
        return False, "the JSON is inside a code fence" if fenced else f"the answer is not JSON: {error}"
    try:
        problem = next(compile_schema(msgspec.json.encode(check.value)).iter_errors(data), None)
    except ValueError as error:  # nested deeper than the validator goes
        return False, str(error)
    if problem is None:
        return True, ""
    return False, f"at /{'/'.join(map(str, problem.instance_path))}: {problem.message[:200]}"


@lru_cache(maxsize=4096)
def compile_schema(schema: bytes) -> "jsonschema_rs.Validator":
    import jsonschema_rs

    def refuse(uri: str) -> None:
        raise ValueError("it refers to another document; put that under `$defs`")

    try:
        return jsonschema_rs.validator_for(msgspec.json.decode(schema), retriever=refuse)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise InputError(f"the JSON Schema is not valid: {str(error).splitlines()[0]}") from None
