"""The client for one configured model: messages in, a reply with its cost out."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial

import msgspec

from evalsieve.answer import Answer, ModelCall, Usage, is_blank
from evalsieve.errors import CaseError, Truncated, Unusable
from evalsieve.providers.catalogue import Pins
from evalsieve.providers.config import Model
from evalsieve.providers.endpoint import ContentFiltered, Endpoint, SchemaRefused
from evalsieve.providers.formats.base import MALFORMED, WireFormat
from evalsieve.providers.formats.chat_completions import ChatCompletions
from evalsieve.providers.formats.embeddings import Embeddings
from evalsieve.providers.formats.openai_usage import read_cost
from evalsieve.providers.formats.responses import Responses
from evalsieve.providers.formats.responses_request import messages_need_chat
from evalsieve.providers.http import Http
from evalsieve.providers.prices import Prices
from evalsieve.providers.registry import PROVIDERS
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
        pins: Pins | None = None,
        on_waste: Callable[[Answer], None] = lambda answer: None,
    ) -> None:
        """`on_waste` is called with each reply that was paid for but held no answer."""
        self.model = model
        self.provider = PROVIDERS[model.provider]
        self.endpoint = Endpoint(model, self.provider.connection(model, environ), http, environ, redact)
        self._format = self.provider.wire_format(model)
        # Which model this is, in any wire format. Stored answers, verdicts and agreements are filed under it.
        self.identity = (
            model.provider,
            self.endpoint.url(""),
            model.model,
            model.route,
            sorted(model.params.items()),
        )
        self._catalogue = self.provider.catalogue(model, self.endpoint, {} if pins is None else pins)
        self._prices, self._on_waste, self._redact = prices, on_waste, redact
        self._send_schema = not self._format.sets_output_format(model.params)

    async def prepare(self, features: Collection[str] = ()) -> None:
        """Raises if the key is missing, or if the model is known to lack a parameter or one of `features`.

        It makes no paid call. A feature is the name of a request field, such as "tools".
        """
        await self.endpoint.check_key()
        await self._catalogue.validate(features)

    async def is_live(self) -> bool | None:
        """Whether the provider lists the model; None if it keeps no list. It makes no paid call."""
        return await self._catalogue.is_listed()

    async def complete(
        self, messages: Sequence[Json], tools: Sequence[Json] = (), schema: Json | None = None
    ) -> Reply:
        """Returns the model's next turn. A prompt that a content filter blocks is returned as a refusal."""
        wire = self.format_for(messages)
        body = wire.build_request(self.model, messages, tools, schema)
        body |= await self._catalogue.routing_fields(["tools"] if tools else [], bool(schema))
        path = self.provider.request_path(self.model, wire.path)
        read = partial(self._read, wire, wire.is_tool_result(messages[-1]))
        sent = ModelCall(self.endpoint.url(path), msgspec.json.encode(body))
        try:
            reply = await self.endpoint.post(path, sent.body, read, bool(schema))
        except ContentFiltered:
            refusal = Answer("", finish="refusal", tool_calls=[], steps=1)
            reply = Reply(refusal, {"role": "assistant", "content": ""})
        except CaseError as error:
            error.requests = (sent,)
            raise
        reply.requests = (sent,)
        return reply

    async def complete_json(self, messages: Sequence[Json], schema: Json) -> Answer:
        """Asks for structured output where the model supports it, and otherwise relies on the prompt."""
        if self._send_schema and await self._catalogue.may_support_schema():
            try:
                return (await self.complete(messages, schema=schema)).answer
            except SchemaRefused:
                self._send_schema = False
        return (await self.complete(messages)).answer

    def own_turn(self, reply: Reply) -> Json:
        """Returns a reply as the message that goes back to the model: unredacted, or its signatures would fail."""
        turn: Json = self._redact.restore_in(reply.message)
        return turn

    def tool_result_messages(self, results: Sequence[tuple[str, str]]) -> list[Json]:
        """Returns the messages that give the model its tools' results, from (call id, text) pairs."""
        return self._format.tool_result_messages(results)

    def require_embeddings(self) -> Embeddings:
        """Returns the provider's embeddings format, or raises `Unusable` if it has none."""
        if self.provider.embeddings is None:
            raise Unusable(
                f"{self.provider.title} has no embeddings. Give `similar` a model from another provider."
            )
        return self.provider.embeddings

    async def embed(self, texts: Sequence[str]) -> tuple[list[list[float]], Answer]:
        """Returns a vector for each text, and an answer without text that holds the usage and cost."""
        embeddings = self.require_embeddings()
        vectors, spend = await self.endpoint.post(
            embeddings.path,
            embeddings.build_request(self.model, texts),
            lambda body, _: embeddings.read_reply(body, len(texts)),
        )
        return vectors, self._with_cost(spend)

    def price(self, usage: Usage | None, answered_as: str = "") -> float | None:
        """Returns what `usage` costs in USD, or None if unknown. `answered_as` is the reply's model name."""
        model = self.model
        for name in dict.fromkeys((answered_as or model.model, model.model)):
            cost = self._prices.cost(model.provider, name, usage, model.price, model.base_url)
            if cost is not None:
                return cost
        return None

    def format_for(self, messages: Sequence[Json]) -> WireFormat:
        """Returns the model's format, or Chat Completions for messages that a default of Responses cannot carry."""
        if isinstance(self._format, Responses) and not self.model.api and messages_need_chat(messages):
            return ChatCompletions()
        return self._format

    def _with_cost(self, answer: Answer) -> Answer:
        answer.reported = answer.cost is not None
        if answer.cost is None:
            answer.cost = self.price(answer.usage, answer.model)
        return answer

    def _read(self, wire: WireFormat, after_tool: bool, data: Json, latency_ms: float) -> Reply:
        """Parses a reply, and rejects an empty one unless it follows a tool's result."""
        try:
            reply = wire.read_reply(data)
        except MALFORMED:
            self._charge_unreadable(wire, data)
            raise
        answer = self._with_cost(reply.answer)
        answer.latency_ms = latency_ms
        answer.model = sys.intern(answer.model)
        if not is_blank(answer.text) or answer.tool_calls or answer.finish == "refusal":
            return reply
        if after_tool and answer.finish == "stop" and answer.usage:  # the model had nothing to add
            return reply
        self._on_waste(answer)
        if answer.finish == "length":
            raise Truncated(
                f"{self.endpoint.name} was truncated before any answer; reasoning counts toward the cap. "
                "Raise `max_tokens` or `max_completion_tokens` in the model's `params`."
            )
        raise ValueError("the reply is empty")

    def _charge_unreadable(self, wire: WireFormat, data: Json) -> None:
        with suppress(*MALFORMED):
            counts = data[wire.usage_field]
            if usage := wire.read_usage(counts):
                name = str(data.get("model") or "")
                self._on_waste(self._with_cost(Answer("", usage=usage, cost=read_cost(counts), model=name)))
