"""A JSON client for a forge's REST API, with retries and pagination."""

import re
import time
from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from evalsieve.errors import InputError, Outage
from evalsieve.providers.failures import Failure, retry_after
from evalsieve.providers.http import Http, Response, host_of
from evalsieve.providers.retry import with_retries

T = TypeVar("T")

_TIMEOUT = 30.0
_MAX_PAGES = 1_000
_NEXT = re.compile(r'<([^>]*)>; *rel="next"')


class Refused(InputError):
    """The forge answered with a status that a retry will not change, such as 401, 403 or 404."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class StatusTransitionRefused(Refused):
    """GitLab will not move a commit status from its current state to the requested one."""


class RateLimited(Outage):
    """The rate limit outlasted the retries. Asking again now would only prolong it."""


class Api:
    def __init__(self, http: Http, url: str, headers: Mapping[str, str], token_variable: str) -> None:
        self._http, self._url, self._token_variable = http, url, token_variable
        self._headers = {"Accept": "application/json", "Content-Type": "application/json", **headers}

    async def get(self, path: str, shape: type[T]) -> T:
        return self.read(await self.send("GET", path), shape)

    async def pages(self, path: str, shape: type[T], **query: str) -> list[T]:
        """Returns the items of all pages. Only a `Link`'s query is used, so the token goes to no other host."""
        found: list[T] = []
        query["per_page"] = "100"
        for _ in range(_MAX_PAGES):
            response = await self.send("GET", f"{path}?{urlencode(query)}")
            found += self.read(response, list[shape])  # type: ignore[valid-type]
            if page := response.headers.get("X-Next-Page"):
                query["page"] = page
            elif link := _NEXT.search(response.headers.get("Link", "")):
                query |= parse_qsl(urlsplit(link[1]).query)
            else:
                return found
        raise Outage(f"{host_of(self._url)} lists over {_MAX_PAGES:,} pages for {path}.")

    async def send(self, method: str, path: str, payload: Any = None, *, idempotent: bool = True) -> Response:
        """Sends a request, with retries. Raises `Refused`, `RateLimited` or `Outage` if it fails.

        A request that is not `idempotent` is retried only after a rate limit, when it surely had no effect.
        """
        body = None if payload is None else msgspec.json.encode(payload)
        label = f"{method} {path.partition('?')[0]} at {host_of(self._url)}"

        async def attempt() -> Response | Failure:
            try:
                response = await self._http.request(method, self._url + path, self._headers, body, _TIMEOUT)
            except Outage as error:
                return Failure("temporary", f"{label}: {error}.", final=not idempotent)
            return response if response.status < 300 else self._failure(response, label, idempotent)

        return await with_retries(attempt, _error)

    def _failure(self, response: Response, label: str, idempotent: bool) -> Failure:
        """Returns a rate limit or a server's error. Raises `Refused` for any other failed response."""
        status, text = response.status, " ".join(response.body.decode(errors="replace").split())[:300]
        message = f"{label}: {status} {text}."
        if (wait := _rate_limit_wait(response)) is not None:
            return Failure("rate_limited", message, wait)
        if status >= 500:
            return Failure("temporary", message, final=not idempotent)
        refusal = StatusTransitionRefused if "Cannot transition status" in text else Refused
        raise refusal(status, message + self._advice(status))

    def read(self, response: Response, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(response.body, type=shape)
        except msgspec.DecodeError as error:
            raise Outage(f"{host_of(self._url)} did not answer as a forge's API does: {error}.") from None

    def _advice(self, status: int) -> str:
        if status == 401:
            return f" Check the token in {self._token_variable}."
        if status == 404 or status < 400:
            return f" Check the API's URL, and that {self._token_variable} can reach the repository."
        return ""


def _error(failure: Failure, attempts: int) -> Outage:
    if failure.kind == "rate_limited":
        return RateLimited(f"{failure.message} Rerun when the rate limit has passed.")
    return Outage(f"{failure.message} Rerun when the service is back.")


def _rate_limit_wait(response: Response) -> float | None:
    """Returns the seconds to wait, or None if this is no rate limit: GitHub's 403 may be a lack of permission."""
    if response.status not in (403, 429):
        return None
    if (seconds := retry_after(response.headers)) is not None:
        return seconds
    reset = response.headers.get("X-RateLimit-Reset", "")
    if response.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(1.0, int(reset) - time.time())
    return 60.0 if response.status == 429 or b"rate limit" in response.body.lower() else None
