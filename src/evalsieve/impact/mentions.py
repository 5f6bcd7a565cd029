"""The variables that a source file mentions. They add to a trace, which sees only the code that ran."""

import re
from collections.abc import Container

from evalsieve.impact.languages.registry import LANGUAGES

SOURCE = tuple(extension for language in LANGUAGES for extension in language.extensions)

_VARIABLE_LOOKUP = re.compile(r"""\b(?:environ(?:\.get)?|[gG]etenv|env)\s*[\[(.]\s*["']?([A-Z][A-Z0-9_]*)""")
_WORD = re.compile(r"\b(?:[A-Z][A-Z0-9_]+|[a-z0-9]+_[a-z0-9_]+)\b")


def mentioned_variables(text: str, known: Container[str]) -> set[str]:
    """Returns the environment variables that code looks up, and those among `known` that it names.

    `llm_model` names `LLM_MODEL` too, as a field of a settings class does.
    """
    named = {word.upper() for word in _WORD.findall(text)}
    return {*_VARIABLE_LOOKUP.findall(text), *(name for name in named if name in known)}
