"""Reads what a dataset's row asks: text, a conversation, or an object that holds one of those."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evalsieve.answer import as_text
from evalsieve.errors import InputError
from evalsieve.project.cells import Cell
from evalsieve.project.datasets import names
from evalsieve.project.datasets.advice import likely_input, listed, needs_mapping
from evalsieve.project.datasets.columns import (
    Row,
    cell_data,
    is_empty,
    name_of,
    structured,
    top_column,
    value_at,
)
from evalsieve.project.datasets.conversations import Reply, split_reply, up_to_last_question
from evalsieve.project.datasets.layout import Layout
from evalsieve.project.datasets.model import Source
from evalsieve.project.foreign_messages import to_messages

_WRAPPERS = ("input", "inputs", "item")
_REQUEST_KEYS = ("tools", "paralleltoolcalls")  # beside the messages of a preference file


class Question(NamedTuple):
    keys: Mapping[str, Any] = {}  # `input`, and perhaps `turns`
    column: str = ""
    variables: Mapping[str, Any] = {}  # the other keys of the object that it stands in
    reply: Reply = Reply()  # the conversation's last
    is_wrapped: bool = False
    is_whole_run: bool = False  # the row holds a conversation as an earlier run played it out


def read_question(row: Row, rest: Row, layout: Layout, source: Source) -> Question:
    """`rest` is the row without its mapped values. What is left of the input's object is taken out of it."""
    paths = layout.paths.get("input", [])
    values = [value for path in paths if not is_empty(value := value_at(row, path))]
    variables: Row = {}
    for column in [column for column in rest if name_of(column) in _WRAPPERS]:
        if isinstance(inner := cell_data(rest[column]), dict):
            variables |= inner
            del rest[column]
    if not values:
        asks = any(value_at(row, p) for key in ("files", "vars") for p in layout.paths.get(key, ()))
        if paths and not asks:
            raise InputError(f"`{paths[0]}` is empty, so nothing is asked. Fill it in, or remove the row.")
        return Question(variables=variables)
    if len(paths) > 1:
        return Question({"input": "\n\n".join(map(as_text, values))}, variables=variables)
    value, column = values[0], paths[0] if top_column(row, paths[0]) == paths[0] else paths[0].split(".")[-1]
    is_phoenix = isinstance(value, Cell) and {"output", "metadata"} <= row.keys()
    if layout.is_export or is_phoenix:
        value = cell_data(value)
    is_wrapped = isinstance(value, dict) and "input" not in layout.mapped and not to_messages(value)
    if is_wrapped:
        key = _question_key(value, paths[0], source)
        variables |= {k: v for k, v in value.items() if k != key and name_of(k) not in _REQUEST_KEYS}
        if key is None:
            return Question(variables=variables, is_wrapped=True)
        value, column = value[key], key
    return _read(value, column, layout)._replace(variables=variables, is_wrapped=is_wrapped)


def _question_key(value: Row, path: str, source: Source) -> str | None:
    found = list(value) if len(value) == 1 else names.best(value, names.INPUTS)
    if len(found) == 1:
        return found[0]
    if source.needs.asks_by_variables:
        return None
    raise needs_mapping(
        source,
        f"it is not clear which key of `{path}` is the input. It has {listed(list(value))}.",
        {"input": f"{path}.{found[0] if found else likely_input([value]) or 'KEY'}"},
        "If the target reads only variables, write `input: null`.",
    )


def _read(value: Any, column: str, layout: Layout) -> Question:
    name = name_of(column)
    items = structured(value) if isinstance(value, Cell) else value
    if isinstance(items, list) and name == "turns" and all(isinstance(each, str) for each in items):
        return Question({"input": items[0], "turns": items[1:]})
    if name == "input" and isinstance(value, list) and not layout.is_export and _has_roles(value):
        return Question({"input": value})  # as in any case file, and in OpenAI's evals
    messages = to_messages(items) if isinstance(items, list | dict) else None
    if not messages:
        text = str(as_text(value))
        return Question({"input": text}, "" if name == "input" else names.INPUT_PREFIX.sub("", column, 1))
    if name in names.CONVERSATIONS and isinstance(items, list) and (split := split_reply(items)):
        return Question({"input": split[0]}, reply=split[1])
    is_whole_run = name in ("userinput", "turns")
    return Question(
        {"input": up_to_last_question(messages) if is_whole_run else messages}, is_whole_run=is_whole_run
    )


def _has_roles(messages: list[Any]) -> bool:
    return all(isinstance(each, dict) and "role" in each and "parts" not in each for each in messages)
