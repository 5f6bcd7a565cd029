"""A prompt in a text file. Prompty and Dotprompt files have settings above it, and role markers in it."""

import re
from collections.abc import Collection

from evalsieve.plan.coverage.text.prose import instructions_in, without
from evalsieve.plan.coverage.text.source import Source

_FRONT_MATTER = re.compile(r"\A(?:#.*\n|\s*\n)*(---|\+\+\+)[ \t]*\n(?:.*\n)*?\1[ \t]*$", re.MULTILINE)
_ROLE = r"[ \t]*#?[ \t]*(?:system|developer|user|assistant)(?:\[.*\])?:[ \t]*$"
_EMPTY_MESSAGE = re.compile(rf"^{_ROLE}\s*?(?=^{_ROLE}|\Z)", re.MULTILINE | re.IGNORECASE)


class TextFile(Source):
    def __init__(self, text: str, path: str) -> None:
        super().__init__(text)
        found = _FRONT_MATTER.match(text) if path.endswith((".prompty", ".prompt")) else None
        self._settings = found[0] if found else ""
        self._has_roles = path.endswith(".prompty")
        self.spans = instructions_in(text, len(self._settings))
        self.wordings = [text[start:end] for start, end in self.spans]

    def without(self, removed: Collection[int]) -> str:
        text = without(self.text, (self.spans[at] for at in removed))
        return _EMPTY_MESSAGE.sub("", text) if self._has_roles else text

    def frame(self) -> str:
        return self._settings
