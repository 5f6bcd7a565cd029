"""Which of a target's variables lead to the proxy, and where the proxy sends their calls."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from evalsieve.errors import InputError

_DEFAULTS = {
    "OPENAI_BASE_URL": "https://api.openai.com/v1",
    "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
}
# Frameworks read these too, and some prefer the name that the proxy would set.
_SYNONYMS = {
    "OPENAI_API_BASE": "OPENAI_BASE_URL",
    "ANTHROPIC_API_URL": "ANTHROPIC_BASE_URL",
    "ANTHROPIC_API_BASE": "ANTHROPIC_BASE_URL",
}


def find_upstreams(record: bool | dict[str, str], environ: Mapping[str, str], where: str) -> dict[str, str]:
    """Each variable's own value, else its default."""
    if record is False:
        return {}
    extra = {} if record is True else record
    for name, url in extra.items():
        if not _is_url(url):
            raise InputError(f"{where}.record.{name}: write the service's URL, starting with https://.")
    synonyms = {name: "" for name in _SYNONYMS if environ.get(name)}
    replaced = {_SYNONYMS[name]: "" for name in synonyms}
    chosen = {
        name: environ.get(name) or default
        for name, default in (_DEFAULTS | synonyms | replaced | extra).items()
    }
    return {name: url for name, url in chosen.items() if _is_url(url)}


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        _ = parts.port
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and "$" not in text
