"""A provider's URL and key, and the bounded retries of a call to it."""

import asyncio
import random
import re
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from evalsieve.errors import CaseError, EvalsieveError, InputError, Outage, Unusable
from evalsieve.providers import anthropic
from evalsieve.providers.config import Model
from evalsieve.providers.failures import Failure, classify
from evalsieve.providers.http import Http, host_of
from evalsieve.providers.throttle import Throttle
from evalsieve.redaction import Redactor

T = TypeVar("T")

PROVIDERS = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "anthropic": ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
}
FIRST_WAIT = 0.5  # seconds; it doubles with each retry
LONGEST_WAIT = 120.0
_MOST_ATTEMPTS = 30
# Group 1 is half of a surrogate pair, as a reply that is cut inside an emoji has.
_ESCAPES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


class Filtered(CaseError):
    """A content filter refused the prompt."""


def backoff(retries: int) -> float:
    """Seconds to wait where the service has not said."""
    return min(8.0, FIRST_WAIT * 2.0**retries) * random.uniform(0.75, 1)


def key_variable(model: Model) -> str | None:
    """A provider's usual key goes only to that provider's own host."""
    home, usual = PROVIDERS[model.provider]
    at_home = urlsplit(model.base_url or home)[:2] == urlsplit(home)[:2]
    return model.api_key_env or (usual if at_home else None)


class Endpoint:
    def __init__(self, model: Model, http: Http, environ: Mapping[str, str], redact: Redactor) -> None:
        self._model, self._http, self._environ, self._redact = model, http, environ, redact
        root, mark, query = (model.base_url or PROVIDERS[model.provider][0]).partition("?")
        root = root.rstrip("/").removesuffix("/chat/completions").removesuffix(anthropic.PATH)
        if model.provider == "anthropic" and not root.endswith("/v1"):
            root += "/v1"  # Anthropic's SDKs take the URL without it
        self.root, self._query = root, mark + query
        self.name = f"{model.model} at {host_of(root)}"
        self.throttle = Throttle()

    def url(self, path: str) -> str:
        return self.root + path + self._query

    @cached_property
    def headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        if self._model.provider == "anthropic":
            headers["anthropic-version"] = anthropic.VERSION
        if self._model.provider == "openrouter":
            headers["X-OpenRouter-Cache"] = "false"  # a replayed answer is not a new sample
        if (variable := key_variable(self._model)) is None:
            return headers
        if not (key := self._environ.get(variable, "").strip()):
            raise InputError(
                f"{variable} is not set, and {self.name} needs it. Export it, or in CI add it as a secret. "
                "Pull requests from forks and Dependabot do not get the repository's secrets."
            )
        if not key.isascii() or not key.isprintable():
            raise InputError(f"{variable} holds a line break or another stray character. Copy the key again.")
        name = self._model.api_key_header or ("x-api-key" if self._model.provider == "anthropic" else None)
        return headers | ({name: key} if name else {"Authorization": f"Bearer {key}"})

    async def call(self, path: str, payload: object, read: Callable[[Any, float], T]) -> T:
        """GETs if `payload` is None. `read` gets the reply's JSON and its time in ms, and rejects it by raising."""
        body = None if payload is None else msgspec.json.encode(payload)
        retries = 0
        for attempt in range(1, _MOST_ATTEMPTS + 1):  # noqa: B007 - the error names it
            async with self.throttle:
                started = time.monotonic()
                outcome = await self._attempt(path, body, read, started)
            if not isinstance(outcome, Failure):
                self.throttle.succeeded()
                return outcome
            wait = backoff(retries) if outcome.wait is None else outcome.wait
            if outcome.kind not in ("temporary", "crowded") or wait > LONGEST_WAIT:
                break
            # Being crowded by our own calls uses up no retry while there are fewer to be had.
            if not (outcome.kind == "crowded" and self.throttle.crowded(started, outcome.wait or 0)):
                retries += 1
            if retries > self._model.retries:
                break
            await asyncio.sleep(wait)
        assert isinstance(outcome, Failure)
        raise self._error(outcome, attempt)

    async def _attempt(
        self, path: str, body: bytes | None, read: Callable[[Any, float], T], started: float
    ) -> T | Failure:
        try:
            method = "GET" if body is None else "POST"
            response = await self._http.request(
                method, self.url(path), self.headers, body, self._model.timeout
            )
        except Outage as error:
            return Failure("temporary", str(error))
        milliseconds = round((time.monotonic() - started) * 1000, 1)
        data: Any = self._redact(response.body.decode(errors="replace"))
        if "\\ud" in data or "\\uD" in data:
            data = _ESCAPES.sub(lambda match: "\ufffd" if match[1] else match[0], data)
        try:
            data = msgspec.json.decode(data)
        except (msgspec.DecodeError, RecursionError):
            if response.status == 200:
                return Failure("temporary", f"the reply is cut short or not JSON: {data.strip()[:100]!r}")
        if failure := classify(response.status, response.headers, data, self._model.params):
            return failure
        try:
            return read(data, milliseconds)
        except ValueError as error:
            return Failure("temporary", str(error))
        except (LookupError, TypeError, AttributeError):
            return Failure("temporary", f"the reply holds no answer: {str(data)[:200]}")

    def _error(self, failure: Failure, attempts: int) -> EvalsieveError:
        said = self._redact(f"{self.name}: {failure.message.rstrip('.')}.")
        match failure.kind:
            case "account":
                variable = key_variable(self._model)
                fix = (
                    f"Check the key in {variable}, and its credit."
                    if variable
                    else "Name its key in `api_key_env`."
                )
                return InputError(f"{said} {fix}")
            case "unusable":
                return Unusable(f"{said} Check the model's name, `base_url` and `params`.")
            case "refusal":
                return Filtered(said)
            case "case":
                return CaseError(said)
        tries = f"{attempts} attempts" if attempts > 1 else "1 attempt"
        return Outage(f"{said} Gave up after {tries}; rerun when the service is back.")
