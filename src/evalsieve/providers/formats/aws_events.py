"""AWS's binary event stream, in which Bedrock streams its replies."""

import base64
import struct
import zlib
from collections.abc import Iterator

import msgspec

from evalsieve.providers.reply import Json

CONTENT_TYPE = "application/vnd.amazon.eventstream"

_PRELUDE = struct.Struct(">III")  # the frame's length, the headers' length, and a checksum of those two
# The size of a header's value, by its type. A value of any other type starts with its length.
_VALUE_BYTES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
_STATUSES = {"throttlingException": 429, "validationException": 400}  # as without streaming


def read_events(stream: bytes) -> Iterator[Json]:
    """Yields each event as `{TYPE: payload}`, a failure as `{"error": ...}`, and a `chunk` as the JSON in it.

    A last frame that was cut short is left out. Raises ValueError for a damaged one.
    """
    start = 0
    while start + _PRELUDE.size <= len(stream):
        length, header_bytes, checksum = _PRELUDE.unpack_from(stream, start)
        frame = stream[start : start + length]
        if checksum == zlib.crc32(stream[start : start + 8]) and len(frame) < length:
            return
        if length < _PRELUDE.size + 4 or zlib.crc32(frame[:-4]) != int.from_bytes(frame[-4:]):
            raise ValueError("the stream is damaged")
        body = frame[_PRELUDE.size : -4]
        yield _event(dict(_headers(body[:header_bytes])), msgspec.json.decode(body[header_bytes:] or b"{}"))
        start += length


def _event(headers: dict[str, str], payload: Json) -> Json:
    if failure := headers.get(":exception-type") or headers.get(":error-code"):
        message = payload.get("message") or headers.get(":error-message", "")
        return {
            "type": "error",
            "error": {"code": _STATUSES.get(failure), "message": f"{failure}: {message}"},
        }
    if headers[":event-type"] == "chunk":  # InvokeModel's, which holds an event in the model's own format
        return msgspec.json.decode(base64.b64decode(payload["bytes"]), type=Json)
    return {headers[":event-type"]: payload}


def _headers(data: bytes) -> Iterator[tuple[str, str]]:
    at = 0
    while at < len(data):
        name = data[at + 1 : at + 1 + data[at]]
        at += len(name) + 2
        if (size := _VALUE_BYTES.get(data[at - 1])) is None:
            size, at = int.from_bytes(data[at : at + 2]), at + 2
        yield name.decode(), data[at : at + size].decode(errors="replace")
        at += size
