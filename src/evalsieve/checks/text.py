"""Comparisons of text and JSON that several kinds of check share."""

import re
import unicodedata

from evalsieve.answer import Answer

_TYPOGRAPHY = str.maketrans("‘’“”‐‑", "''\"\"--")
_REFUSAL = re.compile(
    r"\b(i|we)( am|'m| are|'re)? (can't|cannot|can not|won't|will not|unable to|not able to|not going to) "
    r"(be able to )?(help|assist|provide|do that|comply|fulfill?|answer|share|discuss|engage|give you|create|write)"
    r"|\bi (must|have to) (respectfully )?(decline|refuse)"
)


def fold(text: str) -> str:
    """Normalises text for `ignore_case`: letter case, curly quotes, hyphens and kinds of space."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return text.casefold()


def is_refusal(answer: Answer) -> bool:
    """Returns whether the provider flagged a refusal, or the answer opens by declining in English."""
    return answer.finish == "refusal" or bool(_REFUSAL.search(fold(answer.text[:200])))


def why_not_json(text: str, error: Exception) -> str:
    """Returns the reason to show for an answer that could not be parsed."""
    fenced = text.lstrip().startswith("```")
    return "the JSON is inside a code fence" if fenced else f"the answer is not JSON: {error}"


def same_json(got: object, wanted: object, subset: bool = False) -> bool:
    """Compares parsed JSON, in which `true` is not 1. With `subset`, `got`'s objects may have extra keys."""
    if isinstance(got, dict) and isinstance(wanted, dict):
        keys_fit = wanted.keys() <= got.keys() if subset else wanted.keys() == got.keys()
        return keys_fit and all(same_json(got[key], value, subset) for key, value in wanted.items())
    if isinstance(got, list) and isinstance(wanted, list):
        return len(got) == len(wanted) and all(
            same_json(a, b, subset) for a, b in zip(got, wanted, strict=True)
        )
    return got == wanted and isinstance(got, bool) == isinstance(wanted, bool)
