"""Removes secrets from text before it is shown or stored, and puts them back for checks."""

import base64
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus

from evalsieve.secret_values import (
    MIN_LENGTH,
    is_opaque,
    is_password_name,
    is_placeholder,
    is_secret_name,
    is_template,
    is_word,
    secrets_in,
)

MARK = "[redacted "
_ANY_MARK = re.compile(r"\[redacted [^\[\]\n]{1,200}\]")
# Only the marks that we write, and not prose in an answer, such as "[redacted for privacy]".
_OWN_MARK = re.compile(r"\[redacted (?:secret \w{6}|[\w.-]*[A-Z_][^\[\]\n]{0,200})\]")
_NEEDLESS_ESCAPE = re.compile(r"\\(?:/|u00[2-7])")  # of a character that most writers leave as it is
_JSON_STRING = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"')

# Secrets that are in no variable are known by what stands before them.
_URL_LOGIN = re.compile(
    r"""(?P<before>://(?P<user>[^\s/:@"\\\[]*:(?!\d+[?#,;)\]]))?)(?P<value>[^\s/"\\\[]{1,2000})(?=@[\w\[])"""
)
_BASIC_LOGIN = re.compile(r"(?<=[Bb]asic )[A-Za-z0-9+/]{6,2000}={0,2}")
_UNESCAPED_PASSWORD = re.compile(r"://[^\s/:@]*:(?!\d+[/?#,])(\S{1,300})@[\w\[]")  # which may hold `/` or `[`
_PARAMETER = re.compile(r"""(?P<before>[?&; ](?P<name>[\w.-]{1,40})=)(?P<value>[^\s&;"'\\<>()\[\]]+)""")
_LABELLED = re.compile(
    r"""(?P<before>(?<![\w.-])(?P<name>[\w.-]{1,40})["']? ?[=:] ?b?["']?(?:Bearer |Basic )?)"""
    r"""(?=(?P<value>[^\s&;,"'\\<>()\[\]{}]{1,300}))"""
)


