"""What the reader of a prompt format is given, and what it returns."""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Struct

from evalsieve.project.cases import Case, Message
from evalsieve.project.revision import Revision
from evalsieve.project.templating.placeholders import Syntax


class Source(NamedTuple):
    revision: Revision  # from which to read the files that it refers to
    path: str
    text: str


class Rendered(NamedTuple):
    messages: list[Message]
    has_input: bool  # the case's input is in them already


class PromptFile(Struct, frozen=True):
    """What a prompt file holds, before any variable is filled in."""

    messages: list[Message]  # each a template; empty if the format has its own `render`
    is_chat: bool  # False for a text file, which is one system message
    syntax: Syntax | None = None  # the format's own; None leaves it to the suite's `template`
    render: Callable[[Case], Rendered] | None = None
    params: dict[str, Any] = {}  # over the model's own, and named as in OpenAI's Chat Completions
    tools: list[dict[str, Any]] = []
    tool_names: list[str] = []  # if any, the only ones to offer; the suite defines any that `tools` lacks
    schema_name: str | None = None  # an output schema that only the application's code defines
    model: str | None = None  # the one that the file asks for
    provider: str | None = None  # as the file's tool calls it
    samples: list[dict[str, Any]] = []  # example variables
    uses: list[str] = []  # the other files that it reads, Jinja's includes aside
