"""Server-sent events, in which providers stream their replies."""

import re
from collections.abc import Iterator

from evalsieve.answer import json_or
from evalsieve.providers.reply import Json

DONE: Json = {"type": "done"}  # stands for OpenAI's `data: [DONE]`, which is not JSON


def read_events(text: str) -> Iterator[Json]:
    """Yields the JSON object in each event's `data`."""
    for block in re.split(r"\r?\n\r?\n", text):
        data = "\n".join(line[5:] for line in block.split("\n") if line.startswith("data:"))
        event = DONE if data.strip() == "[DONE]" else json_or(data, None)
        if isinstance(event, dict):  # not a comment, or an event that was cut short
            yield event
