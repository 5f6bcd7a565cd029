"""Reads what a target returned: text, or a mapping with output, tool calls, usage, cost and fields."""

from collections.abc import Sequence
from typing import Any

import msgspec

from evalsieve import limits
from evalsieve.answer import Answer, ToolCall, json_or, keep_cost_on_error, tool_call, total_cost, total_usage
from evalsieve.errors import CaseError
from evalsieve.project.cases import Case
from evalsieve.providers.formats.sdk_usage import read_sdk_usage
from evalsieve.schema import Amount
from evalsieve.targets.code.scripts.evalsieve_worker.protocol import (
    IF_UNRECORDED,
    LOST_FIELDS,
    RESULT_KEYS,
    too_large,
)


class _Result(msgspec.Struct):
    output: str | None = None
    tool_calls: list[str | dict[str, Any]] | None = None
    usage: dict[str, Any] | None = None
    cost: Amount | None = None


def case_json(case: Case, files: Sequence[object] = ()) -> bytes:
    """Returns the JSON that a command or service receives. It omits the checks and the expected answer."""
    question = {"id": case.id, "input": case.input, "vars": case.vars, "turns": case.turns}
    return msgspec.json.encode(question | {"files": files} if files else question)


def parse_output(text: str) -> object:
    """Returns the mapping if `text` is a result as JSON, and otherwise the text, which is the answer."""
    data = json_or(text, None)
    is_result = isinstance(data, dict) and (
        "output" in data or ("tool_calls" in data and data.keys() <= set(_Result.__struct_fields__))
    )
    return data if is_result else text


def build_answer(source: str, results: Sequence[object], milliseconds: float, recorded: Answer) -> Answer:
    """Combines the result of each turn into one answer. What the target reports overrides `recorded`."""
    with keep_cost_on_error([recorded]):
        turns = [_read(source, _with_sdk_figures(result, recorded)) for result in results]
    reported = [turn.tool_calls for turn in turns if turn.tool_calls is not None]
    cost = total_cost(turn.cost for turn in turns)
    fields, lost_fields = _fields(results[-1])
    return msgspec.structs.replace(
        recorded,
        text=turns[-1].text,
        latency_ms=round(max(0.0, milliseconds - recorded.latency_ms), 1),
        finish="tool_calls" if turns[-1].finish == "tool_calls" else recorded.finish,
        tool_calls=[call for calls in reported for call in calls] if reported else recorded.tool_calls,
        usage=total_usage(turn.usage for turn in turns) or recorded.usage,
        cost=recorded.cost if cost is None else cost,
        fields=fields,
        lost_fields=lost_fields,
        earlier_replies=tuple(turn.text for turn in turns[:-1]),
    )


def _with_sdk_figures(result: object, recorded: Answer) -> object:
    """An SDK's result knows only its own calls, so it stands in only for what was not recorded."""
    if not isinstance(result, dict) or IF_UNRECORDED not in result:
        return result
    figures = {key: value for key, value in result[IF_UNRECORDED].items() if getattr(recorded, key) is None}
    return figures | result


def _fields(result: object) -> tuple[dict[str, Any], dict[str, str]]:
    """Returns the fields to keep, and why the others are lost. That is an error only if a check reads them."""
    if not isinstance(result, dict):
        return {}, {}
    fields = {
        name: value
        for name, value in result.items()
        if name not in (*RESULT_KEYS, LOST_FIELDS, IF_UNRECORDED)
    }
    lost = msgspec.convert(result.get(LOST_FIELDS, {}), dict[str, str])
    sizes = {name: len(msgspec.json.encode([name, value])) for name, value in fields.items()}
    total = 0
    for name in sorted(sizes, key=sizes.__getitem__):
        if (total := total + sizes[name]) > limits.FIELD_BYTES:
            del fields[name]
            lost[name] = too_large(limits.FIELD_BYTES)
    return fields, lost


def _read(source: str, value: object) -> Answer:
    if isinstance(value, str):
        return Answer(value)
    try:
        result = msgspec.convert(value, _Result)
        if result.output is None and not result.tool_calls:
            raise ValueError("it has no `output`")
        return Answer(
            result.output or "",
            finish="tool_calls" if result.tool_calls and not result.output else "stop",
            tool_calls=None if result.tool_calls is None else list(map(_tool_call, result.tool_calls)),
            usage=read_sdk_usage(result.usage) if result.usage else None,
            cost=result.cost,
        )
    except (TypeError, ValueError, AttributeError) as error:
        raise CaseError(
            f"{source} returned a result that is not valid: {error}. "
            "Return text, or a mapping with text in `output`, and optionally `tool_calls`, `usage` and `cost`."
        ) from None


def _tool_call(call: str | dict[str, Any]) -> ToolCall:
    """Parses a bare tool name, or a call in any of the SDKs' shapes."""
    if isinstance(call, str):
        return ToolCall(call, {})
    inner = call.get("function") or call.get("toolUse") or call.get("function_call") or call
    if not isinstance(name := inner.get("name") or inner.get("toolName"), str):
        raise ValueError("a tool call has no `name`")
    return tool_call(name, next((inner[k] for k in ("arguments", "input", "args") if k in inner), None))
