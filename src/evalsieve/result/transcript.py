"""What was said and sent for one sample. Secrets are redacted, and a held-out case has no transcript."""

from typing import Any

from msgspec import Struct

from evalsieve.answer import ToolCall


class Turn(Struct, omit_defaults=True):
    """One message, in the same form for every wire format."""

    role: str  # system, user, assistant or tool
    text: str = ""  # for `tool`, its result. An image or a document is a line such as `[image]`
    tool_calls: list[ToolCall] = []
    tool: str = ""  # for `tool`, whose result it is, if that is known


class SentRequest(Struct, omit_defaults=True):
    """One model call, without its headers and its retries."""

    url: str  # with no login and no query
    body: Any  # the parsed JSON as sent, or else a note. Files and huge texts are abbreviated
    reply: Turn | None = None  # None if it failed, or was not for a chat model


class Transcript(Struct, omit_defaults=True):
    """One sample's conversation, and the model calls behind it, both in order.

    `conversation` has every turn, tool call and tool result, and ends with the answer if there is one.
    `requests` has one entry for each step of a tool loop, each turn, or each call that the user's code made.
    It is empty where no call was seen, as for a service.
    """

    sample: int  # its index in the side's `records`: the one that reports show as the example
    conversation: list[Turn] = []
    requests: list[SentRequest] = []
    left_out: int = 0  # requests from the middle of a very long run, which are not in `requests`
