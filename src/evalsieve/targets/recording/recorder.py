"""Sums a sample's recorded model calls into its tool calls, tokens and cost."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from evalsieve.answer import Answer, ModelCall, keep_cost_on_error, reply_of, total_cost, total_usage
from evalsieve.errors import EvalsieveError, InputError
from evalsieve.providers.config import Model
from evalsieve.providers.failures import Failure
from evalsieve.providers.formats.chat_completions import ChatCompletions
from evalsieve.providers.http import Http, host_of
from evalsieve.providers.prices import Prices
from evalsieve.providers.registry import PROVIDERS
from evalsieve.providers.throttle import Throttle
from evalsieve.redaction import Redactor
from evalsieve.targets.recording.calls import format_of, generates, is_on_bedrock, read_call, unknown_answer
from evalsieve.targets.recording.exchange import Exchange
from evalsieve.targets.recording.recording import Recording
from evalsieve.targets.recording.transient import Transient

if TYPE_CHECKING:
    from evalsieve.targets.recording.proxy import Proxy

_UNANSWERED_CALL_SECONDS = 10.0  # the wait for a worker's calls that are still out when it has answered
_PROVIDER_BY_HOST = {host_of(provider.default_url): name for name, provider in PROVIDERS.items()}

Call = tuple[Exchange, Answer | Failure | None]


class Recorder:
    def __init__(
        self, http: Http, prices: Prices, models: Iterable[Model], on_waste: Callable[[Answer], None]
    ) -> None:
        """A `price` in `models` applies to calls of that model. `on_waste` gets paid calls that no answer holds."""
        self._http, self._prices, self._on_waste = http, prices, on_waste
        self.throttles: defaultdict[str, Throttle] = defaultdict(Throttle)  # by target
        self._configured = {model.model: model.price for model in models if model.price}

    @cached_property
    def _proxy(self) -> "Proxy":
        from evalsieve.targets.recording.proxy import Proxy

        return Proxy(self._http)

    async def proxy(self, recording: Recording) -> None:
        """Points each of a recording's variables at the proxy."""
        for variable, url in recording.upstreams.items():
            recording.proxied[variable] = await self._proxy.url_for(recording, url)

    def stop_recording(self, recording: Recording) -> None:
        if recording.proxied:
            self._proxy.stop_recording(recording)
        if recording.log:
            recording.log.close()

    async def close(self) -> None:
        if "_proxy" in self.__dict__:
            await self._proxy.close()

    async def collect(self, recording: Recording, redact: Redactor, running: bool = False) -> Answer:
        """Returns the sample's calls as one answer without text, whose `latency_ms` is the time in retries.

        Raises if a call failed and was never retried with success, since the answer cannot be trusted.
        `running` says that the process lives on, so that its calls may still be answered.
        """
        if not recording.log:
            return Answer("")
        calls = await self._read(recording, redact, running)
        paid = [answer for _, answer in calls if isinstance(answer, Answer)]
        try:
            lost = retry_time_ms(calls, redact)
        except EvalsieveError:
            self.waste(paid)
            raise
        total = _added_up(calls, paid)
        total.latency_ms = lost
        if recording.unrecorded:  # a part of the tool calls or of the cost must not pass for the whole
            self.waste(paid)
            return Answer(
                "", lost, other_calls=total.calls, unrecorded=recording.unrecorded, requests=total.requests
            )
        total.rejection = redact(_last_rejection(calls))
        return total

    async def discard(self, recording: Recording, redact: Redactor) -> None:
        """Counts the cost of a sample that was cut off."""
        calls = await self._read(recording, redact, running=False)
        self.waste(answer for _, answer in calls if isinstance(answer, Answer))

    def waste(self, answers: Iterable[Answer]) -> None:
        for answer in answers:
            if answer.usage or answer.cost:
                self._on_waste(answer)

    @contextmanager
    def counting(self, recorded: Answer) -> Iterator[None]:
        """Counts the cost of `recorded` if this block raises a case error or a transient one."""
        try:
            with keep_cost_on_error([recorded]):
                yield
        except Transient:
            self.waste([recorded])
            raise

    async def _read(self, recording: Recording, redact: Redactor, running: bool) -> list[Call]:
        return self.read(await recording.take(_UNANSWERED_CALL_SECONDS if running else 0), redact, running)

    def read(self, exchanges: Iterable[Exchange], redact: Redactor, running: bool = False) -> list[Call]:
        """Returns each exchange with its priced answer, or its failure."""
        calls: list[Call] = []
        for exchange in exchanges:
            self._http.observe(exchange.status, exchange.headers)
            in_background = running and exchange.on_event_loop and exchange.is_open and not exchange.status
            result = unknown_answer(exchange) if in_background else read_call(exchange, redact)
            calls.append((exchange, self._priced(result, exchange) if isinstance(result, Answer) else result))
        return calls

    def _priced(self, answer: Answer, exchange: Exchange) -> Answer:
        if answer.cost is None:
            known = _PROVIDER_BY_HOST.get(host_of(exchange.endpoint.origin))
            vendor = "bedrock" if is_on_bedrock(exchange) else (format_of(exchange) or ChatCompletions).vendor
            price = self._configured.get(answer.model)
            url = None if known else exchange.endpoint.origin
            answer.cost = self._prices.cost(known or vendor, answer.model, answer.usage, price, url)
        return answer


