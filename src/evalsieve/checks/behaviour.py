"""Checks on what a target did: its tool calls, steps, cost and time."""

from collections.abc import Sequence

from evalsieve.answer import Answer, ToolCall
from evalsieve.checks.text import Seen, same_json
from evalsieve.errors import Ungradable
from evalsieve.project.cases import Check
from evalsieve.project.config import ToolExpectation

_UNFINISHED = {
    "length": "the answer was truncated",
    "refusal": "the model refused",
    "tool_calls": "it ended on a tool call",
    "step_limit": "it was still calling tools at `max_steps`",
}


def tool_called(check: Check, answer: Answer) -> Seen:
    calls = _calls(answer)
    counted = all(
        sum(_fits(call, tool) for call in calls) == tool.count
        for tool in check.value
        if tool.count is not None
    )
    wanted = [
        tool for tool in check.value for _ in range(1 if tool.count is None else min(tool.count, len(calls)))
    ]
    return counted and _each_has_its_own_call(wanted, calls), _listed(calls)


def tool_not_called(check: Check, answer: Answer) -> Seen:
    """A call whose arguments cannot be read may be the forbidden one, so it counts."""
    calls = _calls(answer)
    found = any(
        _fits(call, tool) or (call.name == tool.name and _is_invalid(call))
        for call in calls
        for tool in check.value
    )
    return not found, _listed(calls)


def tool_order(check: Check, answer: Answer) -> Seen:
    """In this order; other calls may come between."""
    calls = _calls(answer)
    remaining = iter(calls)
    return all(any(_fits(call, tool) for call in remaining) for tool in check.value), _listed(calls)


def max_steps(check: Check, answer: Answer) -> Seen:
    if answer.steps is None:
        raise Ungradable("`max_steps` needs the target's model calls, and none was recorded.")
    return answer.steps <= check.value, f"took {answer.steps}"


def completes(check: Check, answer: Answer) -> Seen:
    return answer.finish == "stop", _UNFINISHED.get(answer.finish, "")


def max_cost(check: Check, answer: Answer) -> Seen:
    if answer.cost is None:
        raise Ungradable("`max_cost` needs the answer's cost, which is unknown. Set the model's `price`.")
    return answer.cost <= check.value, f"cost ${answer.cost:.6g}"


def max_latency(check: Check, answer: Answer) -> Seen:
    return answer.latency_ms <= check.value, f"took {answer.latency_ms:.0f} ms"


def _calls(answer: Answer) -> list[ToolCall]:
    if answer.tool_calls is None:
        raise Ungradable(
            "a tool check needs the target's tool calls, and none was recorded or returned. "
            "Let it read OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or return `tool_calls` beside `output`."
        )
    return answer.tool_calls


def _is_invalid(call: ToolCall) -> bool:
    return not isinstance(call.arguments, dict | None)


def _fits(call: ToolCall, tool: ToolExpectation) -> bool:
    if call.name != tool.name or _is_invalid(call):
        return False
    return same_json(call.arguments or {}, tool.arguments or {}, subset=True)


def _each_has_its_own_call(wanted: Sequence[ToolExpectation], calls: Sequence[ToolCall]) -> bool:
    """A bipartite matching, so that a loose expectation does not take the call that a strict one needs."""
    owners: dict[int, ToolExpectation] = {}

    def place(tool: ToolExpectation, tried: set[int]) -> bool:
        for index in sorted(range(len(calls)), key=owners.__contains__):
            if index not in tried and _fits(calls[index], tool):
                tried.add(index)
                if index not in owners or place(owners[index], tried):
                    owners[index] = tool
                    return True
        return False

    return all(place(tool, set()) for tool in wanted)


def _listed(calls: Sequence[ToolCall]) -> str:
    names = [call.name + (" (invalid arguments)" if _is_invalid(call) else "") for call in calls]
    return f"called {', '.join(names)}" if names else "called no tool"
