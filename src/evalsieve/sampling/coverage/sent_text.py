"""What the user's code told the model, by which its prompts are known from its other strings."""

from collections.abc import Iterable, Iterator
from typing import Any

from evalsieve.answer import Answer
from evalsieve.result.conversation import settings_in, turns_in
from evalsieve.sampling.request_log import RequestLog

_MOST_SAMPLES = 400


def sent_text(log: RequestLog, answers: Iterable[Answer | None]) -> str:
    """Returns the system prompts and the descriptions in the recorded calls. Other messages hold a case's data."""
    names = list(dict.fromkeys(answer.sent for answer in answers if answer and answer.sent))[:_MOST_SAMPLES]
    texts: dict[str, None] = {}
    for logged in filter(None, map(log.read, names)):
        for body in (each.body for each in logged.requests if isinstance(each.body, dict)):
            texts |= dict.fromkeys(turn.text for turn in turns_in(body) if turn.role == "system")
            texts |= dict.fromkeys(_descriptions(settings_in(body)))
    return "\n".join(texts)


def _descriptions(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("description"), str):
        yield value["description"]
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _descriptions(item)
