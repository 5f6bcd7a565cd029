"""A prompt and a model as a target, with a tool loop and multi-turn cases."""

from typing import TYPE_CHECKING, Any

import msgspec

from evalsieve.answer import Answer, ToolCall, as_text, keep_cost_on_error, reply_of, total_cost, total_usage
from evalsieve.attachment import key_parts
from evalsieve.digest import digest
from evalsieve.project.cases import Case, Message
from evalsieve.project.project import Suite
from evalsieve.project.recorded_calls import result_for
from evalsieve.providers.client import ChatClient
from evalsieve.providers.formats.openai_usage import with_total
from evalsieve.providers.formats.responses import Responses
from evalsieve.providers.media import with_files
from evalsieve.providers.unparsed_calls import unparsed_calls

if TYPE_CHECKING:
    from evalsieve.targets.code.support import SupportFunction


class PromptTarget:
    def __init__(
        self, suite: Suite, client: ChatClient, function: "SupportFunction | None" = None, code: object = None
    ) -> None:
        """`function` computes the tool results that are not canned. `code` identifies it in the cache key."""
        self._prompt, self._client, self.function = suite.prompt, client, function
        self._max_steps = suite.config.max_steps
        canned = suite.config.tool_results
        self._canned = canned if isinstance(canned, dict) else {}
        loop = (self._prompt.tools, self._canned, self._max_steps, code) if self._prompt.tools else None
        self._identity = digest(client.identity, loop)
        self._rendered: tuple[Case, list[Message]] | None = None  # a case's samples come one after another

    def key(self, case: Case) -> bytes:
        """Returns the case's cache key. Chat Completions and Responses may answer differently, so their keys differ."""
        messages = self._prompt.messages(case)
        content = self._content_key(case, messages)
        content = digest(content, self.function.key(case)) if self.function else content
        is_responses = isinstance(self._client.format_for(messages), Responses)
        return digest(content, Responses.path) if is_responses else content

    def content_key(self, case: Case) -> bytes:
        """Identifies what is asked of which model, whichever wire format carries it."""
        return self._content_key(case, self._prompt.messages(case))

    def _content_key(self, case: Case, messages: list[Message]) -> bytes:
        seen_by_tools = None
        if self._prompt.tools:
            filled = self._prompt.tool_results(case)  # the suite's are in the identity, as they are written
            results = case.tool_results if filled == self._canned | case.tool_results else filled
            seen_by_tools = (results, case.vars if self.function else None)
        return digest(self._identity, messages, case.turns, seen_by_tools, *key_parts(case.files))

    def accepts(self, answer: Answer) -> bool:
        """Returns whether a stored answer is still valid. Also updates its cost to the configured price."""
        stored = answer.usage
        answer.usage = stored and with_total(stored)
        if not answer.reported and (self._client.model.price or answer.usage != stored):
            answer.cost = self._client.price(answer.usage, answer.model)
        return not self.function or self.function.accepts(answer)

    async def prepare(self) -> None:
        await self._client.prepare(["tools"] if self._prompt.tools else [])

    async def answer(self, case: Case) -> Answer:
        if not self._rendered or self._rendered[0] is not case:
            self._rendered = case, self._prompt.messages(case)
        messages = with_files(self._rendered[1], case.files)
        steps: list[Answer] = []
        for follow_up in (None, *case.turns):
            if follow_up is not None:
                messages.append({"role": "user", "content": follow_up})
            with keep_cost_on_error(steps):
                await self._take_turn(case, messages, steps)
            if steps[-1].finish not in ("stop", "length") or steps[-1].tool_calls:
                break
        answer = steps[0] if len(steps) == 1 else _joined(steps)
        if self.function and answer.tool_calls:
            self.function.add_loads_to(answer)
        return answer

    async def _take_turn(self, case: Case, messages: list[Message], steps: list[Answer]) -> None:
        """Runs the tool loop until the model replies in text. Without tool results, a tool call ends it."""
        canned = self._prompt.tool_results(case)
        for step in range(1, self._max_steps + 1):
            reply = await self._client.complete(messages, self._prompt.tools)
            reply.answer.requests = reply.requests
            if case.turns or self._prompt.tools:  # otherwise the reply is the answer, which is stored anyway
                (sent,) = reply.requests
                reply.answer.requests = (msgspec.structs.replace(sent, reply=reply_of(reply.answer)),)
            steps.append(reply.answer)
            if case.turns or reply.answer.tool_calls:
                messages.append(self._client.own_turn(reply))
            calls = reply.answer.tool_calls or []
            if reply.answer.finish != "tool_calls" or not (canned or self.function):
                return
            if step == self._max_steps:
                reply.answer.finish = "step_limit"
                return
            made = [call for each in steps[:-1] for call in each.tool_calls or []]
            results = [
                await self._result(call, canned, case, (made + calls[:at]).count(call))
                for at, call in enumerate(calls)
            ]
            messages += self._client.tool_result_messages(list(zip(reply.call_ids, results, strict=True)))

    async def _result(self, call: ToolCall, canned: dict[str, Any], case: Case, repeats: int) -> str:
        result: object
        if not isinstance(call.arguments, dict):
            result = {"error": "The arguments are not a JSON object."}
        elif call.name in canned:
            result = result_for(canned[call.name], call.arguments, repeats)
        elif self.function and any(tool["name"] == call.name for tool in self._prompt.tools):
            result = await self.function.call(
                {"name": call.name, "arguments": call.arguments, "vars": case.vars}
            )
        else:
            result = {"error": f"{call.name} is not available."}
        return as_text(result)


def _joined(steps: list[Answer]) -> Answer:
    """Returns the last reply, with the tool calls, latency, tokens and cost of all steps."""
    # No check sees the texts of the earlier steps.
    unparsed = [call for step in steps[:-1] for call in unparsed_calls(step.text)]
    return msgspec.structs.replace(
        steps[-1],
        tool_calls=[call for step in steps for call in step.tool_calls or []] + unparsed,
        latency_ms=sum(step.latency_ms for step in steps),
        usage=total_usage(step.usage for step in steps),
        cost=total_cost(step.cost for step in steps),
        steps=len(steps),
        requests=tuple(request for step in steps for request in step.requests),
    )
