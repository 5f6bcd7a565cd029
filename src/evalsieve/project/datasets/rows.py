"""Makes a case of each row of a dataset."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from evalsieve.answer import as_text
from evalsieve.errors import InputError
from evalsieve.project.cases import Message, place_of
from evalsieve.project.cells import Cell, cell_value
from evalsieve.project.config import CaseSpec
from evalsieve.project.datasets import names
from evalsieve.project.datasets.columns import (
    Row,
    cell_data,
    is_empty,
    name_of,
    structured,
    take,
    value_at,
)
from evalsieve.project.datasets.conversations import Call, Reply, as_reply, expected_calls
from evalsieve.project.datasets.layout import Layout, find_layout
from evalsieve.project.datasets.model import CaseRow, Record, Source
from evalsieve.project.datasets.questions import read_question
from evalsieve.project.foreign_messages import to_messages
from evalsieve.project.validation import convert
from evalsieve.schema import as_dict, as_list

_STOP_SEQUENCE = re.compile(r"\s+(?:END|#{3,})\s*$")  # it ends a completion in a legacy fine-tuning file


def read_dataset(records: Sequence[Record], source: Source, is_table: bool) -> list[CaseRow]:
    """Returns a case for each row that is not archived."""
    rows = [_row(data, source, line, number) for number, (line, data) in enumerate(records, 1)]
    layout, cases = find_layout(rows, source), []
    for number, ((line, _), row) in enumerate(zip(records, rows, strict=True), 1):
        if row.get("status") != "ARCHIVED":
            place = _place(source, line, number)
            try:
                keys, extras = _case(row, layout, source, is_table, line)
            except InputError as error:
                named = str(error).startswith(source.path)
                raise InputError(str(error) if named else f"{place}: {error}") from None
            cases.append(CaseRow(convert(keys, CaseSpec, place), line, **extras))
    # A list under `input` itself is sent as it is written, as in any case file.
    is_as_written = not layout.is_export and any(isinstance(row.get("input"), list) for row in rows)
    return cases if is_as_written else _without_shared_system(cases)


def _place(source: Source, line: int | None, number: int) -> str:
    return place_of(source.path, line, None) if line else f"{source.path}, case number {number}"


def _row(data: Any, source: Source, line: int | None, number: int) -> Row:
    if isinstance(data, str):  # a list of questions
        return {"input": data}
    if not isinstance(data, dict):
        raise InputError(f"{_place(source, line, number)}: expected a mapping, such as one with an `input`.")
    if isinstance(data.get("item"), dict) and data.keys() <= {"item", "sample"}:  # OpenAI's hosted evals
        is_mapped = "item." in repr(source.entry.fields)
        data = {"item": data["item"]} if is_mapped else data["item"]
    return {str(column): value for column, value in data.items()}


def _case(
    row: Row, layout: Layout, source: Source, is_table: bool, line: int | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the keys of the row's case, and the other fields of its `CaseRow`."""
    if is_table:
        row = {column: Cell(cell) for column, cell in row.items()}
    rest, keys = dict(row), {}
    for key, paths in layout.paths.items():
        stays = key == "tags" and key in layout.mapped  # a prompt may name that column too
        for path in () if stays else paths:
            take(rest, path)
        values = [value for path in paths if not is_empty(value := value_at(row, path))]
        if values and key not in ("input", "expected"):
            keys[key] = _key_value(key, values, source.path, line)
    question = read_question(row, rest, layout, source)
    keys |= question.keys
    reply, any_of = question.reply, False
    if paths := layout.paths.get("expected", []):
        reply, any_of = _expected(row, paths[0], layout, question.is_wrapped)
        # Of one answer for each turn, the last is checked.
        if isinstance(reply.answer, list) and len(reply.answer) == len(keys.get("turns", ())) + 1 > 1:
            reply, any_of = Reply(reply.answer[-1] or None), False
    elif "expected" in layout.mapped:
        reply = Reply()
    variables = {**_variables(rest, layout), **question.variables}
    variables |= {name: _variable(name, value_at(row, p), layout) for name, p in layout.variables.items()}
    if not source.needs.asks_by_variables and (history := _history(variables, layout)):
        keys["input"] = _after(history, keys.get("input"))
    if isinstance(own := keys.get("vars", {}), dict):
        keys["vars"] = variables | own
    calls = expected_calls(row.get(layout.calls), keys.get("input", "")) if layout.calls else reply.calls
    return keys | {"expected": reply.answer}, {
        "columns": row,
        "input_column": question.column,
        "calls": () if "checks" in layout.mapped else calls,
        "any_of": any_of,
        "is_outcome": question.is_whole_run or any(name_of(path) == "expectedoutcome" for path in paths),
    }


def _history(variables: Row, layout: Layout) -> list[Message]:
    """Returns the messages of a column such as `chat_history`, unless `fields` makes it a variable."""
    found = names.best(variables.keys() - layout.variables.keys(), [names.HISTORIES])
    return (to_messages(structured(variables[min(found)])) or []) if found else []


def _after(history: list[Message], question: str | list[Message] | None) -> str | list[Message]:
    if not question or isinstance(question, list):
        return question or history
    asked = {"role": "user", "content": question}
    return history if history[-1] == asked else [*history, asked]