class Redactor:
    """A callable that replaces each secret in a text with a mark such as `[redacted NAME]`.

    A mark stands for exactly one text, so `restore` gives back what was written.
    """

    def __init__(self, environ: Mapping[str, str], variables: Iterable[str] = ()) -> None:
        """The secrets are the values of `variables`, and those that `learn` finds in `environ`."""
        self._marks: dict[str, str] = {}  # by the text that each replaces
        self._texts: dict[str, str] = {}  # the reverse
        self._distinctive: list[str] = []  # longest first
        self._wordlike: set[str] = set()
        self.learn(environ, variables)

    def learn(
        self, environ: Mapping[str, str], variables: Iterable[str] = (), file: str | None = None
    ) -> None:
        """Adds the secrets among more variables. For an env file's, `file` is its name in the marks, or ""."""
        keys, distinctive = set(variables), set(self._distinctive)
        for name in sorted(environ, key=lambda name: (name not in keys, name)):
            label = re.sub(r"[^\w ./-]", "_", f"{name} in {file}" if file else name, flags=re.ASCII)[:150]
            for secret in secrets_in(name, environ[name].strip(), file is not None, name in keys):
                encoded = _encodings(secret.value) if secret.distinctive else ()
                for encoding, form in (*_forms(secret.value), *encoded):
                    self._mark(form, f"{label}{encoding}")
                    (distinctive if secret.distinctive else self._wordlike).add(form)
        self._distinctive = sorted(distinctive, key=lambda text: (-len(text), text))

    def __call__(self, text: str) -> str:
        """Redacts an answer. What may be an ordinary word, or an example from documentation, stays."""
        for secret in self._distinctive:
            if secret in text:
                text = self._replace(text, re.escape(secret), secret)
        if "@" in text:
            text = _URL_LOGIN.sub(self._hide_login, text)
        if "asic " in text:
            text = _BASIC_LOGIN.sub(self._hide_basic_login, text)
        return _PARAMETER.sub(self._hide_parameter, text) if "=" in text else text

    def json(self, text: str) -> str:
        """Redacts the strings in JSON that will be parsed, however they are escaped. Its syntax is kept."""
        if not _NEEDLESS_ESCAPE.search(text) and self(text) == text:
            return text
        if not text.lstrip().startswith(("{", "[", '"')):
            return self(text)
        try:
            json.loads(text)
        except (ValueError, RecursionError):
            return self(text)
        return _JSON_STRING.sub(self._hide_in_string, text)

    def within(self, data: Any) -> Any:
        """Redacts every string in parsed JSON."""
        return _map_strings(self, data)

    def error(self, text: str) -> str:
        """Redacts an error's text. Nothing grades it, so wordlike and truncated secrets are removed too."""
        text = _UNESCAPED_PASSWORD.sub(self._hide_any_password, self(text))
        labelled = (m["value"] for m in _LABELLED.finditer(text) if _is_labelled_secret(m))
        for secret in sorted({*self._wordlike, *labelled}, key=len, reverse=True):
            if secret in text:
                text = self._replace(text, rf"(?<!\w){re.escape(secret)}(?!\w)", secret)
        for secret in self._distinctive:
            for piece in _cut_ends(secret, text):
                text = self._replace(text, re.escape(piece), secret)
        return text

    def secrets_in(self, text: str) -> list[str]:
        """Returns what `error` would remove from the text."""
        return [self._texts[mark] for mark in _ANY_MARK.findall(self.error(text)) if mark in self._texts]

    def can_replay(self, stored: str) -> bool:
        """Whether JSON from an earlier run shows no secret, and has only marks that `restore` can undo."""
        if MARK in stored and not all(mark in self._texts for mark in _OWN_MARK.findall(stored)):
            return False
        return self.json(stored) == stored

    def restore(self, text: str) -> str:
        """Puts the secrets back. Only for checks: one that looks for a leaked secret must see it."""
        if MARK not in text:
            return text
        return _ANY_MARK.sub(lambda match: self._texts.get(match[0], match[0]), text)

    def restore_in(self, data: Any) -> Any:
        """Like `restore`, for every string in parsed JSON."""
        return _map_strings(self.restore, data) if self._texts else data

    def _mark(self, text: str, label: str = "") -> str:
        """Returns a text's mark. A secret without a name gets a random one: a hash would let it be guessed."""
        if text not in self._marks:
            label = label or f"secret {os.urandom(3).hex()}"
            mark, number = f"{MARK}{label}]", 1
            while mark in self._texts:
                number += 1
                mark = f"{MARK}{label} #{number}]"
            self._marks[text], self._texts[mark] = mark, text
        return self._marks[text]

    def _replace(self, text: str, pattern: str, secret: str) -> str:
        """Puts a secret's mark wherever `pattern` matches, except inside the marks that are already there."""
        marks = [re.escape(mark) for mark in set(_ANY_MARK.findall(text)) if mark in self._texts]
        either = f"({'|'.join(marks) or '(?!)'})|{pattern}"
        return re.sub(either, lambda match: match[1] or self._mark(secret), text)

    def _hide_login(self, match: re.Match[str]) -> str:
        value = match["value"]
        is_secret = self._is_password(value) if match["user"] else ":" not in value and is_opaque(value)
        return match["before"] + self._mark(value) if is_secret else match[0]

    def _hide_basic_login(self, match: re.Match[str]) -> str:
        with suppress(ValueError):
            user, _, password = base64.b64decode(match[0]).decode().partition(":")
            if (user + password).isprintable() and (
                self._is_password(password) if password else is_opaque(user)
            ):
                return self._mark(match[0])
        return match[0]

    def _hide_parameter(self, match: re.Match[str]) -> str:
        name, value = match["name"], match["value"]
        if not is_secret_name(name) or is_placeholder(value):
            return match[0]
        if match[0][0] == " " or name.lower() == "key":  # it may be code, or a key to a table
            is_secret = is_password_name(name) and value in self._wordlike
        else:
            is_plausible = len(value) >= MIN_LENGTH and not value.isupper() and not value.isdigit()
            is_secret = self._is_password(value) and (is_password_name(name) or is_plausible)
        return match["before"] + self._mark(value) if is_secret or is_opaque(value) else match[0]

    def _is_password(self, value: str) -> bool:
        """Whether what stands in a password's place is a real one. Examples use placeholders and plain words."""
        return value in self._wordlike or not (is_placeholder(value) or is_word(value))

    def _hide_any_password(self, match: re.Match[str]) -> str:
        before, after = match[0][: match.start(1) - match.start()], match[0][match.end(1) - match.start() :]
        return match[0] if is_template(match[1]) else before + self._mark(match[1]) + after

    def _hide_in_string(self, match: re.Match[str]) -> str:
        text = json.loads(match[0])
        return match[0] if (redacted := self(text)) == text else json.dumps(redacted)


