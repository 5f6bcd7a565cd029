"""The supported languages, and which of them a file belongs to."""

from evalsieve.impact.languages.protocol import Language
from evalsieve.impact.languages.python.language import Python
from evalsieve.impact.languages.typescript.language import TypeScript

LANGUAGES: list[Language] = [Python(), TypeScript()]


def language_of(path: str) -> Language | None:
    """Returns None for prompts, data, and code in a language that is not supported."""
    for language in LANGUAGES:
        if path.endswith(language.extensions):
            return language
    return None


def is_code(path: str) -> bool:
    """Whether a file is source code in a supported language."""
    return language_of(path) is not None


def imported_packages(path: str, text: str) -> set[str]:
    """Returns the packages that a file imports anywhere, like `python:yaml` or `node:@ai-sdk/openai`."""
    return language.imported_packages(path, text.encode()) if (language := language_of(path)) else set()
