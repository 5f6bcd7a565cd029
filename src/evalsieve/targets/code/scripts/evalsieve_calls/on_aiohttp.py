"""Observes aiohttp, which LiteLLM, aiobotocore and Google's SDK use for async calls."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import wraps
from typing import Any

from .call import Call, begin, note_unrecorded

_reading: dict[Any, Call] = {}  # by the stream of each reply that is still arriving


def patch(aiohttp: Any) -> None:
    send = aiohttp.ClientSession._request

    @wraps(send)
    async def request(session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
        call = begin(lambda: (method, str(session._build_url(str_or_url)), _body(options)), is_async=True)
        if not call:
            with suppress(Exception):
                if "Sec-WebSocket-Key" in (options.get("headers") or ()):
                    note_unrecorded("WebSocket", session._build_url(str_or_url))
            return await send(session, method, str_or_url, **options)
        with call.watching():
            try:
                response = await send(session, method, str_or_url, **options)
            except aiohttp.ClientResponseError as error:  # from `raise_for_status=True`
                call.reply(error.status, (error.headers or {}).items(), decoded=True)
                call.end()
                raise
        with suppress(Exception):
            _observe(response, call, options.get("auto_decompress"), session)
        return response

    _watch_streams(aiohttp)
    aiohttp.ClientSession._request = request


def _body(options: dict[str, Any]) -> Any:
    if options.get("json") is not None:
        return json.dumps(options["json"], default=str)
    return getattr(options.get("data"), "_value", options.get("data"))  # a `Payload` holds its bytes


def _observe(response: Any, call: Call, decompress: bool | None, session: Any) -> None:
    decoded = session.auto_decompress if decompress is None else decompress
    call.reply(response.status, response.headers.items(), decoded)
    stream = response.content
    for piece in getattr(stream, "_buffer", ()):
        call.data(piece)
    if stream.is_eof():
        call.end()
    elif error := stream.exception():
        call.fail(error)
    else:
        _reading[stream] = call


def _watch_streams(aiohttp: Any) -> None:
    reader = aiohttp.StreamReader
    feed, finish, fail, wait = reader.feed_data, reader.feed_eof, reader.set_exception, reader._wait

    def feed_data(stream: Any, data: bytes, *args: Any, **options: Any) -> Any:
        if call := _reading.get(stream):
            call.data(data)
        return feed(stream, data, *args, **options)

    def feed_eof(stream: Any) -> Any:
        if call := _reading.pop(stream, None):
            call.end()
        return finish(stream)

    def set_exception(stream: Any, error: BaseException, *args: Any, **options: Any) -> Any:
        if call := _reading.pop(stream, None):
            closed_by_app = type(error) is aiohttp.ClientConnectionError
            call.end("stop") if closed_by_app else call.fail(error)
        return fail(stream, error, *args, **options)

    async def _wait(stream: Any, *args: Any) -> Any:
        try:
            return await wait(stream, *args)
        except Exception as error:  # the session's timeout reaches only the reader
            if call := _reading.pop(stream, None):
                call.fail(error)
            raise

    reader.feed_data, reader.feed_eof = feed_data, feed_eof
    reader.set_exception, reader._wait = set_exception, _wait
