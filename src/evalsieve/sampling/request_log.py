"""The requests behind the samples, redacted and abbreviated, in the store.

A run's requests are written together, and compressed. Each distinct message of the long ones is kept once.
"""

import os
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct

from evalsieve.answer import ModelCall
from evalsieve.redaction import Redactor
from evalsieve.result.transcript import SentRequest, Turn
from evalsieve.sampling.request_text import is_short_and_safe, safe_json, safe_url
from evalsieve.sampling.store import Store

_BATCH_BYTES = 4 * 2**20
_MOST_REQUESTS = 100  # of one sample
_UNREADABLE = "[not kept: the body is not a JSON object, is streamed, or is too large]"
_FIELDS, _ITEMS = msgspec.json.Decoder(dict[str, Raw]), msgspec.json.Decoder(list[Raw])


class _Request(Struct, array_like=True, gc=False):
    url: str
    body: dict[str, int | list[int]] | str  # indices of pieces, or a text that is too short to split
    reply: int | None  # the piece that holds its `Turn`


class _Entry(Struct, array_like=True, gc=False):
    requests: list[_Request]
    turns: Sequence[str]
    earlier_replies: Sequence[str]
    left_out: int


class _Batch(Struct):
    pieces: list[Raw] = []
    entries: list[_Entry] = []


class Logged(Struct):
    """What is known of how one sample came about."""

    requests: list[SentRequest]
    turns: Sequence[str] = ()  # the case's follow-ups
    earlier_replies: Sequence[str] = ()  # a function's, to all but the last turn
    left_out: int = 0


class RequestLog:
    def __init__(self, store: Store, redact: Redactor) -> None:
        self._store, self._redact = store, redact
        self._read: dict[str, _Batch | None] = {}
        self._urls: dict[str, str] = {}
        self._begin()

    def _begin(self) -> None:
        self._name, self._batch, self._size = os.urandom(5).hex(), _Batch(), 0
        self._pieces: dict[bytes, int] = {}
        self._names: dict[int, str] = {}

    def add(
        self, calls: Sequence[ModelCall], turns: Sequence[str], earlier_replies: Sequence[str] = ()
    ) -> str:
        """Returns the name by which `read` finds them. Samples that send the same share one entry."""
        if not (calls or turns):
            return ""
        same = hash((*calls, *turns, *earlier_replies))
        if name := self._names.get(same):
            return name
        if left_out := max(0, len(calls) - _MOST_REQUESTS):
            calls = [*calls[: _MOST_REQUESTS // 2], *calls[-_MOST_REQUESTS // 2 :]]
        name = self._names[same] = f"{self._name}-{len(self._batch.entries)}"
        requests = [self._packed(call) for call in calls]
        self._batch.entries.append(
            _Entry(requests, list(map(self._redact, turns)), earlier_replies, left_out)
        )
        if self._size > _BATCH_BYTES:
            self.save()
        return name

    def save(self) -> None:
        if self._batch.entries:
            self._store.put_compressed(_key(self._name), self._batch)
            self._store.flush()
            self._begin()

    def read(self, name: str) -> Logged | None:
        """None if they have expired, or if the run that made them was killed.

        All is redacted again, since a secret may not have been known as one then.
        """
        batch_name, _, number = name.partition("-")
        if batch_name != self._name and batch_name not in self._read:
            self._read[batch_name] = self._store.read_compressed(_key(batch_name), _Batch)
        if (batch := self._read.get(batch_name, self._batch)) is None:
            return None
        entry = batch.entries[int(number)]

        def piece(at: int | list[int]) -> Any:
            if isinstance(at, list):
                return list(map(piece, at))
            return msgspec.json.decode(self._redact.json(bytes(batch.pieces[at]).decode()))

        requests = [
            SentRequest(
                self._redact(each.url),
                self._whole(each.body)
                if isinstance(each.body, str)
                else {key: piece(at) for key, at in each.body.items()},
                None if each.reply is None else msgspec.convert(piece(each.reply), Turn),
            )
            for each in entry.requests
        ]
        turns, replies = (list(map(self._redact, texts)) for texts in (entry.turns, entry.earlier_replies))
        return Logged(requests, turns, replies, entry.left_out)

    def _whole(self, body: str) -> Any:
        try:
            return msgspec.json.decode(self._redact.json(body), type=dict[str, Any])
        except (ValueError, RecursionError):
            return _UNREADABLE

    def _packed(self, call: ModelCall) -> _Request:
        if call.url not in self._urls:
            self._urls[call.url] = safe_url(call.url, self._redact)
        body: dict[str, int | list[int]] | str
        try:
            if is_short_and_safe(body := call.body.decode(), self._redact):
                self._size += len(body)
            else:
                body = {
                    name: self._field(name, bytes(raw)) for name, raw in _FIELDS.decode(call.body).items()
                }
        except (ValueError, RecursionError):
            body = ""
        return _Request(self._urls[call.url], body, self._piece("", call.reply) if call.reply else None)

    def _field(self, name: str, value: bytes) -> int | list[int]:
        if value.startswith(b"[") and name != "tools":  # the messages, most of which other requests have too
            return [self._piece("", bytes(item)) for item in _ITEMS.decode(value)]
        return self._piece(name, value)

    def _piece(self, name: str, value: bytes) -> int:
        key = name.encode() + value
        if (at := self._pieces.get(key)) is None:
            self._batch.pieces.append(Raw(safe_json(name, value, self._redact)))
            at = self._pieces[key] = len(self._batch.pieces) - 1
            self._size += len(value)
        return at


def _key(batch: str) -> bytes:
    return f"requests {batch}".encode()