def _key_value(key: str, values: list[Any], path: str, line: int | None) -> Any:
    if key == "tags":
        tags = (cell_value(key, v, path, line) if isinstance(v, Cell) else v for v in map(structured, values))
        return [str(as_text(tag)) for each in tags for tag in as_list(each)]
    value = values[0]
    if key in ("id", "description"):
        return str(as_text(value))
    is_spelled = isinstance(value, Cell) or (key == "critical" and isinstance(value, str | int))
    return cell_value(key, str(value), path, line) if is_spelled else value


def _expected(row: Row, path: str, layout: Layout, is_wrapped: bool) -> tuple[Reply, bool]:
    """Returns the expected reply, and whether its answer is a list of answers that are each right."""
    value, name = value_at(row, path), name_of(path)
    if name == "expected":
        return Reply(None if value == "" else value), False
    if not (is_wrapped or layout.is_export) or "expected" in layout.mapped:
        return _answer(value, name)
    value, calls = _without_calls(cell_data(value))
    reply, any_of = _answer(*_unwrapped(value, name))
    return reply._replace(calls=calls or reply.calls), any_of


def _without_calls(value: Any) -> tuple[Any, list[Call]]:
    """Takes the expected tool calls out of an object such as `{"answer": ..., "expected_tools": ...}`."""
    if isinstance(value, dict) and (found := names.best(value, [names.EXPECTED_CALLS])):
        return {k: v for k, v in value.items() if k not in found}, expected_calls(value[found[0]], "")
    return value, []


def _answer(value: Any, name: str) -> tuple[Reply, bool]:
    if value == "nan":  # an empty cell that has been through pandas
        return Reply(), False
    if names.ALTERNATIVES.search(name):
        value = structured(value)
        value = value.get("text", value) if isinstance(value, dict) else value  # as in SQuAD
        if isinstance(value, list) and value and all(isinstance(each, str | int | float) for each in value):
            answers = list(dict.fromkeys(map(as_text, value)))
            return (Reply(answers), True) if len(answers) > 1 else (Reply(answers[0]), False)
    if name == "completion" and isinstance(value, str):
        value = _STOP_SEQUENCE.sub("", value).strip()
    return as_reply(value) or Reply(None if is_empty(value) else value), False


def _unwrapped(value: Any, name: str) -> tuple[Any, str]:
    """Returns the answer inside an object such as `{"answer": ...}`, and its name."""
    if isinstance(value, dict) and not as_reply(value):
        ranks = (*names.EXPECTED, names.ANSWERS | names.CONVERSATIONS | {"result", "text", "content"})
        if len(found := list(value) if len(value) == 1 else names.best(value, ranks)) == 1:
            return value[found[0]], name_of(found[0])
    return value, name


def _variables(rest: Row, layout: Layout) -> Row:
    variables: Row = {}
    named = set(map(name_of, layout.variables.values()))
    spreads_input = any(map(names.INPUT_PREFIX.match, layout.paths.get("input", ())))
    for column, value in rest.items():
        if column in layout.unused or name_of(column) in {*named, "input", "expected"}:
            continue
        if name_of(column) == "customcolumnkeyvalues":
            variables |= as_dict(structured(value))
        else:
            is_part = (spreads_input or layout.is_export) and names.INPUT_PREFIX.match(column)
            name = names.INPUT_PREFIX.sub("", column, 1) if is_part else column
            variables[name] = _variable(column, value, layout)
    return variables


def _variable(column: str, value: Any, layout: Layout) -> Any:
    name = name_of(column)
    if isinstance(value, str) and name in names.CONTEXTS:
        data = structured(value)
        is_joined = layout.is_deepeval and isinstance(data, str)
        return (value.split("|") if value else None) if is_joined else data
    is_json = (layout.is_export or layout.is_deepeval) and name.endswith("metadata")
    return (structured(value) or None) if is_json else value


def _without_shared_system(cases: list[CaseRow]) -> list[CaseRow]:
    """Moves the system message that the conversations share to the variable `system`.

    It is the prompt that they were recorded with. Sent beside the prompt under test, it would hide a lost line.
    """
    chats = [case.spec.input for case in cases if isinstance(case.spec.input, list)]
    systems = {as_text(chat[0]["content"]) for chat in chats if _has_system(chat)}
    return [_with_plain_input(case, len(systems) == 1) for case in cases] if chats else cases


def _has_system(chat: list[dict[str, Any]]) -> bool:
    return len(chat) > 1 and chat[0]["role"] in ("system", "developer")


def _with_plain_input(case: CaseRow, drops_system: bool) -> CaseRow:
    spec, chat = case.spec, case.spec.input
    if not isinstance(chat, list):
        return case
    if drops_system and _has_system(chat):
        spec, chat = replace(spec, vars={"system": chat[0]["content"], **spec.vars}), chat[1:]
    is_text = len(chat) == 1 and chat[0]["role"] == "user" and isinstance(chat[0]["content"], str)
    return case._replace(spec=replace(spec, input=chat[0]["content"] if is_text else chat))
