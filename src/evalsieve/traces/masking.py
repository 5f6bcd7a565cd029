"""Replaces secrets and personal data in a case with marks such as `[email 1]`."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from evalsieve.project.foreign_messages.parts import first, parsed
from evalsieve.redaction import Redactor
from evalsieve.secret_values import is_opaque, is_placeholder, is_secret_name, is_template, is_word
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
    r"(?:(?<![A-Za-z0-9])|(?=密))(pass(?:word|wort|wd|code|phrase)|pwd|mot de passe|contraseña|senha|пароль|密码"
    r"|pin|cv[vc]2?|security code|api[ _-]?key|token|secret)"
    r"(?:(?: (?:for|to|of)(?: \S+){1,4}?)?\s+(?:is|was|ist|est|es)\b:?"  # my password for the shop is
    r"|\**\s*[:=：是>]|(?<=cv[vc])|(?<=--password)|(?<=--token)|(?<=: token))"
    r"""[\s*]*["'`]?([^\s"'`]{3,200}?)(?=\**[.,;!?)]?(?:[\s"'`]|</|$))""",
    re.IGNORECASE,
)
_CURL_LOGIN = re.compile(r"""(?:(?<=\s-u)|(?<=--user)) ["']?[^\s:]{1,100}:([^\s"']+)""")
_SECURITY_CODE = re.compile(r"cv[vc]2?|pin|security[ _-]?code", re.IGNORECASE)
_PASSWORD_FIELD = re.compile(
    r"(new|old|current|user|db|client)?[_-]?(pass(word|wd|phrase|code)|pwd|secret)", re.I
)
_ESCAPED_SPACE = re.compile(r"\\+[nrt]")  # as in Python's `repr`, or in JSON that was cut short
_UNNAMED = ("value", "number")  # such a key is named by its neighbour, or else by its parent
_KEY = "$key"  # the field that a key itself counts as
_PLAIN_NAME = re.compile(r"[a-z_$]{1,16}")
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
        for value, kind in list(found.items()):
            found.setdefault(value.replace("+", "%2B"), kind)  # as a URL spells it
            if kind in ("phone", "card"):  # a tool may get the number without its spaces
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

        def replace(text: str, field: str) -> str:
            # A password such as `user` must not rename a message's role, or a key.
            is_structure = field in ("role", _KEY) and _PLAIN_NAME.fullmatch(text)
            return text if is_structure else pattern.sub(mark, text)

        masked = _map_texts(case, replace)
        self.counts += numbers
        return masked

    def _find(self, text: str, field: str) -> Iterator[tuple[str, str]]:
        unescaped = _ESCAPED_SPACE.sub("\n", text).replace("%2B", "+")
        for form in dict.fromkeys((text, unescaped)):
            secrets = [*_CREDENTIAL.findall(form), *self._redactor.secrets_in(form)]
            secrets += [value for name, value in _SAID.findall(form) if _is_said_secret(name, value)]
            secrets += [value for value in _CURL_LOGIN.findall(form) if _is_said_secret("password", value)]
            yield from (("secret", secret) for secret in secrets)
        if _is_secret_field(field, text):
            yield "secret", text
        if self._personal_data:
            yield from find_personal_data(unescaped, field)


def _is_secret_field(name: str, value: str) -> bool:
    """Tells `"api_key": "9fK2xQ7w"` from `"key": "SHOP-12"`, and from what a tool `reset_password` returns."""
    if _SECURITY_CODE.fullmatch(name):
        return value.isdigit()
    if _PASSWORD_FIELD.fullmatch(name):
        return len(value.strip()) >= 4 and not is_template(value)
    return is_secret_name(name) and is_opaque(value) and not is_placeholder(value)


def _is_said_secret(name: str, value: str) -> bool:
    """Tells `my password is hunter2` from `my password is wrong`."""
    if _SECURITY_CODE.fullmatch(name):
        return value.isdigit()
    is_plain = re.fullmatch(r"[^\W\d_]+(?:-[a-z]+)?", value) and value[1:].islower() and len(value) < 16
    return len(value) >= 6 and not is_plain and not is_word(value) and not is_placeholder(value)


def _identity(kind: str, value: str) -> str:
    if kind == "email":
        return value.casefold().replace("%40", "@").replace("%2b", "+")
    return value if kind == "secret" else digits(value)[-_PHONE_DIGITS if kind == "phone" else 0 :]


def _whole(value: str) -> str:
    """Returns a pattern that finds the value, but not as a part of a longer number or word."""
    if value.isalpha():  # it may follow an escaped line break, or text in a script that has no spaces
        return rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])){value}(?![A-Za-z0-9])"
    return r"(?<!\d)" * value[0].isdigit() + re.escape(value) + r"(?!\d)" * value[-1].isdigit()


def _map_texts(data: Any, change: Change, field: str = "") -> Any:
    """Changes every text, key and whole number, also inside text that is JSON, whose escapes would hide them."""
    if isinstance(data, dict):
        return {
            change(key, _KEY): _map_texts(value, change, _field_name(key, data, field))
            for key, value in data.items()
        }
    if isinstance(data, list):
        return [_map_texts(item, change, field) for item in data]
    if type(data) is int or (type(data) is float and data.is_integer()):
        return data if (text := change(str(int(data)), field)) == str(int(data)) else text
    if not isinstance(data, str):
        return data
    if (inner := parsed(data)) is data:
        return change(data, field)
    changed = _map_texts(inner, change, field)
    return data if changed == inner else json.dumps(changed, ensure_ascii=False)


def _field_name(key: str, holder: dict[str, Any], parent: str) -> str:
    """Returns `phone` for the number in `{"phone": {"number": …}}`, or in `{"name": "phone", "value": …}`."""
    if key not in _UNNAMED:
        return key
    neighbour = first(holder, "name", "key", "label", "field", "type")
    if not isinstance(neighbour, str):
        return parent
    return neighbour if is_secret_name(neighbour) else f"{parent} {neighbour}"