def _map_strings(change: Callable[[str], str], data: Any) -> Any:
    if isinstance(data, dict):
        return {change(key): _map_strings(change, value) for key, value in data.items()}
    if isinstance(data, list):
        return [_map_strings(change, item) for item in data]
    return change(data) if isinstance(data, str) else data


def _forms(value: str) -> Iterator[tuple[str, str]]:
    """Yields the ways in which programs write a value, each after the words that its mark adds."""
    yield "", value
    if re.fullmatch(r"[\w.-]*", value, re.ASCII):
        return
    escaped = [json.dumps(value, ensure_ascii=False), json.dumps(value), repr(value), ascii(value)]
    with suppress(UnicodeEncodeError):  # a variable may hold bytes that are not text
        escaped.append(repr(value.encode())[1:])
        for safe in ("", "/", "!*'()"):
            yield " url-encoded", quote(value, safe)
        yield " url-encoded", quote_plus(value)
        yield " url-encoded", quote(quote(value, ""), "")  # in a URL that is itself a parameter
        yield " url-encoded", re.sub("%..", lambda escape: escape[0].lower(), quote(value, ""))
    for form in (quoted[1:-1] for quoted in escaped):
        yield " escaped", form
        yield " escaped", form.replace("/", "\\/")
        yield " escaped", json.dumps(form, ensure_ascii=False)[1:-1]
        yield " escaped", json.dumps(form)[1:-1]
    for escapes in (("&amp;", "&lt;", "&gt;"), ("\\u0026", "\\u003c", "\\u003e")):  # HTML, and Go's JSON
        yield " escaped", value.translate(dict(zip(b"&<>", escapes, strict=True)))


def _encodings(value: str) -> Iterator[tuple[str, str]]:
    """Like `_forms`, for hex and base64. Within a longer text, base64 depends on where the value starts."""
    data = value.encode(errors="replace")
    yield " in hex", data.hex()
    for offset in range(3):
        whole = base64.b64encode(bytes(offset) + data).decode()
        own = whole[(offset * 4 + 2) // 3 : (offset + len(data)) * 4 // 3]  # what no neighbour has a part in
        for form in (own, own.replace("+", "-").replace("/", "_"), quote(own, ""), own.replace("/", "\\/")):
            yield " in base64", form


def _is_labelled_secret(match: re.Match[str]) -> bool:
    """Whether an error shows a secret as `'password': 'x'`, `Authorization: Bearer x` or the like."""
    name, value = match["name"], match["value"]
    is_assigned = match["before"].endswith(("=", "'", '"'))
    if is_password_name(name) and is_assigned and len(value) >= 4 and not is_placeholder(value):
        return True
    is_in_query = match.string[match.start() - 1 : match.start()] in ("?", "&") and len(value) >= MIN_LENGTH
    return is_secret_name(name) and (is_in_query or is_opaque(value))


def _cut_ends(secret: str, text: str) -> Iterator[str]:
    """Yields each start and each end of a secret that is in the text, longest first."""
    if len(secret.split()) > 1:  # its parts are secrets of their own, and its ends may be common words
        return
    for step in (1, -1):
        whole, within = secret[::step], text[::step]
        starts = (match.start() for match in re.finditer(re.escape(whole[:MIN_LENGTH]), within))
        pieces = {os.path.commonprefix([whole, within[at : at + len(whole)]]) for at in starts}  # noqa: RUF071
        yield from (piece[::step] for piece in sorted(pieces, key=len, reverse=True))
