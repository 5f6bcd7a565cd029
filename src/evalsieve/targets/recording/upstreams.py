"""Chooses the base-URL variables to point at the proxy, and the real URL behind each."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from evalsieve.errors import InputError
from evalsieve.providers.registry import PROVIDERS

_SDKS = [provider.sdk for provider in PROVIDERS.values() if provider.sdk]


def find_upstreams(record: bool | dict[str, str], environ: Mapping[str, str], where: str) -> dict[str, str]:
    """Returns each variable to record, with its real URL: its value in `environ`, else its default."""
    if record is False:
        return {}
    extra = {} if record is True else record
    for name, url in extra.items():
        if not _is_url(url):
            raise InputError(f"{where}.record.{name}: write the service's URL, starting with https://.")
    defaults: dict[str, str] = {}
    for sdk in _SDKS:
        aliases = [name for name in sdk.url_aliases if environ.get(name)]
        # Some frameworks prefer the SDK's variable, so giving it a default would override their alias.
        defaults |= {sdk.url_variable: "" if aliases else sdk.default_url} | dict.fromkeys(aliases, "")
    chosen = {name: environ.get(name) or default for name, default in (defaults | extra).items()}
    return {name: url for name, url in chosen.items() if _is_url(url)}


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        _ = parts.port
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and "$" not in text
