"""JSON over HTTP to a forge: rate limits, retries and pages."""

import asyncio
import itertools
import re
import time
from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from evalsieve.errors import InputError, Outage
from evalsieve.providers.http import Http, Response, host_of

T = TypeVar("T")

_ATTEMPTS = 4
_TIMEOUT = 30.0
_LONGEST_WAIT = 120.0
_MOST_PAGES = 1_000
_NEXT = re.compile(r'<([^>]*)>; *rel="next"')


class Refused(InputError):
    """The forge understood the request, and said no."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class RateLimited(Outage):
    """The limit outlasted the waiting, so asking again now would only prolong it."""


class Api:
    def __init__(self, http: Http, url: str, headers: Mapping[str, str], token_variable: str) -> None:
        self._http, self._url, self._token_variable = http, url, token_variable
        self._headers = {"Accept": "application/json", "Content-Type": "application/json", **headers}

    async def get(self, path: str, shape: type[T]) -> T:
        return self.read(await self.send("GET", path), shape)

    async def pages(self, path: str, shape: type[T], **query: str) -> list[T]:
        """Takes only the query of a `Link`, whose host could lead the token elsewhere."""
        found: list[T] = []
        query["per_page"] = "100"
        for _ in range(_MOST_PAGES):
            response = await self.send("GET", f"{path}?{urlencode(query)}")
            found += self.read(response, list[shape])  # type: ignore[valid-type]
            if page := response.headers.get("X-Next-Page"):
                query["page"] = page
            elif link := _NEXT.search(response.headers.get("Link", "")):
                query |= parse_qsl(urlsplit(link[1]).query)
            else:
                return found
        raise Outage(f"{host_of(self._url)} lists over {_MOST_PAGES:,} pages for {path}.")

    async def send(self, method: str, path: str, payload: Any = None, *, repeatable: bool = True) -> Response:
        """A request that is not `repeatable` is sent again only when it surely had no effect."""
        body = None if payload is None else msgspec.json.encode(payload)
        what = f"{method} {path.partition('?')[0]} at {host_of(self._url)}"
        for attempt in itertools.count(1):
            wait, limited = 0.25 * 2**attempt if repeatable else None, None
            try:
                response = await self._http.request(method, self._url + path, self._headers, body, _TIMEOUT)
            except Outage as error:
                problem = str(error)
            else:
                if response.status < 300:
                    break
                problem = (
                    f"{response.status} {' '.join(response.body.decode(errors='replace').split())[:300]}"
                )
                if (limited := _rate_limit_wait(response)) is not None:
                    wait = limited
                elif response.status < 500:
                    raise Refused(response.status, f"{what}: {problem}.{self._advice(response.status)}")
            if wait is None or wait > _LONGEST_WAIT or attempt == _ATTEMPTS:
                if limited is not None:
                    raise RateLimited(f"{what}: {problem}. Rerun when the rate limit has passed.")
                raise Outage(f"{what}: {problem}. Rerun when the service is back.")
            await asyncio.sleep(wait)
        return response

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


def _rate_limit_wait(response: Response) -> float | None:
    """Seconds. None if this is no rate limit: GitHub answers 403 to a missing permission too."""
    if response.status not in (403, 429):
        return None
    if (seconds := response.headers.get("Retry-After", "")).isdecimal():
        return float(seconds)
    reset = response.headers.get("X-RateLimit-Reset", "")
    if response.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(1.0, int(reset) - time.time())
    return 60.0 if response.status == 429 or b"rate limit" in response.body.lower() else None
