"""Translates JavaScript regular expressions to Python."""

import re

from evalsieve.checks.kinds.text import compile_regex
from evalsieve.onboarding.promptfoo.findings import Unconvertible

_CLASS = r"\[\^?(?:\\.|[^\]\\])*\]"
_PIECE = re.compile(
    rf"{_CLASS}|\\k<\w+>|\\c[A-Za-z]|\\u[0-9a-fA-F]{{4}}|\\x[0-9a-fA-F]{{2}}|\\.|\(\?<?[=!:]?"
    r"|(?:\{\d+(?:,\d*)?\}|[*+?])[?+]?|.",
    re.DOTALL,
)
_WIDE_SPACES = r"\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"


def escape(text: str) -> str:
    """Like `re.escape`, but leaves spaces as they are."""
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)


def to_python(pattern: str) -> str:
    pieces = _PIECE.findall(pattern)
    is_ascii = any(re.fullmatch(r"\\[dDwWbB]", escaped) for escaped in re.findall(r"\\.", pattern))
    translated = ("(?a)" if is_ascii else "") + "".join(_piece(piece, is_ascii) for piece in pieces)
    compile_regex(translated, False)
    return translated


def _piece(piece: str, is_ascii: bool) -> str:
    if piece == "(?" or re.fullmatch(r"(\{.*\}|[*+?])\+", piece):
        raise Unconvertible("JavaScript refuses this pattern, so promptfoo fails it always. Correct it.")
    if len(piece) > 1 and piece.startswith("["):
        return _character_class(piece, is_ascii)
    if piece.startswith("\\k<"):
        return f"(?P={piece[3:-1]})"
    if piece in (r"\s", r"\S") and is_ascii:
        return f"(?u:{piece})"
    if piece.startswith("\\"):
        return _escaped(piece)
    return {"$": r"\Z", "(?<": "(?P<", "{": r"\{"}.get(piece, piece)


def _character_class(piece: str, is_ascii: bool) -> str:
    if piece in ("[]", "[^]"):
        return "(?!)" if piece == "[]" else r"[\s\S]"

    def member(found: re.Match[str]) -> str:
        if found[0] == r"\s" and is_ascii:
            return _WIDE_SPACES + r"\s"
        return r"\[" if found[0] == "[" else _escaped(found[0])

    return "[" + re.sub(r"\\c[A-Za-z]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\.|\[", member, piece[1:])


def _escaped(piece: str) -> str:
    """JavaScript reads a letter that it has no escape for, such as \\A or \\p, as that letter."""
    if len(piece) == 3 and piece[1] == "c":
        return f"\\x{ord(piece[2]) % 32:02x}"
    return piece[1] if len(piece) == 2 and piece[1].isalpha() and piece[1] not in "dDwWsSbBfnrtv" else piece
