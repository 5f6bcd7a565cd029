"""What marks a value in code as a prompt, in any language."""

import re

from evalsieve.project.templating.placeholders import foreign_placeholders

LEAST_WORDS = 5  # fewer make a label, or a question on a terminal
MENTIONS_PROMPT = re.compile(rb"prompt|system|instruction", re.IGNORECASE)
_NAME = re.compile(r"prompt|^system(_?(message|text|template))?$|_system$|instructions?$", re.IGNORECASE)
_NOT_A_PROMPT = re.compile(r"^_|(path|file|dir|name|key|id|url|version|type|label|help)s?$", re.IGNORECASE)


def is_prompt_name(name: str, path: str) -> bool:
    """Whether the name or its path suggests a prompt. Names such as `PROMPT_PATH` never do."""
    return bool(_NAME.search(name) or "prompt" in path.lower()) and not _NOT_A_PROMPT.search(name)


def placeholders_in(text: str, path: str) -> list[str]:
    """Returns the names of the placeholders. In a text with `{name}`, `{{name}}` is an escape."""
    found = foreign_placeholders(text, path, "none")
    syntax = "format" if any(each.filled_by == "format" for each in found) else "jinja"
    return [each.name for each in found if each.filled_by == syntax]
