"""Notices model calls over gRPC, WebSockets and libcurl, which cannot be recorded. A rehearsal ends at one."""

from __future__ import annotations

from contextlib import suppress
from functools import wraps
from typing import Any

from .call import note_unrecorded

_CURLOPT_URL = 10002


def patch(library: Any) -> None:
    name = library.__name__
    if name.startswith("grpc"):
        for arity in ("unary_unary", "unary_stream", "stream_unary", "stream_stream"):
            _before(library.Channel, arity, _on_grpc_method)
    elif name.startswith("websocket"):
        parser = "parse_uri" if name == "websockets.uri" else "parse_url"
        _before(library, parser, lambda url: note_unrecorded("WebSocket", url))
    else:
        if name == "pycurl":  # a native class cannot be changed
            library.Curl = type("Curl", (library.Curl,), {})
        _before(library.Curl, "setopt", _on_curl_option)


def _on_grpc_method(channel: Any, method: Any, *_: Any) -> None:
    from .endpoints import GRPC_METHOD

    if GRPC_METHOD.match(method):
        note_unrecorded("gRPC")


def _on_curl_option(curl: Any, option: Any, value: Any) -> None:
    if option == _CURLOPT_URL:
        note_unrecorded("libcurl", value)


def _before(owner: Any, name: str, observe: Any) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def observed(*args: Any, **options: Any) -> Any:
        with suppress(Exception):
            observe(*args)
        return original(*args, **options)

    setattr(owner, name, observed)
