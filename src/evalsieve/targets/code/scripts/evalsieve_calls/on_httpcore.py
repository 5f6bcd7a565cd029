"""Observes httpcore, on which httpx runs, and with it most SDKs."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from functools import wraps
from typing import Any

from .call import Call, begin


def patch(httpcore: Any) -> None:
    send = httpcore.ConnectionPool.handle_request
    # It is missing unless anyio or trio is installed.
    send_async: Any = getattr(httpcore.AsyncConnectionPool, "handle_async_request", None)

    @wraps(send)
    def handle_request(pool: Any, request: Any) -> Any:
        if not (call := begin(lambda: _describe(request))):
            return send(pool, request)
        with call.watching():
            return _observed(send(pool, request), call, _Stream)

    @wraps(send_async)
    async def handle_async_request(pool: Any, request: Any) -> Any:
        if not (call := begin(lambda: _describe(request), is_async=True)):
            return await send_async(pool, request)
        with call.watching():
            return _observed(await send_async(pool, request), call, _AsyncStream)

    httpcore.ConnectionPool.handle_request = handle_request
    if send_async:
        httpcore.AsyncConnectionPool.handle_async_request = handle_async_request


def _describe(request: Any) -> tuple[str, str, bytes]:
    in_memory = type(request.stream).__name__ == "ByteStream"  # any other can be read only once
    return request.method.decode(), bytes(request.url).decode(), b"".join(request.stream if in_memory else ())


def _observed(response: Any, call: Call, wrapper: type[_Wrapper]) -> Any:
    call.reply(response.status, response.headers)
    response.stream = wrapper(response.stream, call, response.status >= 400)
    return response


class _Wrapper:
    def __init__(self, stream: Any, call: Call, is_error: bool) -> None:
        self._stream, self._call = stream, call
        self._unread_error = is_error  # the application may go by the status alone, but the body says why

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Stream(_Wrapper):
    def close(self) -> None:
        try:
            with suppress(Exception):
                list(self if self._unread_error else ())
        finally:
            self._stream.close()

    def __iter__(self) -> Iterator[bytes]:
        self._unread_error = False
        with self._call.watching():
            for piece in self._stream:
                self._call.data(piece)
                yield piece
        self._call.end()


class _AsyncStream(_Wrapper):
    async def aclose(self) -> None:
        try:
            with suppress(Exception):
                if self._unread_error:
                    _ = [piece async for piece in self]
        finally:
            await self._stream.aclose()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        self._unread_error = False
        pieces = self._stream.__aiter__()
        try:
            with self._call.watching():
                async for piece in pieces:
                    self._call.data(piece)
                    yield piece
            self._call.end()
        finally:
            if hasattr(pieces, "aclose"):
                await pieces.aclose()
