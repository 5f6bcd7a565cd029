"""A model's reply in a form that is the same for every wire format, and helpers for parsing one."""

from typing import Any

import msgspec

from evalsieve.answer import Answer, ModelCall

Json = dict[str, Any]


class Reply(msgspec.Struct):
    answer: Answer
    message: Json = {}  # the assistant's turn as it came: signatures in it must go back untouched
    call_ids: list[str] = []  # one for each of the answer's tool calls
    requests: tuple[ModelCall, ...] = ()  # the one that it answers


def text_of(content: Any) -> str:
    """Returns the text of a message's content: a string, a list of typed parts, or None."""
    if isinstance(content, list):
        shown = (part for part in content if part.get("type") in ("text", "output_text"))
        return "".join(part["text"] for part in shown if not part.get("thought"))
    if content is not None and not isinstance(content, str):
        raise TypeError("content is not text")
    return content or ""
