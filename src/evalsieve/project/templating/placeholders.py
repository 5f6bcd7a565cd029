"""Finds placeholders that a prompt's own syntax would leave unfilled, such as `{policy}` in Jinja."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

# `plain` is GitHub's: `{{name}}` is replaced, with no spaces and no logic. `none` fills nothing.
Syntax = Literal["jinja", "format", "plain", "none"]

_NAME = r"([^\W\d]\w*)"
_PATH = _NAME + r"(?:\.\w+|\[[\w'\"]+\])*"
_FORMAT_SPEC = r"(?:![rsa])?(?::(?=[^}])(?:[^{}]?[<>^=])?[+-]?#?\d*[,_]?(?:\.\d+)?[bcdeEfFgGnosxX%]?)?"

# Each form has one group, the variable's name, and the syntax that fills it if we have that one.
_FORMS: dict[str, Syntax | None] = {
    r"\{\{-?\s*[.$&]\s*" + _PATH + r"\s*-?\}\}": None,  # Go, Semantic Kernel
    r"\{\{\{\s*" + _PATH + r"\s*\}\}\}": None,  # Mustache
    r"\{\{-?\s*" + _PATH + r"\s*(?:\|[^{}\n]*)?-?\}\}": "jinja",
    r"[$#%]\{\s*" + _PATH + r"(?::?-[^{}\n]*)?\s*\}": None,  # JavaScript and shells, Ruby
    r"\{" + _PATH + _FORMAT_SPEC + r"\}": "format",
    r"(?<![\w$\\])\$" + _NAME + r"\b(?![\"']\s*:)": None,  # but not a JSON key, such as "$id"
    r"%\(" + _NAME + r"\)[-#0+]*\d*(?:\.\d+)?[sdrfi]": None,
    r"<%[=-]\s*" + _PATH + r"\s*-?%>": None,
    r"\[\[\s*" + _NAME + r"\s*\]\]": None,
}
_ANY_FORM = "|".join(_FORMS)
_FILLED_BY = list(_FORMS.values())
_LATEX = r"\\[a-z]{2,}\{\w+\}"
# What each syntax deals with itself. Jinja's `raw` blocks and strings are how to keep a placeholder as it is.
_OWN: dict[Syntax, str] = {
    "jinja": r"\{%[-+]?\s*raw\b.*?(?:endraw|\Z)|\{#.*?(?:#\}|\Z)|\{%.*?(?:%\}|\Z)"
    r"|\{\{(?!-?\s*[.$&]|\{\s*\w+\s*\}).*?(?:\}\}|\Z)",
    "format": r"\{\{\{\w+\}\}\}|[$#%]?\{(?!\{)[^{}]*\}",
    "plain": r"[$#%]?\{\{\w+\}\}",
    "none": r"(?!)",
}


class Placeholder(NamedTuple):
    text: str  # as it is written
    name: str
    filled_by: Syntax | None
    path: str


@lru_cache(maxsize=1024)
def foreign_placeholders(source: str, path: str, syntax: Syntax) -> list[Placeholder]:
    """Returns what looks like a placeholder in `source`, and is not one to `syntax`."""
    if not any(sign in source for sign in ("{", "$", "%", "[[")):
        return []
    found = {}
    for match in re.finditer(f"{_OWN[syntax]}|{_LATEX}|{_ANY_FORM}", source, re.DOTALL):
        if form := match.lastindex:
            found[match[0]] = Placeholder(match[0], match[form], _FILLED_BY[form - 1], path)
    if syntax == "format":  # beside a `{name}` that is filled, `{{name}}` is meant as an escape
        for name in re.findall(r"(?<!\{)\{(\w+)\}", source):
            found.pop("{{" + name + "}}", None)
    return list(found.values())


def unfilled_message(placeholder: Placeholder, name: str, syntax: Syntax) -> str:
    """Returns the error for a placeholder that stands for the case's variable `name`."""
    text = placeholder.text
    name = name if name == "input" else placeholder.name  # a column's name may have spaces
    if syntax == "plain":
        fix = f"Write it as `{{{{{name}}}}}`, the only form that this kind of file has."
    elif placeholder.filled_by:
        fix = f"Set `template: {placeholder.filled_by}` on the suite."
    else:
        fix = (
            f"Write `{{{{ {name} }}}}` with `template: jinja`, or `{{{name}}}` with `template: format`, "
            "or gate the code that fills it with a `python`, `javascript` or `command` target."
        )
    keep = f" To send it as it is, write `{{% raw %}}{text}{{% endraw %}}` with `template: jinja`."
    return (
        f"{placeholder.path}: `{text}` would be sent unfilled, though the case has a value for it. {fix}"
        + ("" if syntax == "plain" else keep)
    )
