"""One step of a trace, in the same form for every source."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Struct

from evalsieve.project.cases import Message

# "aside" is work beside the answer, such as a guard.
Kind = Literal["model", "tool", "retriever", "prompt", "aside", ""]


class Span(Struct, omit_defaults=True):
    """A span, or a part of one: a log record or a score comes apart from the span that it is about."""

    trace_id: str = ""
    id: str = ""
    parent_id: str = ""
    start: float = 0.0  # in seconds
    name: str = ""
    kind: Kind = ""
    failed: bool = False
    request: list[Message] = []  # what a model was sent
    reply: list[Message] = []
    events: list[dict[str, Any]] = []  # the request again, where each message is logged on its own
    input: Any = None  # of a span that is no model call
    output: Any = None  # of a tool, or the text that a prompt rendered
    template: str = ""
    variables: dict[str, Any] = {}  # of a prompt template
    documents: list[str] = []  # what a retriever found
    scores: list[tuple[str, float | str]] = []  # feedback, by name
    correction: str = ""  # the answer that a reviewer wrote
    trace_name: str = ""


def seconds(time: Any) -> float:
    """Reads an ISO time, or a count since 1970 in any unit down to nanoseconds. Anything else is 0."""
    with suppress(TypeError, ValueError):
        count = float(time)
        return next((count / unit for unit in (1, 1e3, 1e6, 1e9) if count / unit < 1e11), 0.0)
    with suppress(TypeError, ValueError):
        moment = datetime.fromisoformat(time)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return 0.0
