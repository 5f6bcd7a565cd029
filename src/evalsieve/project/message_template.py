"""Fills in a prompt's messages by their syntax, and leaves no placeholder of another syntax unfilled."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from evalsieve.answer import as_text
from evalsieve.errors import InputError
from evalsieve.project.cases import Message
from evalsieve.project.config_file import ConfigFile
from evalsieve.project.formats.github import fill_plain
from evalsieve.project.prompt_file import PromptFile
from evalsieve.project.renderer import Usage, map_strings, strings
from evalsieve.project.revision import Commit
from evalsieve.project.templating.format_strings import fill_format
from evalsieve.project.templating.placeholders import (
    Placeholder,
    Syntax,
    foreign_placeholders,
    unfilled_message,
)
from evalsieve.project.variables import find_variable

Variables = Mapping[str, Any]


class MessageTemplate:
    def __init__(
        self, config_file: ConfigFile, file: PromptFile, path: str, setting: bool | str, in_code: bool
    ) -> None:
        """`setting` is the suite's `template`. `in_code` is for a constant in a module."""
        self._config_file, self._file, self._path = config_file, file, path
        chosen: Syntax = "format" if setting == "format" else "jinja"
        self._syntax: Syntax = (file.syntax or chosen) if setting else "none"
        self._infers_syntax = in_code and setting is True
        if self._infers_syntax and not any("{%" in text for text in strings(file.messages)):
            self._syntax = "none"
        self._foreign = self._foreign_in_file(self._syntax)
        self._constant: list[Message] | None = None  # the rendered messages, if they use no variable

    def fill(self, variables: Variables, usage: Usage) -> list[Message]:
        """Renders the file. No placeholder for one of the variables is left in it."""
        if not (unfilled := _supplied(self._foreign, variables)):
            if self._constant:
                return self._constant
            messages = self._render(self._syntax, variables, usage)
            if not (unfilled := _supplied(_foreign_in_includes(usage), variables)):
                if not usage.variables and not _foreign_in_includes(usage):
                    self._constant = messages
                return messages
        if self._infers_syntax and (meant := self._inferred_syntax(unfilled, variables)):
            return self._render(meant, variables, usage)
        if isinstance(self._config_file.revision, Commit):
            return self._fill_as_meant(unfilled, variables, usage)
        raise InputError(unfilled_message(*next(iter(unfilled.items())), self._syntax))

    def _inferred_syntax(self, unfilled: Iterable[Placeholder], variables: Variables) -> Syntax | None:
        """A constant in code does not say how it is filled, so its placeholders decide, `{name}` first."""
        fitting = sorted({each.filled_by for each in unfilled if each.filled_by})
        return next((each for each in fitting if not _supplied(self._foreign_in_file(each), variables)), None)

    def _fill_as_meant(
        self, unfilled: dict[Placeholder, str], variables: Variables, usage: Usage
    ) -> list[Message]:
        """Fills a commit's prompt whatever its `template` says.

        A commit cannot be corrected, and the change that does correct it needs a base that works.
        """
        first = next(iter(unfilled))
        meant = first.filled_by if first.path == self._path and not self._file.syntax else None
        if meant and not _supplied(self._foreign_in_file(meant), variables):
            with suppress(InputError):
                return self._render(meant, variables, usage)
        messages = self._render(self._syntax, variables, usage)
        for placeholder, name in (unfilled | _supplied(_foreign_in_includes(usage), variables)).items():
            messages = _replaced(messages, placeholder, variables[name])
            usage.variables.add(name)
        return messages

    def _render(self, syntax: Syntax, variables: Variables, usage: Usage) -> list[Message]:
        messages = self._file.messages
        if syntax == "jinja":
            if not self._file.is_chat:  # as Jinja does for a file
                messages = map_strings(messages, lambda text: text.removesuffix("\n"))
            messages = self._config_file.renderer.fill(messages, self._path, variables, usage)
        elif syntax != "none":
            fill = fill_format if syntax == "format" else fill_plain
            messages = map_strings(messages, lambda text: fill(text, self._path, variables, usage.variables))
        return messages

    def _foreign_in_file(self, syntax: Syntax) -> list[Placeholder]:
        texts = strings(self._file.messages)
        return [found for text in texts for found in foreign_placeholders(text, self._path, syntax)]


def _foreign_in_includes(usage: Usage) -> list[Placeholder]:
    texts = usage.includes.items()
    return [found for path, text in texts for found in foreign_placeholders(text, path, "jinja")]


def _supplied(placeholders: Iterable[Placeholder], variables: Variables) -> dict[Placeholder, str]:
    """Returns the placeholders that the case has a value for, each with its variable's name."""
    named = ((each, find_variable(each.name, variables)) for each in placeholders)
    return {each: name for each, name in named if name and (name != "input" or variables[name])}


def _replaced(messages: list[Message], placeholder: Placeholder, value: Any) -> list[Message]:
    for key in re.findall(r"\w+", placeholder.text)[1:]:  # as in `${user.name}`
        value = value.get(key, value) if isinstance(value, dict) else value
    pattern = re.compile(re.escape(placeholder.text) + r"(?:(?<!\w)|(?!\w))")  # `$plan` is not in `$planet`
    return list(map_strings(messages, lambda text: pattern.sub(lambda _: as_text(value), text)))
