"""A recording proxy on loopback, for languages that have no hooks."""

import asyncio
import logging
import secrets
import time
from contextlib import suppress
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web
from yarl import URL

from evalsieve.providers.http import Http, host_of
from evalsieve.targets.code.scripts.evalsieve_calls.endpoints import Endpoint, recognise
from evalsieve.targets.code.scripts.startup.evalsieve_log import append
from evalsieve.targets.recording.exchange import Exchange
from evalsieve.targets.recording.recording import Recording

_HOP = {"connection", "keep-alive", "transfer-encoding", "te", "trailer", "upgrade", "content-length"}
_NOT_SENT = _HOP | {"host", "accept-encoding", "expect", "proxy-authorization", "proxy-connection"}
_NOT_RETURNED = _HOP | {"content-encoding"}  # aiohttp has decoded the reply


class Proxy:
    """A loopback server. A random first path segment says which recording and upstream a request is for."""

    def __init__(self, http: Http) -> None:
        self._http = http
        self._routes: dict[str, tuple[Recording, str]] = {}
        self._runner: web.ServerRunner | None = None
        self._starting = asyncio.Lock()

    async def url_for(self, recording: Recording, upstream: str) -> str:
        """Returns a URL that leads to `upstream`'s host."""
        secret, parts = secrets.token_urlsafe(18), urlsplit(upstream)
        origin = f"{parts.scheme}://{parts.netloc}"
        self._routes[secret] = recording, origin
        return f"http://127.0.0.1:{await self._port()}/{secret}{upstream[len(origin) :]}"

    def stop_recording(self, recording: Recording) -> None:
        self._routes = {secret: route for secret, route in self._routes.items() if route[0] is not recording}

    async def close(self) -> None:
        if self._runner:
            await self._runner.cleanup()

    async def _port(self) -> int:
        async with self._starting:
            if self._runner is None:
                # The log of a malformed request would show its headers.
                quiet = logging.Logger("proxy", logging.CRITICAL)
                server = web.Server(
                    self._serve,
                    access_log=None,
                    logger=quiet,
                    handler_cancellation=True,
                    auto_decompress=False,
                )
                runner = web.ServerRunner(server, shutdown_timeout=0.1)
                await runner.setup()
                await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
                self._runner = runner
        return int(self._runner.addresses[0][1])

    async def _serve(self, request: web.BaseRequest) -> web.StreamResponse:
        secret, _, rest = request.raw_path[1:].partition("/")
        if secret not in self._routes:
            return _error_response(403, "this is not a URL that evalsieve gave out")
        recording, origin = self._routes[secret]
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = await request.content.read()
        if recording.stop_log and request.method == "POST":
            append(recording.stop_log, ["stop", ""])
            recording.kill()
            return _error_response(400, "no model call is sent while a target is traced")
        url = f"{origin}/{rest}"
        endpoint = recognise(request.method, url, body, [origin])
        # A form's boundary is random, so its retries differ.
        same_on_retry = (url, None if request.content_type.startswith("multipart/") else body)
        if endpoint is None or endpoint.kind == "possible":
            endpoint = Endpoint(origin, "", "provider")
        exchange = Exchange(endpoint, str(hash(same_on_retry)), time.time(), request=body)
        recording.exchanges[secrets.token_hex(8)] = exchange
        try:
            return await self._forward(request, url, body, exchange)
        finally:
            exchange.stopped = exchange.is_open

    async def _forward(
        self, request: web.BaseRequest, url: str, body: bytes, exchange: Exchange
    ) -> web.StreamResponse:
        try:
            reply = await self._http.session.request(
                request.method,
                URL(url, encoded=True),
                headers=[(k, v) for k, v in request.headers.items() if k.lower() not in _NOT_SENT],
                data=body or None,
                proxy=self._http.proxy_for(url),
                allow_redirects=False,
            )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            exchange.connection_error = _describe(error)
            return _error_response(502, f"{host_of(url)} did not answer: {exchange.connection_error}")
        async with reply:
            exchange.status, exchange.headers = reply.status, reply.headers
            return await _relay(request, reply, exchange)


async def _relay(
    request: web.BaseRequest, reply: aiohttp.ClientResponse, exchange: Exchange
) -> web.StreamResponse:
    headers = [(k, v) for k, v in reply.headers.items() if k.lower() not in _NOT_RETURNED]
    if reply.status >= 400:  # a client may hang up on the status alone, before the body has said why
        with suppress(aiohttp.ClientError, OSError):
            await reply.read()
    if reply.content.is_eof() and not reply.content.exception():  # all here already, so one write will do
        whole = await reply.read()
        exchange.receive(whole)
        exchange.fully_received = True
        return web.Response(status=reply.status, headers=headers, body=whole)
    response = web.StreamResponse(status=reply.status, headers=headers)
    await response.prepare(request)
    while not exchange.fully_received:
        try:
            piece = await reply.content.readany()
        except (aiohttp.ClientError, OSError) as error:
            exchange.connection_error = _describe(error)
            if request.transport:
                request.transport.close()  # the client must see a cut, not a tidy end
            break
        exchange.fully_received = reply.content.at_eof()
        exchange.receive(piece)
        await response.write(piece)
    return response


def _describe(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientResponseError):  # its text would show a proxy's password
        return f"{error.status} {error.message}"
    return str(error) or type(error).__name__


def _error_response(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"type": "evalsieve_proxy", "message": message}}, status=status)
