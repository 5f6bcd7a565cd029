"""Keeps keys out of everything that is shown or stored, even when a provider echoes one."""

import re
from collections.abc import Iterable, Mapping

_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_SHORTEST = 8  # placeholders such as "ollama" or "none" are ordinary words in answers


class Redactor:
    def __init__(self, environ: Mapping[str, str], variables: Iterable[str] = ()) -> None:
        """Hides the values of `variables`, and of every variable that is named like a secret."""
        names = {*variables, *filter(_SECRET_NAME.search, environ)}
        values = {environ.get(name, "").strip() for name in names}
        values |= {value.replace("/", "\\/") for value in values}  # as some servers write it in JSON
        self._secrets = sorted((v for v in values if len(v) >= _SHORTEST), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text
