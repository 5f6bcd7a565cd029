"""Calls the user's function as a target, a check or a tool."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from .protocol import NEEDS_FIELDS
from .values import as_result

NO_FILES = "it does not take the case's files. Add a parameter after its first, as in `run(input, files)`."


class Fields(dict):  # type: ignore[type-arg]
    """What a check gets. Reading a field that was lost is an error, even with `get`."""

    def __init__(self, kept: dict[str, Any], lost: dict[str, str]) -> None:
        super().__init__(kept)
        self._lost = lost

    def __contains__(self, name: object) -> bool:
        if name in self._lost:
            raise LookupError(f"the field `{name}` was not kept: {self._lost[str(name)]}")
        return super().__contains__(name)

    def __missing__(self, name: str) -> Any:
        self.__contains__(name)
        raise KeyError(f"the target returned no field `{name}`. Return it beside `output`.")

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


class Function:
    """The user's function, sync or async."""

    def __init__(self, function: Any) -> None:
        self._function = function
        try:
            self._parameters = list(inspect.signature(self._function).parameters.values())
        except ValueError:  # compiled, with no signature
            self._parameters = []
        self._loop: Any = None

    def call(self, arguments: dict[str, Any], files: list[str]) -> Any:
        """Calls it with the first argument by position, and the others by name if it declares them."""
        if arguments.get("fields"):
            arguments["fields"] = Fields(**arguments["fields"])
        elif "fields" in arguments:  # the answer has none on record
            if self.declares("fields"):
                return NEEDS_FIELDS
            del arguments["fields"]
        if self.declares("files"):
            arguments["files"] = list(files)
        (_, first), *others = arguments.items()
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in self._parameters)
        result = self._function(first, **{k: v for k, v in others if takes_any or self.declares(k)})
        return self._wait(result) if inspect.isawaitable(result) else result

    def run_conversation(self, case: dict[str, Any], files: list[str]) -> list[Any]:
        """Returns the function's reply to each of the case's user turns. Only the last has its fields."""
        if files and not self.declares("files"):
            raise TypeError(NO_FILES)
        *earlier, last = self._converse(case, files)
        return [*map(as_result, earlier), as_result(last, case["field_bytes"])]

    def _converse(self, case: dict[str, Any], files: list[str]) -> list[Any]:
        first_turn, variables = case["input"], case["vars"]
        if self.declares("turns"):
            return [self._reply({"input": first_turn, "vars": variables, "turns": case["turns"]}, files)]
        history: list[Any] = []
        if self.declares("history") and _ends_in_a_question(first_turn):
            history, first_turn = first_turn[:-1], first_turn[-1]["content"]
        replies = []
        for turn in [first_turn, *case["turns"]]:
            messages = history + (turn if isinstance(turn, list) else [{"role": "user", "content": turn}])
            if self.declares("history"):
                reply = self._reply({"input": turn, "vars": variables, "history": list(history)}, files)
            else:
                reply = self._reply({"input": list(messages) if history else turn, "vars": variables}, files)
            text = reply.get("output") if isinstance(reply, Mapping) else reply
            history = [*messages, {"role": "assistant", "content": text or ""}]
            replies.append(reply)
        return replies

    def _reply(self, arguments: dict[str, Any], files: list[str]) -> Any:
        reply = self.call(arguments, files)
        if inspect.isasyncgen(reply):
            return "".join(self._wait(_collect(reply)))
        if isinstance(reply, Iterator):
            return "".join(reply)
        if isinstance(reply, Mapping):
            return dict(reply)
        if not isinstance(reply, str):
            found = "None" if reply is None else f"a value of type {type(reply).__name__}"
            raise TypeError(f"the target returned {found}. Return text, or a mapping with `output`.")
        return reply

    def declares(self, name: str) -> bool:
        return any(parameter.name == name for parameter in self._parameters[1:])

    def _wait(self, awaitable: Any) -> Any:
        import asyncio

        if self._loop is None:  # one loop for all calls, as clients made at import stay tied to their first
            binds_early = sys.version_info[:2] == (3, 9)  # its locks choose their loop when they are made
            self._loop = asyncio.get_event_loop() if binds_early else asyncio.new_event_loop()
            asyncio.set_event_loop(self._loop)
        return self._loop.run_until_complete(awaitable)


async def _collect(pieces: Any) -> list[Any]:
    return [piece async for piece in pieces]


def _ends_in_a_question(turn: Any) -> bool:
    """Whether an input is a list of messages whose last is the user's text."""
    return isinstance(turn, list) and turn[-1]["role"] == "user" and isinstance(turn[-1]["content"], str)
