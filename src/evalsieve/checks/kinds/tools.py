"""Checks on a target's tool calls: `tool_called`, `tool_not_called` and `tool_order`."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Self

import msgspec
from msgspec.structs import replace

from evalsieve.answer import Answer, ToolCall
from evalsieve.checks.base import BuildContext, CaseData, LocalCheck, Score
from evalsieve.checks.text import same_json
from evalsieve.checks.untyped import without_types
from evalsieve.errors import InputError, Ungradable
from evalsieve.providers.unparsed_calls import UNPARSED, possible_calls
from evalsieve.schema import Count, Placeholder, Strict, Text, as_list
from evalsieve.spelling import nearest


class ToolExpectation(Strict, frozen=True):
    """A call by name, with at least these arguments, exactly `count` times if that is set."""

    name: Text
    arguments: dict[str, Any] | Placeholder | None = None
    count: Count | Placeholder | None = None

    def matches(self, call: ToolCall) -> bool:
        if call.name != self.name or _has_invalid_arguments(call):
            return False
        return same_json(call.arguments or {}, self.arguments or {}, subset=True)

    def of_any_type(self) -> Self:
        return replace(self, arguments=self.arguments and without_types(self.arguments))

    def describe(self) -> str:
        arguments = f"({msgspec.json.encode(self.arguments).decode()})" if self.arguments else ""
        return self.name + arguments + ("" if self.count is None else f" × {self.count}")


Tool = Text | ToolExpectation
Tools = Annotated[list[Tool], msgspec.Meta(min_length=1)]


class ToolCheck(LocalCheck, frozen=True):
    """A check whose `value` is a list of `ToolExpectation`s."""

    takes_count: ClassVar[bool] = False

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        tools = [ToolExpectation(tool) if isinstance(tool, str) else tool for tool in as_list(value)]
        if not cls.takes_count and any(tool.count is not None for tool in tools):
            raise InputError(f"`count` does not apply to `{cls.kind_name()}`. Use it with `tool_called`.")
        return [cls([each for tool in tools for each in _filled(tool, context)], **options)]

    def score(self, answer: Answer) -> Score:
        if (calls := answer.tool_calls) is None:
            advice = (
                f"Calls over {answer.unrecorded} cannot be recorded, so"
                if answer.unrecorded
                else "Let it read OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or"
            )
            raise Ungradable(
                "a tool check needs the target's tool calls, and none was recorded or returned. "
                f"{advice} return `tool_calls` beside `output`."
            )
        calls = [*calls, *possible_calls(answer.text)]
        if any(call.name == UNPARSED for call in calls):
            return Score(self.negated, "a tool call was left in the text. Check the server's tool parser")
        names = [c.name + (" (invalid arguments)" if _has_invalid_arguments(c) else "") for c in calls]
        reason = f"called {', '.join(names)}" if names else "called no tool"
        # A call whose arguments cannot be parsed may be the forbidden one, so it fails the check.
        forbidden = {tool.name for tool in self.value if self.forbids(tool)}
        if any(call.name in forbidden and _has_invalid_arguments(call) for call in calls):
            return Score(self.negated, reason)
        # A call for the order "7021" is as forbidden as one for the order 7021.
        tools = [tool.of_any_type() if self.forbids(tool) else tool for tool in self.value]
        return Score(replace(self, value=tools).is_met_by(calls), reason)

    def forbids(self, tool: ToolExpectation) -> bool:
        return self.negated != (tool.count == 0)

    def expects(self, reply: Answer) -> bool:
        if not all(map(self.forbids, self.value)):
            return True
        return bool(reply.tool_calls) and reply.finish in ("stop", "tool_calls")  # it chose another tool

    def is_met_by(self, calls: Sequence[ToolCall]) -> bool:
        raise NotImplementedError

    def tool_list(self) -> str:
        return ", ".join(tool.describe() for tool in self.value)


class ToolCalled(ToolCheck, frozen=True, tag="tool_called"):
    """Each of these tools was called, in any order. A tool that is listed twice needs two calls."""

    value_type = Tool | Tools
    takes_count = True

    def is_met_by(self, calls: Sequence[ToolCall]) -> bool:
        wanted = []
        for tool in self.value:
            if tool.count is not None and sum(map(tool.matches, calls)) != tool.count:
                return False
            wanted += [tool] * (1 if tool.count is None else tool.count)
        return _each_has_its_own_call(wanted, calls)

    def requirement(self) -> str:
        return f"call {self.tool_list()}"


class ToolNotCalled(ToolCheck, frozen=True, tag="tool_not_called"):
    """None of these tools was called."""

    value_type = Tool | Tools

    def validate(self, case: CaseData, tools: Sequence[str] | None = None) -> None:
        # A mistyped name would always pass. An absent tool that resembles none is a deliberate guard.
        for tool in self.value:
            if tools and tool.name not in tools and (meant := nearest(tool.name, tools, cutoff=0.88)):
                raise InputError(f"the suite has no tool `{tool.name}`. Did you mean `{meant}`?")

    def is_met_by(self, calls: Sequence[ToolCall]) -> bool:
        return not any(tool.matches(call) for call in calls for tool in self.value)

    def forbids(self, tool: ToolExpectation) -> bool:
        return not self.negated

    def describe(self) -> str:
        return ("must call " if self.negated else "must not call ") + self.tool_list()


class ToolOrder(ToolCheck, frozen=True, tag="tool_order"):
    """These tools were called in this order. Other calls may come between them."""

    value_type = Tools

    def is_met_by(self, calls: Sequence[ToolCall]) -> bool:
        remaining = iter(calls)
        return all(any(map(tool.matches, remaining)) for tool in self.value)

    def requirement(self) -> str:
        return f"call in order {self.tool_list()}"


def _filled(tool: ToolExpectation, context: BuildContext) -> list[ToolExpectation]:
    """Fills in an expectation's variables. A name that turns out to be a list gives one for each tool."""
    arguments = context.render_json(tool.arguments)
    if not isinstance(arguments, dict | None):
        raise InputError(f"the `arguments` of `{tool.name}` are not a mapping. Give the variable one.")
    count = context.render_as(tool.count, Count)
    names = as_list(context.render_data(tool.name))
    if not names or not all(isinstance(name, str) and name for name in names):
        raise InputError(f"`{tool.name}` names no tool. Give it a name, or leave the check off this case.")
    return [ToolExpectation(name, arguments, count) for name in names]


def _has_invalid_arguments(call: ToolCall) -> bool:
    return not isinstance(call.arguments, dict | None)


def _each_has_its_own_call(wanted: Sequence[ToolExpectation], calls: Sequence[ToolCall]) -> bool:
    """Returns whether each expectation can be paired with a different call.

    This is bipartite matching: a greedy pass could give a loose expectation the call that a strict one needs.
    """
    owners: dict[int, ToolExpectation] = {}

    def place(tool: ToolExpectation, tried: set[int]) -> bool:
        for index in sorted(range(len(calls)), key=owners.__contains__):
            if index not in tried and tool.matches(calls[index]):
                tried.add(index)
                if index not in owners or place(owners[index], tried):
                    owners[index] = tool
                    return True
        return False

    return all(place(tool, set()) for tool in wanted)
