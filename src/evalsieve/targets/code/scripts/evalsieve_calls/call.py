"""One observed model call, which writes its progress to the log. recording/exchange.py reads it."""

from __future__ import annotations

import itertools
import os
import re
import sys
import time
import zlib
from binascii import b2a_base64
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import evalsieve_log  # type: ignore[import-not-found]

from . import read_settings

SETTINGS = read_settings()
_STOPS = ("CancelledError", "Cancelled", "GeneratorExit", "KeyboardInterrupt", "SystemExit")
_LARGE, _TOO_LARGE = 2**18, 2**23  # a request's bytes: before, and after, its files are left out
_TRACE = os.environ.get("EVALSIEVE_READS")
_traced: set[tuple[str, str]] = set()
_numbers = itertools.count()


class Call:
    """No method raises, since a fault here must not break the application."""

    def __init__(self, endpoint: Any, url: str, body: bytes, is_async: bool) -> None:
        self.has_reply = False
        self._id, self._open = f"{os.getpid()}-{next(_numbers)}", True
        self._decode: Callable[[bytes], bytes] = bytes
        same_on_retry = url.encode(errors="replace") + (b"" if body.startswith(b"--") else body)  # forms vary
        self._log("start", *endpoint, str(zlib.crc32(same_on_retry)), time.time(), is_async)
        if endpoint.kind == "model" and body[:100].lstrip().startswith(b"{"):
            kept = _without_files(body) if len(body) > _LARGE else body
            if len(kept) <= _TOO_LARGE:
                self._log("request", b2a_base64(kept, newline=False).decode())

    def reply(self, status: int, headers: Iterable[tuple[Any, Any]], decoded: bool = False) -> None:
        """Notes the reply's head. `decoded` says that the library decompresses the body before we see it."""
        self.has_reply = True
        with self._guard():
            named = {_text(name).lower(): _text(value) for name, value in headers}
            self._log("reply", status, {name: named[name] for name in SETTINGS["headers"] if name in named})
            if not decoded:
                self._decode = _decoder(named.get("content-encoding", "").strip().lower())

    def data(self, piece: bytes) -> None:
        with self._guard():
            if self._open and (plain := self._decode(piece)):
                self._log("data", b2a_base64(plain, newline=False).decode())

    def end(self, how: str = "end", *details: str) -> None:
        self._log(how, *details)
        self._open = False

    def fail(self, error: BaseException) -> None:
        """Notes the kind of error alone, since its text may quote the request."""
        name = type(error).__name__
        self.end(*(["stop"] if name in _STOPS else ["error", name]))

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Notes an error that leaves the block."""
        try:
            yield
        except BaseException as error:
            self.fail(error)
            raise

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.end("unreadable")

    def _log(self, event: str, *details: object) -> None:
        if self._open:
            with suppress(Exception):
                evalsieve_log.append(SETTINGS["log"], [self._id, event, details])


def begin(describe: Callable[[], tuple[str, str, Any]], is_async: bool = False) -> Call | None:
    """Returns a call if the request is a model's. `describe` gives its method, URL and body."""
    try:
        method, url, body = describe()
        if url.startswith(tuple(SETTINGS["own_urls"])):  # the proxy has its own record
            return None
        from .endpoints import recognise

        body = _bytes_of(body)
        endpoint = recognise(method, url, body, SETTINGS["base_urls"])
        is_model = endpoint is not None and endpoint.kind != "possible"
        _trace(method, url, is_model)
        if endpoint and SETTINGS["stop_log"]:
            stop(body)
        return Call(endpoint, url, body, is_async) if is_model else None
    except Exception:
        if SETTINGS["stop_log"]:  # it may be a model call, which must not be sent
            raise
        return None


def _trace(method: str, url: str, is_model: bool) -> None:
    """Tells the trace whom the code asks. Only the origin is noted, since the rest may hold a key."""
    from urllib.parse import urlsplit

    from .endpoints import is_for_a_database

    parts = urlsplit(url)
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    event = ("model", origin) if is_model else ("request", f"{method.upper()} {origin}")
    if _TRACE and event not in _traced and (is_model or not is_for_a_database(url)):
        _traced.add(event)
        evalsieve_log.append(_TRACE, event)


def note_unrecorded(protocol: str, url: Any = None) -> None:
    """Notes that a model is reached in a way that cannot be recorded. With a `url`, only if that is a model's."""
    with suppress(Exception):
        from .endpoints import leads_to_a_model

        if url is not None:
            url = _text(url)
            if url.startswith(tuple(SETTINGS["own_urls"])) or not leads_to_a_model(
                url, SETTINGS["base_urls"]
            ):
                return
        _trace("", "", is_model=True)
        if SETTINGS["stop_log"]:
            stop()
        evalsieve_log.append(SETTINGS["log"], ["unrecorded", "start", ["", "", protocol, "", 0]])


def stop(body: bytes = b"") -> None:
    """Ends a rehearsal at its model call. A reply or an error would be cached, retried or reported."""
    import signal

    sys.audit("evalsieve.stop")  # evalsieve_reads.py listens
    evalsieve_log.append(SETTINGS["stop_log"], ["stop", _without_files(body).decode(errors="replace")])
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)  # each sample has a process group of its own
    os._exit(1)


def _without_files(body: bytes) -> bytes:
    """Replaces each string of base64 by its length, since a file is not worth passing through the log."""
    return re.sub(
        rb'(?<=[",])[A-Za-z0-9+/]{4000,}=*(?=")',
        lambda found: b"[%d characters left out]" % len(found[0]),
        body,
    )


def _bytes_of(body: Any) -> bytes:
    """Returns a body that can be seen without using it up, and nothing for any other."""
    if isinstance(body, str):
        return body.encode(errors="replace")
    if isinstance(body, (bytes, bytearray, memoryview)):
        return bytes(body)
    return _bytes_of(body.getvalue()) if hasattr(body, "getvalue") else b""


def _text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _decoder(encoding: str) -> Callable[[bytes], bytes]:
    """Returns a streaming decompressor. A client asks only for encodings whose library it has imported."""
    if encoding in ("", "identity"):
        return bytes
    if encoding in ("gzip", "x-gzip", "deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
    names = {"br": ("brotli", "brotlicffi"), "zstd": ("compression.zstd", "backports.zstd", "zstandard")}
    library = next(sys.modules[name] for name in names[encoding] if name in sys.modules)
    if encoding == "br":
        return library.Decompressor().process  # type: ignore[no-any-return]
    stream = library.ZstdDecompressor()
    return (stream.decompressobj() if hasattr(stream, "decompressobj") else stream).decompress  # type: ignore[no-any-return]
