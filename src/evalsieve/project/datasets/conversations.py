"""Cuts a recorded conversation into what is asked, and the reply to expect."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from evalsieve.answer import as_text
from evalsieve.errors import InputError
from evalsieve.project.cases import Message
from evalsieve.project.cells import Cell
from evalsieve.project.datasets.columns import cell_data, structured
from evalsieve.project.foreign_messages import to_messages
from evalsieve.project.foreign_messages.parts import first
from evalsieve.schema import as_list

Call = dict[str, Any]  # as `tool_called` takes one


class Reply(NamedTuple):
    answer: Any = None
    calls: Sequence[Call] = ()


def split_reply(written: list[Any]) -> tuple[list[Message], Reply] | None:
    """Returns the messages before the assistant's last reply, and that reply. None if these are no messages.

    A reply with `weight: 0` is one that fine-tuning should not learn, so it is never the one to expect.
    """
    written = list(written)
    if to_messages(written) is None:
        return None
    while written and isinstance(written[-1], dict) and written[-1].get("weight") == 0:
        learned = [at for at, each in enumerate(written) if _is_learned(each)]
        written = written[: learned[-1] + 1] if learned else written[:-1]
    messages = to_messages(written) or []
    if len(messages) > 1 and messages[-1]["role"] == "assistant":
        return messages[:-1], _reply(messages[-1])
    return messages, Reply()


def up_to_last_question(messages: list[Message]) -> list[Message]:
    """Returns a conversation without what an earlier run did after the user's last message."""
    asked = [at for at, message in enumerate(messages) if message["role"] == "user"]
    return messages[: asked[-1] + 1] if asked else messages


def as_reply(value: Any) -> Reply | None:
    """Returns the last reply in an expected answer that is written as messages, or else None."""
    messages = to_messages(value) if isinstance(value, list | dict) else None
    return _reply(messages[-1]) if messages and messages[-1]["role"] == "assistant" else None


def expected_calls(value: Any, history: str | list[Message]) -> list[Call]:
    """Reads DeepEval's and ragas's expected tool calls, apart from those that the input shows as made."""
    calls = [_call(each) for each in as_list(structured(value) or [])]
    for message in history if isinstance(history, list) else ():
        for made in _reply(message).calls:
            if made in calls:
                calls.remove(made)
    return calls


def _is_learned(message: Any) -> bool:
    return isinstance(message, dict) and message.get("role") == "assistant" and message.get("weight") != 0


def _reply(message: Message) -> Reply:
    calls = [_call(call) for call in message.get("tool_calls") or ()]
    # Words that go with a call are not the answer.
    return Reply(None if calls or not message["content"] else as_text(message["content"]), calls)


def _call(written: Any) -> Call:
    call = {"name": written} if isinstance(written, str) else written
    if isinstance(call, dict) and isinstance(call.get("function"), dict):
        call = call["function"]
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        raise InputError("an expected tool call has no `name`. Add it.")
    arguments = first(call, "arguments", "args", "input_parameters", "inputParameters")
    if isinstance(arguments, str):  # fine-tuning files may hold them encoded twice
        arguments = structured(cell_data(Cell(arguments)))
    arguments = arguments or {}
    if not isinstance(arguments, dict):
        raise InputError(f"the expected arguments of `{call['name']}` are not a JSON object. Correct them.")
    return {"name": call["name"], "arguments": arguments} if arguments else {"name": call["name"]}
