"""A prompt that a module holds: a constant, a function of the variables, or a LangChain template."""

from collections.abc import Callable
from typing import Any

import msgspec

from evalsieve.errors import InputError
from evalsieve.project.cases import Case, Message
from evalsieve.project.messages import check_messages
from evalsieve.project.prompt_file import PromptFile, Rendered
from evalsieve.project.renderer import strings
from evalsieve.project.variables import find_variable
from evalsieve.spelling import letters

# Runs the module in a worker; see targets/code/scripts/evalsieve_worker/prompt.py for what it returns.
Evaluate = Callable[[dict[str, Any] | None], dict[str, Any]]
_ROLES = {"human": "user", "ai": "assistant"}
_NAMES_OF_INPUT = {"prompt", "query", "message", "userinput", "usermessage"}


def from_constant(value: Any, where: str) -> PromptFile:
    """A constant is a template, as a file with the same text or messages would be."""
    if isinstance(value, str):
        return PromptFile([{"role": "system", "content": value}], is_chat=False)
    return PromptFile(_as_messages(value, where), is_chat=True)


def from_worker(evaluate: Evaluate, where: str) -> PromptFile:
    """Imports the module now. A function then runs once for each set of variables."""
    found = evaluate(None)
    if "constant" in found:
        return from_constant(found["constant"], where)
    results: dict[bytes, Rendered] = {}

    def render(case: Case) -> Rendered:
        if (key := msgspec.json.encode((case.input, case.vars))) not in results:
            results[key] = _call(evaluate, found["parameters"], case, where)
        return results[key]

    return PromptFile([], is_chat=True, render=render)


def _call(evaluate: Evaluate, parameters: list[str], case: Case, where: str) -> Rendered:
    variables = {"input": case.input, **case.vars} if case.input else case.vars
    given = {name: found for name in parameters if (found := find_variable(name, variables))}
    if case.input and not given and len(parameters) == 1 and letters(parameters[0]) in _NAMES_OF_INPUT:
        given = {parameters[0]: "input"}
    result = evaluate({"all": variables, "named": {name: variables[found] for name, found in given.items()}})
    value, took_input = result["value"], "input" in (*given.values(), *result["read"])
    if isinstance(value, str):
        role = "user" if not case.input or (took_input and _holds([value], case)) else "system"
        return Rendered([{"role": role, "content": value}] if value.strip() else [], role == "user")
    messages = _as_messages(value, where)
    asked = [message.get("content") for message in messages if message["role"] == "user"]
    ends_with_question = messages[-1]["role"] == "user"
    return Rendered(messages, took_input and (ends_with_question or _holds(asked, case)))


def _holds(contents: list[Any], case: Case) -> bool:
    """Whether the case's input is in the contents. A function may read it only to choose what to write."""
    texts = list(strings(contents))
    wanted = case.input if isinstance(case.input, str) else "".join(strings(case.input[-1].get("content")))
    return any(wanted.strip() in text for text in texts)


def _as_messages(value: Any, where: str) -> list[Message]:
    """Also takes one message alone, and LangChain's pairs such as `("human", "Hello")`."""
    if not isinstance(value, list | tuple | dict):
        raise InputError(f"{where} is {value!r:.60}. A prompt is text or a list of messages.")
    messages: list[Any] = []
    for item in [value] if isinstance(value, dict) else value:
        if isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str):
            item = {"role": _ROLES.get(item[0], item[0]), "content": item[1]}
        messages.append(item)
    check_messages(messages, where)
    return messages
