"""Sends JSON to one model's API, with its key and retries, and turns failures into errors."""

import re
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import msgspec

from evalsieve.errors import CaseError, EvalsieveError, InputError, Outage, Rejected, Unusable
from evalsieve.providers.config import Model
from evalsieve.providers.credentials import Credentials
from evalsieve.providers.failures import Failure, classify
from evalsieve.providers.formats.base import MALFORMED
from evalsieve.providers.http import Http, host_of
from evalsieve.providers.reply import Json
from evalsieve.providers.retry import with_retries
from evalsieve.providers.throttle import Throttle
from evalsieve.redaction import Redactor

T = TypeVar("T")

# Group 1 is half of a surrogate pair, as a reply that is cut inside an emoji has.
_ESCAPES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


class Connection(NamedTuple):
    """Where a model's requests go, and how they are authenticated."""

    base_url: str
    query: str  # with its "?", or empty
    key_variable: str | None  # None: no key is sent
    key_header: str | None  # None: `Authorization: Bearer KEY`
    headers: Mapping[str, str]
    credentials: Credentials | None = None  # in place of a key


class ContentFiltered(CaseError):
    """A content filter refused the prompt."""


class SchemaRefused(Unusable):
    """The server refused a request for structured output. The same request without a schema may succeed."""


class Endpoint:
    """One model's API. `read` parses a reply's JSON; if it raises one of `MALFORMED`, the call is retried."""

    def __init__(
        self, model: Model, connection: Connection, http: Http, environ: Mapping[str, str], redact: Redactor
    ) -> None:
        self._model, self._connection = model, connection
        self._http, self._environ, self._redact = http, environ, redact
        self.base_url = connection.base_url
        self.name = f"{model.model} at {host_of(self.base_url)}"
        self.throttle = Throttle()

    def url(self, path: str) -> str:
        return self.base_url + path + self._connection.query

    async def check_key(self) -> None:
        """Raises `InputError` if the key or the credentials are missing, or cannot be sent."""
        await self._headers_for("GET", self.base_url, None)

    async def get(self, path: str, read: Callable[[Any], T]) -> T:
        return await self._call(partial(self._attempt, "GET", path, None, lambda body, _: read(body), False))

    async def post(
        self, path: str, body: Json | bytes, read: Callable[[Any, float], T], has_schema: bool = False
    ) -> T:
        """`read` also gets the latency in ms. `has_schema` says that `body` asks for structured output."""
        data = body if isinstance(body, bytes) else msgspec.json.encode(body)
        return await self._call(partial(self._attempt, "POST", path, data, read, has_schema))

    async def _call(self, send: Callable[[], Awaitable[T | Failure]]) -> T:
        return await with_retries(send, self._error, retries=self._model.retries, throttle=self.throttle)

    @cached_property
    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json", **self._connection.headers}
        if (variable := self._connection.key_variable) is None:
            return headers
        if not (key := self._environ.get(variable, "").strip()):
            raise InputError(
                f"{variable} is not set, and {self.name} needs it. "
                "Export it or put it in `.env`, or in CI add it as a secret. "
                "Pull requests from forks and Dependabot do not get the repository's secrets."
            )
        if not key.isascii() or not key.isprintable():
            raise InputError(f"{variable} holds a line break or another stray character. Copy the key again.")
        name = self._connection.key_header
        return headers | ({name: key} if name else {"Authorization": f"Bearer {key}"})

    async def _headers_for(self, method: str, url: str, body: bytes | None) -> Mapping[str, str]:
        if (credentials := self._connection.credentials) is None:
            return self._headers
        await credentials.refresh(self._redact)
        return {**self._headers, **credentials.headers(method, url, body)}

    async def _attempt(
        self, method: str, path: str, body: bytes | None, read: Callable[[Any, float], T], has_schema: bool
    ) -> T | Failure:
        url = self.url(path)
        try:
            headers = await self._headers_for(method, url, body)
            started = time.monotonic()
            response = await self._http.request(method, url, headers, body, self._model.timeout)
        except Outage as error:
            return Failure("temporary", str(error))
        latency_ms = round((time.monotonic() - started) * 1000, 1)
        data: Any = _without_lone_surrogates(self._redact.json(response.body.decode(errors="replace")))
        try:
            data = msgspec.json.decode(data)
        except (msgspec.DecodeError, RecursionError):
            if response.status == 200:
                return Failure("temporary", f"the reply is cut short or not JSON: {data.strip()[:100]!r}")
        if failure := classify(response.status, response.headers, data, self._model.params, has_schema):
            return failure
        try:
            return read(data, latency_ms)
        except CaseError:
            raise
        except ValueError as error:  # raised with a reason for the user
            return Failure("temporary", str(error))
        except MALFORMED:
            return Failure("temporary", f"the reply holds no answer: {str(data)[:200]}")

    def _error(self, failure: Failure, attempts: int) -> EvalsieveError:
        message = self._redact(f"{self.name}: {failure.message.rstrip('.')}.")
        match failure.kind:
            case "account" if variable := self._connection.key_variable:
                return InputError(f"{message} Check the key in {variable}, and its credit.")
            case "account" if credentials := self._connection.credentials:
                return InputError(
                    f"{message} Check that your {credentials.cloud} identity may use the model."
                )
            case "account":
                return InputError(f"{message} Name its key in `api_key_env`.")
            case "unusable":
                return failure.unusable(f"{message} Check the model's name, `base_url` and `params`.")
            case "schema_refused":
                return SchemaRefused(message)
            case "content_filter":
                return ContentFiltered(message)
            case "bad_request":
                return Rejected(message)
        tries = f"{attempts} attempts" if attempts > 1 else "1 attempt"
        return Outage(f"{message} Gave up after {tries}; rerun when the service is back.")


def _without_lone_surrogates(text: str) -> str:
    """Replaces the escapes that would make the JSON parser reject the whole reply."""
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _ESCAPES.sub(lambda match: "\ufffd" if match[1] else match[0], text)
