"""Fills in the variables of prompts and checks. Text with no template syntax never loads Jinja."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from evalsieve.project.revision import Revision

if TYPE_CHECKING:
    from evalsieve.project.templates import Templates


def is_template(text: str) -> bool:
    return "{" in text and ("{{" in text or "{%" in text or "{#" in text)


class Renderer:
    def __init__(self, revision: Revision, folder: str) -> None:
        self._revision, self._folder = revision, folder

    @cached_property
    def _templates(self) -> "Templates":
        from evalsieve.project.templates import Templates

        return Templates(self._revision, self._folder)

    def fill(self, value: Any, path: str, variables: Mapping[str, Any], used: set[str] | None = None) -> Any:
        """`value` with each of its strings rendered once. The variables that it names are added to `used`."""
        if isinstance(value, str) and is_template(value):
            # Jinja drops one final newline, which suits an included file but not a string.
            text = self._templates.render(value + "\n", path, variables)
            if used is not None:
                used |= self._templates.asked_for
            return text
        if isinstance(value, list):
            return [self.fill(item, path, variables, used) for item in value]
        if isinstance(value, dict):
            return {key: self.fill(item, path, variables, used) for key, item in value.items()}
        return value
