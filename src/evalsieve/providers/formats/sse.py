"""Server-sent events, in which providers stream their replies."""

import re
from collections.abc import Iterator

import msgspec

from evalsieve.providers.reply import Json

DONE: Json = {"type": "done"}  # stands for OpenAI's `data: [DONE]`, which is not JSON


def read_events(text: str) -> Iterator[Json]:
    """Yields the JSON object in each event's `data`."""
    for block in re.split(r"\r?\n\r?\n", text):
        data = "\n".join(line[5:] for line in block.split("\n") if line.startswith("data:"))
        try:
            event = msgspec.json.decode(data)
        except msgspec.DecodeError:  # a comment, or an event that was cut short
            event = DONE if data.strip() == "[DONE]" else None
        if isinstance(event, dict):
            yield event
