"""Replaces secrets and personal data in a case with marks such as `[email 1]`."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from evalsieve.project.foreign_messages.parts import parsed
from evalsieve.redaction import Redactor
from evalsieve.secret_values import is_opaque, is_placeholder, is_secret_name, is_word
from evalsieve.traces.personal_data import digits, find_personal_data

# Credentials that are known by their own look, or by the words before them.
_CREDENTIAL = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|(?<![A-Za-z0-9])(?:[sr]k[-_](?=[\w-]{0,40}[0-9A-Z])|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|AIza|ya29\.|hf_"
    r"|gsk_|xai-|lsv2_|whsec_|npm_|pypi-|SG\.)[\w-]{16,}(?:\.[\w-]{16,})*|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"
    r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?<=[Bb]earer )(?=[\w.~+/-]*\d)[\w.~+/-]{12,}=*"
    r"|(?<=hooks\.slack\.com/services/)[\w/]+",
    re.ASCII,
)
_SAID = re.compile(
    r"\b(password|passcode|passphrase|pin|cvv|cvc|api[ _-]?key|access token|token|secret)"
    r"""(?:\s+(?:is|was):?|\s*[:=]|(?<=cv[vc]))\s*["'`]?([^\s"'`]{3,200}?)(?=[.,;!?)]?(?:[\s"'`]|$))""",
    re.IGNORECASE,
)
_SECURITY_CODE = re.compile(r"cvv|cvc|pin", re.IGNORECASE)
_PASSWORD_FIELD = re.compile(
    r"(new|old|current|user|db|client)?[_-]?(pass(word|wd|phrase|code)|pwd|secret)", re.I
)
_PHONE_DIGITS = 9  # the last ones are the same with any country or trunk prefix

Change = Callable[[str, str], str]  # gets a text and the key that it is the value of


class Masker:
    def __init__(self, environ: Mapping[str, str], personal_data: bool) -> None:
        """Secrets, also those of `environ`, are always masked."""
        self._redactor, self._personal_data = Redactor(environ), personal_data
        self.counts: Counter[str] = Counter()  # of the marks in all cases, by kind

    def __call__(self, case: Any) -> Any:
        """What is found in one place is masked in all, with one mark for each value."""
        found: dict[str, str] = {}

        def note(text: str, field: str) -> str:
            for kind, value in self._find(text, field):
                found.setdefault(value, kind)
            return text

        _map_texts(case, note)
        if not found:
            return case
        for value, kind in list(found.items()):  # a tool may get the number without its spaces
            if kind in ("phone", "card"):
                found.setdefault(digits(value), kind)
                if kind == "phone":
                    found.setdefault(digits(value)[-10:], kind)
        marks: dict[tuple[str, str], str] = {}
        numbers: Counter[str] = Counter()

        def mark(match: re.Match[str]) -> str:
            kind = found[match[0]]
            if (item := (kind, _identity(kind, match[0]))) not in marks:
                numbers[kind] += 1
                marks[item] = f"[{kind} {numbers[kind]}]"
            return marks[item]

        pattern = re.compile("|".join(map(_whole, sorted(found, key=len, reverse=True))))
        masked = _map_texts(case, lambda text, _: pattern.sub(mark, text))
        self.counts += numbers
        return masked

    def _find(self, text: str, field: str) -> Iterator[tuple[str, str]]:
        secrets = [*_CREDENTIAL.findall(text), *self._redactor.secrets_in(text)]
        secrets += [value for name, value in _SAID.findall(text) if _is_said_secret(name, value)]
        secrets += [text] * _is_secret_field(field, text)
        yield from (("secret", secret) for secret in secrets)
        if self._personal_data:
            yield from find_personal_data(text, field)


def _is_secret_field(name: str, value: str) -> bool:
    """Tells `"api_key": "9fK2xQ7w"` from `"key": "SHOP-12"`, and from what a tool `reset_password` returns."""
    if _SECURITY_CODE.fullmatch(name):
        return value.isdigit()
    if not is_secret_name(name) or len(value) < 4 or len(value.split()) > 1 or is_placeholder(value):
        return False
    return is_opaque(value) or bool(_PASSWORD_FIELD.fullmatch(name))


def _is_said_secret(name: str, value: str) -> bool:
    """Tells `my password is hunter2` from `my password is wrong`."""
    if _SECURITY_CODE.fullmatch(name):
        return value.isdigit()
    is_plain = re.fullmatch(r"[^\W\d_]+(?:-[a-z]+)?", value) and value[1:].islower() and len(value) < 16
    return len(value) >= 6 and not is_plain and not is_word(value) and not is_placeholder(value)


def _identity(kind: str, value: str) -> str:
    if kind == "email":
        return value.casefold().replace("%40", "@")
    return value if kind == "secret" else digits(value)[-_PHONE_DIGITS if kind == "phone" else 0 :]


def _whole(value: str) -> str:
    """Returns a pattern that finds the value, but not as a part of a longer number or word."""
    if value.isalpha():
        return rf"\b{value}\b"
    return r"(?<!\d)" * value[0].isdigit() + re.escape(value) + r"(?!\d)" * value[-1].isdigit()


def _map_texts(data: Any, change: Change, field: str = "") -> Any:
    """Changes every text, key and whole number, also inside text that is JSON, whose escapes would hide them."""
    if isinstance(data, dict):
        return {change(key, ""): _map_texts(value, change, key) for key, value in data.items()}
    if isinstance(data, list):
        return [_map_texts(item, change, field) for item in data]
    if type(data) is int:
        return data if (text := change(str(data), field)) == str(data) else text
    if not isinstance(data, str):
        return data
    if (inner := parsed(data)) is data:
        return change(data, field)
    changed = _map_texts(inner, change, field)
    return data if changed == inner else json.dumps(changed, ensure_ascii=False)
