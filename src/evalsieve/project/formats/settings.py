"""Front matter, and the model settings in it."""

from collections.abc import Mapping
from typing import Any

from evalsieve.errors import InputError
from evalsieve.project.documents import parse_document

_CHAT_NAMES = {
    "maxTokens": "max_tokens",
    "maxOutputTokens": "max_tokens",
    "maxCompletionTokens": "max_completion_tokens",
    "topP": "top_p",
    "topK": "top_k",
    "stopSequences": "stop",
    "frequencyPenalty": "frequency_penalty",
    "presencePenalty": "presence_penalty",
    "reasoningEffort": "reasoning_effort",
    "allowMultipleToolCalls": "parallel_tool_calls",
}


def chat_params(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings that have a value, under the names that Chat Completions has for them."""
    return {_CHAT_NAMES.get(key, key): value for key, value in settings.items() if value not in (None, [])}


def parse_front_matter(text: str, path: str, lines_above: int) -> dict[str, Any]:
    return mapping(parse_document("\n" * lines_above + text, path), path, "the front matter")


def mapping(value: Any, path: str, what: str) -> dict[str, Any]:
    """Returns a setting that must be a mapping, if it is there at all."""
    if not isinstance(value, dict | None):
        raise InputError(f"{path}: {what} must be a mapping of keys to values.")
    return value or {}
