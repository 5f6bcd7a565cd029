"""Makes a request fit to keep: no secret, no file's content, and no text beyond reading."""

import re
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import msgspec

from evalsieve import limits
from evalsieve.digest import digest
from evalsieve.redaction import Redactor
from evalsieve.secret_values import is_opaque, is_password_name, is_secret_name

_HIDDEN = "[redacted]"
_MOST_ITEMS = 1000  # of a list, such as a vector
_ENCODED = r"(?<=;base64,)[A-Za-z0-9+/]{40,}=*|(?<![\w+/-])[\w+/-]{1000,}=*"
_SHORT = 1000  # a shorter text holds no file, unless it says so
_NAME = re.compile(r'"([^"]*+)"\s*:')
_FILE_FIELDS = ("data", "bytes", "file_data")
_MODEL_PARENTS = ("model", "models", "deployments")


def safe_url(url: str, redact: Redactor) -> str:
    """Drops the login and the query, and hides what may be a gateway's token in the path."""
    parts = urlsplit(url)
    steps = parts.path.split("/")
    path = [
        _HIDDEN if is_opaque(step) and parent not in _MODEL_PARENTS else step
        for parent, step in zip(["", *steps], steps, strict=False)
    ]
    return redact(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{'/'.join(path)}")


def is_short_and_safe(body: str, redact: Redactor) -> bool:
    """Whether `safe_json` would surely change nothing. It takes a fraction of the time."""
    if len(body) >= _SHORT or ";base64," in body or "\\u00" in body:
        return False
    return _are_plain(*_NAME.findall(body)) and redact.json(body) == body


@lru_cache(64)
def _are_plain(*names: str) -> bool:
    return not any(is_secret_name(n) or n in _FILE_FIELDS or n.lower().endswith("headers") for n in names)


def safe_json(name: str, value: bytes, redact: Redactor) -> bytes:
    """`name` is the field whose value it is, if any."""
    return msgspec.json.encode(_safe(name, msgspec.json.decode(value), redact))


def _safe(name: str, value: Any, redact: Redactor) -> Any:
    if isinstance(value, str):
        return _safe_text(name, value, redact)
    if isinstance(value, dict):
        if name.lower().endswith("headers"):  # for a server that the provider calls, as with remote tools
            return {key: _HIDDEN if isinstance(item, str) else item for key, item in value.items()}
        return {key: _safe(key, item, redact) for key, item in value.items()}
    if isinstance(value, list):
        more = [f"[{len(value) - _MOST_ITEMS:,} more left out]"] if len(value) > _MOST_ITEMS else []
        return [_safe(name, item, redact) for item in value[:_MOST_ITEMS]] + more
    return value


def _safe_text(name: str, text: str, redact: Redactor) -> str:
    if _may_name_a_secret(name) and (is_password_name(name) or any(map(is_opaque, text.split()[:2]))):
        return _HIDDEN
    if name in _FILE_FIELDS and re.fullmatch(r"[A-Za-z0-9+/]{40,}=*", text):
        return _abbreviated(text)
    if len(text) >= _SHORT or ";base64," in text:
        text = re.sub(_ENCODED, lambda match: _abbreviated(match[0]), text, flags=re.ASCII)
    text = redact(text)  # before any cut, which could halve a secret
    if len(text) > limits.REQUEST_CHARS:
        half = limits.REQUEST_CHARS // 2
        return f"{text[:half]}\n{_abbreviated(text[half:-half])}\n{text[-half:]}"
    return text


def _abbreviated(text: str) -> str:
    """The digest shows whether two requests differ in what is left out."""
    return f"[{len(text):,} characters left out, {digest(text).hex()[:8]}]"


_may_name_a_secret = lru_cache(1024)(is_secret_name)
