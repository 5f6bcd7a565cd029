"""Removes secrets from text before it is shown or stored, even when a provider echoes a key."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

MARK = "[redacted "
_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_MIN_SECRET_LENGTH = 8  # placeholders such as "ollama" or "none" are ordinary words in answers


class Redactor:
    """A callable that replaces each secret's value in a text with `[redacted NAME]`."""

    def __init__(self, environ: Mapping[str, str], variables: Iterable[str] = ()) -> None:
        """The secrets are the values of `variables`, and of every variable that is named like a secret."""
        names = {*variables, *filter(_SECRET_NAME.search, environ)}
        self._values = {
            name: value
            for name in sorted(names)
            if len(value := environ.get(name, "").strip()) >= _MIN_SECRET_LENGTH
        }
        # Some servers write a slash in JSON with a backslash before it.
        forms = {
            form: name for name, value in self._values.items() for form in (value, value.replace("/", "\\/"))
        }
        self._secrets = sorted(forms.items(), key=lambda pair: -len(pair[0]))

    def __call__(self, text: str) -> str:
        for secret, name in self._secrets:
            if secret in text:
                text = text.replace(secret, f"{MARK}{name}]")
        return text

    def restore(self, text: str) -> str:
        """Puts the secrets back. Only for checks: one that looks for a leaked secret must see it."""
        for name, secret in self._values.items():
            text = text.replace(f"{MARK}{name}]", secret)
        return text

    def restore_in(self, data: Any) -> Any:
        """Like `restore`, for every string in parsed JSON."""
        if isinstance(data, dict):
            return {self.restore(key): self.restore_in(value) for key, value in data.items()}
        if isinstance(data, list):
            return list(map(self.restore_in, data))
        return self.restore(data) if isinstance(data, str) else data
