"""One HTTP session for a run. aiohttp is imported only when a request is made."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from evalsieve import __version__, limits
from evalsieve.errors import CaseError, InputError, Outage
from evalsieve.providers.rate_limits import shows_strain

if TYPE_CHECKING:
    import aiohttp
    from yarl import URL


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]  # looked up in any letter case
    body: bytes


class TimedOut(Outage):
    """The whole response did not arrive within the timeout."""


class Http:
    def __init__(self, environ: Mapping[str, str], on_strain: Callable[[], None] | None = None) -> None:
        """`on_strain` is called whenever a server times out, or shows that it should get fewer calls."""
        self._on_strain = on_strain
        self._proxies = {
            name.lower().removesuffix("_proxy"): value
            for name, value in sorted(environ.items())  # lower case sorts last, and wins
            if name.lower() in ("http_proxy", "https_proxy", "all_proxy", "no_proxy") and value
        }

    @cached_property
    def session(self) -> "aiohttp.ClientSession":
        import aiohttp

        # Not `trust_env`: it takes a thread for every request, and sends ~/.netrc's passwords.
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            headers={"User-Agent": f"evalsieve/{__version__}"},
        )

    def proxy_for(self, url: str) -> str | None:
        """Returns the proxy that the environment sets for a URL, if any."""
        if self._proxies.keys() <= {"no"}:  # `no_proxy` alone names no proxy
            return None
        from urllib import request

        parts = urlsplit(url)
        if request.proxy_bypass_environment(parts.netloc, self._proxies):  # type: ignore[attr-defined]
            return None
        proxy = self._proxies.get(parts.scheme) or self._proxies.get("all")
        return proxy if proxy is None or "://" in proxy else f"http://{proxy}"

    def observe(self, status: int, headers: Mapping[str, str]) -> None:
        """Calls `on_strain` if a response shows overload. It may be one that the user's code received."""
        if self._on_strain and shows_strain(status, headers):
            self._on_strain()

    async def request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, timeout: float
    ) -> Response:
        """Sends one request, without retries. Raises `Outage` if no whole response comes within `timeout`.

        Redirects are not followed, since one could send a key to another host.
        """
        import asyncio

        import aiohttp

        try:
            async with (
                asyncio.timeout(timeout),
                self.session.request(
                    method,
                    _as_written(url),
                    headers=headers,
                    data=body,
                    proxy=self.proxy_for(url),
                    allow_redirects=False,
                ) as response,
            ):
                self.observe(response.status, response.headers)
                content = bytearray()
                while not response.content.at_eof():
                    content += await response.content.readany()
                    if len(content) > limits.ANSWER_BYTES:
                        raise CaseError(f"the reply is over the limit of {limits.ANSWER_BYTES >> 20} MB")
                return Response(response.status, response.headers, bytes(content))
        except TimeoutError:
            if self._on_strain:
                self._on_strain()
            raise TimedOut(f"no complete reply within {timeout:g} s") from None
        except aiohttp.InvalidURL:
            raise InputError(
                f"{host_of(url)} or its proxy is not a valid URL. Check its host and port."
            ) from None
        except aiohttp.ClientResponseError as error:  # its text would show a proxy's password
            raise Outage(f"{error.status} {error.message}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Outage(str(error) or type(error).__name__) from None

    async def close(self) -> None:
        if "session" in self.__dict__:
            await self.session.close()


def _as_written(url: str) -> "str | URL":
    """Keeps aiohttp from respelling a URL's escapes, which a signature may cover."""
    if "%" not in url or " " in url or not url.isascii():
        return url
    from yarl import URL

    return URL(url, encoded=True)


def host_of(url: str) -> str:
    """Returns a URL's host and port, which are safe to show: no password, path or query."""
    return urlsplit(url).netloc.rpartition("@")[2]