def retry_time_ms(calls: list[Call], redact: Redactor) -> float:
    """Returns the time between failures and their retries. Raises for a failure that no retry made good."""
    lost = until = 0.0
    for index, (exchange, failure) in enumerate(calls):
        if not isinstance(failure, Failure) or _is_rejection(failure):
            continue
        later = (e for e, got in calls[index + 1 :] if not isinstance(got, Failure) or _is_rejection(got))
        if retry := next((e for e in later if e.request_hash == exchange.request_hash), None):
            lost += max(0.0, retry.started - max(exchange.started, until))
            until = max(until, retry.started)
            continue
        message = redact(
            f"The target's call to {host_of(exchange.endpoint.origin)} failed: {failure.message.rstrip('.')}."
        )
        if failure.kind == "account":
            raise InputError(f"{message} Check the key that the target uses, and its credit.")
        if failure.kind != "unusable":
            raise Transient(f"{message} Rerun when the service is back.", failure)
        if generates(exchange) and not any(isinstance(got, Answer) for _, got in calls[index:]):
            raise failure.unusable(f"{message} Check the model's name and parameters in the target's code.")
    return lost * 1000


def _added_up(calls: list[Call], paid: list[Answer]) -> Answer:
    """Returns the calls as one answer without text. `paid` has the answers among them."""
    replies = [answer for answer in paid if answer.steps]
    rejected = sum(isinstance(got, Failure) and _is_rejection(got) for _, got in calls)
    total = Answer(
        "",
        usage=total_usage(answer.usage for answer in paid),
        cost=total_cost(answer.cost for answer in paid),
        other_calls=len(paid) - len(replies) + rejected,
        requests=_requests(calls),
    )
    if replies:
        last = replies[-1]
        if all(reply.tool_calls is not None for reply in replies):
            total.tool_calls = [call for reply in replies for call in reply.tool_calls or []]
        total.steps = len(replies)
        total.model = last.model
        total.finish = last.finish if last.finish in ("length", "refusal") else "stop"
    return total


def _requests(calls: list[Call]) -> tuple[ModelCall, ...]:
    """Returns the model calls, without the attempts that were retried. Only the end of a path is known."""
    return tuple(
        ModelCall(
            f"{exchange.endpoint.origin}/…{exchange.endpoint.path}",
            exchange.request,
            reply_of(got) if isinstance(got, Answer) and format_of(exchange) else b"",
        )
        for exchange, got in calls
        if exchange.endpoint.kind == "model" and (not isinstance(got, Failure) or _is_rejection(got))
    )


def _last_rejection(calls: list[Call]) -> str:
    """Returns the provider's error if it rejected the last call to a chat model, and otherwise ""."""
    for exchange, result in reversed(calls):
        if result and generates(exchange):
            if isinstance(result, Failure) and result.kind == "bad_request":
                return f"{host_of(exchange.endpoint.origin)}: {result.message.rstrip('.')}."
            break
    return ""


def _is_rejection(failure: Failure) -> bool:
    """Whether the provider refused this one request, which the application is expected to handle."""
    return failure.kind in ("bad_request", "content_filter")
