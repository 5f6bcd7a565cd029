"""Fills in the variables of prompts and checks. Jinja is imported only if some text needs it."""

import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from evalsieve.project.revision import Revision

if TYPE_CHECKING:
    from evalsieve.project.templates import Templates

_LONE_EXPRESSION = re.compile(r"\s*\{\{-?((?:(?!\{\{|\}\}).)*?)-?\}\}\s*", re.DOTALL)


def is_template(text: str) -> bool:
    """Returns whether text has any Jinja syntax."""
    return "{" in text and ("{{" in text or "{%" in text or "{#" in text)


class Renderer:
    """Renders templates, reading their includes from a revision. `folder` is the config's folder."""

    def __init__(self, revision: Revision, folder: str) -> None:
        self._revision, self._folder = revision, folder

    @cached_property
    def _templates(self) -> "Templates":
        from evalsieve.project.templates import Templates

        return Templates(self._revision, self._folder)

    def fill(self, value: Any, path: str, variables: Mapping[str, Any], used: set[str] | None = None) -> Any:
        """Returns `value` with every string in it rendered. `path` is the file that `value` came from.

        The names of the variables that the templates read are added to `used`.
        """
        if isinstance(value, str) and is_template(value):
            # Jinja drops one final newline, which suits an included file but not a string.
            text = self._templates.render(value + "\n", path, variables)
            if used is not None:
                used |= self._templates.variables_read
            return text
        if isinstance(value, list):
            return [self.fill(item, path, variables, used) for item in value]
        if isinstance(value, dict):
            return {key: self.fill(item, path, variables, used) for key, item in value.items()}
        return value

    def fill_data(self, value: Any, path: str, variables: Mapping[str, Any]) -> Any:
        """Like `fill`, but a string that is one `{{ expression }}` becomes its value, such as a list."""
        if isinstance(value, list):
            return [self.fill_data(item, path, variables) for item in value]
        if isinstance(value, dict):
            return {key: self.fill_data(item, path, variables) for key, item in value.items()}
        text = self.fill(value, path, variables)  # so that an error quotes what the user wrote
        if isinstance(value, str) and (lone := _LONE_EXPRESSION.fullmatch(value)):
            return json.loads(self.fill("{{ (" + lone[1] + ") | tojson }}", path, variables))
        return text
