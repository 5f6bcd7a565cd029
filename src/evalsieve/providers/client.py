"""One configured model: a conversation in, a priced reply out."""

import asyncio
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from evalsieve.answer import Answer, Usage
from evalsieve.errors import CaseError, Truncated, Unusable
from evalsieve.providers import anthropic, openai, openrouter
from evalsieve.providers.config import Model
from evalsieve.providers.endpoint import Endpoint, Filtered
from evalsieve.providers.http import Http
from evalsieve.providers.prices import Prices
from evalsieve.providers.reply import Json, Reply
from evalsieve.redaction import Redactor


class ChatClient:
    def __init__(
        self,
        model: Model,
        http: Http,
        prices: Prices,
        environ: Mapping[str, str],
        redact: Redactor,
        pins: openrouter.Pins | None = None,
        on_waste: Callable[[Answer], None] = lambda answer: None,
    ) -> None:
        """`pins` remembers OpenRouter's providers. `on_waste` hears of replies that were billed but useless."""
        self.model = model
        self.endpoint = Endpoint(model, http, environ, redact)
        self.identity = (
            model.provider,
            self.endpoint.url(""),
            model.model,
            model.route,
            sorted(model.params.items()),
        )
        self.takes_schema = True
        self._wire = anthropic if model.provider == "anthropic" else openai
        self._prices, self._on_waste = prices, on_waste
        self._pins: openrouter.Pins = {} if pins is None else pins
        self._routes: dict[frozenset[str], Json] = {}
        self._planning = asyncio.Lock()

    async def prepare(self, features: Collection[str] = ()) -> None:
        """Raises if there is no key, or if OpenRouter's catalogue rules the call out. Costs nothing."""
        _ = self.endpoint.headers
        if self.model.provider != "openrouter":
            return
        async with self._planning:
            if frozenset(features) not in self._routes:
                route, supported = await openrouter.plan_route(
                    self.endpoint, self.model, features, self._pins
                )
                self._routes[frozenset(features)] = route
                self.takes_schema = "structured_outputs" in supported

    async def is_live(self) -> bool | None:
        """Whether the provider lists the model; None if it keeps no list. Costs nothing."""
        name = self.model.model
        try:
            if self.model.provider == "openrouter":
                return bool(await openrouter.find_model(self.endpoint, name))
            listed = await self.endpoint.call(
                "/models", None, lambda body, _: [row["id"] for row in body["data"]]
            )
        except (Unusable, CaseError):
            return False if self.model.provider == "openrouter" else None
        if {name, f"{name}:latest", f"models/{name}"} & set(listed):
            return True
        try:  # aliases and later pages are not in the list
            return await self.endpoint.call(f"/models/{name}", None, lambda body, _: bool(body["id"]))
        except (Unusable, CaseError):
            return False

    async def complete(
        self, messages: Sequence[Json], tools: Sequence[Json] = (), schema: Json | None = None
    ) -> Reply:
        body = {"model": self.model.model, **self._wire.build_body(messages, tools, schema)}
        for name, value in self.model.params.items():
            both = isinstance(value, dict) and name == "output_config" and name in body
            body[name] = body[name] | value if both else value
        if self.model.provider == "openrouter":
            await self.prepare(features := frozenset(["tools"] if tools else []))
            if route := self._routes[features] | ({"require_parameters": True} if schema else {}):
                body["provider"] = route
        after_tool = messages[-1]["role"] == "tool" or anthropic.holds_tool_results(messages[-1])
        try:
            return await self.endpoint.call(
                self._wire.PATH, body, lambda data, ms: self._read(data, ms, after_tool)
            )
        except Filtered:
            return Reply(
                Answer("", finish="refusal", tool_calls=[], steps=1), {"role": "assistant", "content": ""}
            )

    async def complete_json(self, messages: Sequence[Json], schema: Json) -> Answer:
        """Asks for structured output where the model supports it, and otherwise relies on the prompt."""
        await self.prepare()
        if self.takes_schema and "response_format" not in self.model.params:
            try:
                return (await self.complete(messages, schema=schema)).answer
            except (CaseError, Unusable) as error:
                if not re.search(r"response_format|output_config|schema|structured", str(error), re.I):
                    raise
                self.takes_schema = False
        return (await self.complete(messages)).answer

    def tool_messages(self, results: Sequence[tuple[str, str]]) -> list[Json]:
        messages: list[Json] = self._wire.tool_messages(results)
        return messages

    async def embed(self, texts: Sequence[str]) -> tuple[list[list[float]], Answer]:
        """The vectors, and an empty answer that carries their usage and cost."""

        def read(body: Any, _: float) -> tuple[list[list[float]], Answer]:
            rows = sorted(body["data"], key=lambda row: row.get("index", 0))
            vectors = [[float(x) for x in row["embedding"]] for row in rows]
            if (
                len(vectors) != len(texts)
                or len({len(v) for v in vectors}) != 1
                or not all(map(any, vectors))
            ):
                raise ValueError("the reply does not hold one embedding for each text")
            usage = body.get("usage") or {}
            bill = Answer(
                "", usage=openai.read_usage(usage), cost=openai.read_cost(usage), model=body.get("model", "")
            )
            return vectors, self._priced(bill)

        body = {"model": self.model.model, "input": texts, **self.model.params}
        return await self.endpoint.call("/embeddings", body, read)

    def price(self, usage: Usage | None, answered_as: str = "") -> float | None:
        model = self.model
        for name in dict.fromkeys((answered_as or model.model, model.model)):
            if (
                cost := self._prices.cost(model.provider, name, usage, model.price, model.base_url)
            ) is not None:
                return cost
        return None

    def _priced(self, answer: Answer) -> Answer:
        answer.reported = answer.cost is not None
        if answer.cost is None:
            answer.cost = self.price(answer.usage, answer.model)
        return answer

    def _read(self, data: Json, milliseconds: float, may_be_empty: bool) -> Reply:
        """A model may have nothing to add after a tool's result; any other empty reply is a fault."""
        reply: Reply = self._wire.read_reply(data)
        answer = self._priced(reply.answer)
        answer.latency_ms = milliseconds
        if answer.text.strip() or answer.tool_calls or answer.finish == "refusal":
            return reply
        if may_be_empty and answer.finish == "stop" and answer.usage:
            return reply
        self._on_waste(answer)
        if answer.finish == "length":
            raise Truncated(
                f"{self.endpoint.name} was truncated before any answer; reasoning counts toward the cap. "
                "Raise `max_tokens` or `max_completion_tokens` in the model's `params`."
            )
        raise ValueError("the reply is empty")
