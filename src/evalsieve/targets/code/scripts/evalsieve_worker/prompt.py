"""Evaluates a prompt that a Python module holds."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

_ROLES = {"human": "user", "ai": "assistant"}


class Variables(dict):  # type: ignore[type-arg]
    """All of a case's variables, for a function that takes them as one argument. It notes which are read."""

    def __init__(self, values: dict[str, Any], parameter: str, read: set[str]) -> None:
        super().__init__(values)
        self._parameter, self._read = parameter, read

    def __getitem__(self, name: str) -> Any:
        self._read.add(name)
        return super().__getitem__(name)

    def __missing__(self, name: str) -> Any:
        if name == "question" and "input" in self:
            return self["input"]
        raise _no_value(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __iter__(self) -> Any:  # as in `**variables`
        self._read.update(self.keys())
        return super().__iter__()

    def __str__(self) -> str:  # the function expected one variable of that name
        raise _no_value(self._parameter)


def evaluate(prompt: Any, variables: dict[str, Any] | None) -> dict[str, Any]:
    """Without `variables`, returns a `constant` or the names of the `parameters`.

    With them, returns the `value` for them, and which were `read` other than by a parameter's name.
    """
    is_template = bool(_formatter(prompt))
    if variables is None:
        if is_template:
            return {"parameters": [*prompt.input_variables, *getattr(prompt, "optional_variables", ())]}
        if callable(prompt):
            return {"parameters": list(inspect.signature(prompt).parameters)}
        return {"constant": _plain(prompt)}
    named, read = variables["named"], set[str]()
    if not is_template:
        value = _call(prompt, named, variables["all"], read)
    elif missing := [name for name in prompt.input_variables if name not in named]:
        raise _no_value(missing[0])
    else:
        value = _formatter(prompt)(**named)
    if _formatter(value):  # a function that builds a template
        value = _formatter(value)(**_arguments(value.input_variables, variables["all"], read))
    return {"value": _plain(value), "read": sorted(read)}


def _formatter(prompt: Any) -> Any:
    """Returns the method that fills a LangChain template, or None if this is none."""
    return getattr(prompt, "format_prompt", None) or getattr(prompt, "format_messages", None)


def _arguments(names: list[str], values: dict[str, Any], read: set[str]) -> dict[str, Any]:
    variables = Variables(values, "", read)
    return {name: variables[name] for name in names}


def _call(function: Any, named: dict[str, Any], values: dict[str, Any], read: set[str]) -> Any:
    """Passes variables by name. One parameter that names none of them gets them all."""
    parameters = list(inspect.signature(function).parameters.values())
    single = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    arguments = {each.name: named[each.name] for each in single if each.name in named}
    for each in (each for each in single if each.name not in named):
        is_alone = len(single) == 1 and each.default is each.empty and each.annotation not in (str, "str")
        if is_alone or each.name in ("vars", "variables"):
            arguments[each.name] = Variables(values, each.name, read)
        elif each.default is each.empty:
            raise _no_value(each.name)
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        read.update(values)
        arguments = {**values, **arguments}
    positional = [
        arguments.pop(each.name, each.default) for each in single if each.kind is each.POSITIONAL_ONLY
    ]
    value = function(*positional, **arguments)
    if inspect.iscoroutine(value):
        import asyncio

        return asyncio.run(value)
    return value


def _plain(value: Any) -> Any:
    """Turns LangChain's prompt values and messages into text and mappings."""
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if hasattr(value, "to_messages"):
        return _plain(value.messages) if hasattr(value, "messages") else value.to_string()
    if isinstance(value, Mapping) or not (hasattr(value, "type") and hasattr(value, "content")):
        return value
    if getattr(value, "tool_calls", None) or value.type == "tool":
        from langchain_core.messages import convert_to_openai_messages  # type: ignore[import-not-found]

        return convert_to_openai_messages(value)
    return {
        "role": getattr(value, "role", None) or _ROLES.get(value.type, value.type),
        "content": value.content,
    }


def _no_value(name: str) -> LookupError:
    return LookupError(f"the case has no value for `{name}`. Add it to the case's `vars`.")
