"""Keeps spans and requests on disk, so that memory does not grow with the input."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import msgspec

from evalsieve import limits
from evalsieve.traces.request import Request
from evalsieve.traces.span import Span

_ENCODE = msgspec.json.Encoder().encode
_SPAN, _REQUEST = msgspec.json.Decoder(Span).decode, msgspec.json.Decoder(Request).decode


class Trace(NamedTuple):
    spans: list[Span] | None  # None if it is too large, or some part of it is malformed
    origins: set[int]  # the arguments that it was read from, by number


class Spool:
    """SQLite's unnamed database is a temporary file that no folder lists, so a kill leaves no traces behind."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(
            """PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000;
            CREATE TABLE spans (trace TEXT, origin INTEGER, span BLOB);
            CREATE TABLE requests (key BLOB PRIMARY KEY, rank BLOB, request BLOB);"""
        )

    def close(self) -> None:
        self._db.close()

    def add_span(self, span: Span, origin: int) -> None:
        self._db.execute("INSERT INTO spans VALUES (?, ?, ?)", (span.trace_id, origin, _ENCODE(span)))

    def traces(self) -> Iterator[Trace]:
        """Yields each trace whole. A span that was given twice counts once."""
        self._db.execute("CREATE INDEX by_trace ON spans (trace)")
        rows = self._db.execute("SELECT trace, origin, span FROM spans ORDER BY trace, rowid")
        for _, group in groupby(rows, lambda row: row[0]):
            stored: dict[bytes, None] = {}
            origins, size = set(), 0
            for _, origin, span in group:
                origins.add(origin)
                if span not in stored and (size := size + len(span)) <= limits.TRACE_BYTES:
                    stored[span] = None
            try:
                yield Trace(list(map(_SPAN, stored)) if size <= limits.TRACE_BYTES else None, origins)
            except (msgspec.DecodeError, RecursionError):
                yield Trace(None, origins)

    def add_request(self, request: Request, key: bytes, rank: bytes) -> None:
        """Of the requests with one key, only that with the lowest rank is kept."""
        self._db.execute(
            "INSERT INTO requests VALUES (?, ?, ?) ON CONFLICT DO UPDATE "
            "SET rank = excluded.rank, request = excluded.request WHERE excluded.rank < rank",
            (key, rank, _ENCODE(request)),
        )

    def request_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM requests").fetchone()[0])

    def first_keys(self, count: int) -> list[bytes]:
        """Returns the keys of the most urgent requests. Keys are hashes, so their order is a fair sample."""
        rows = self._db.execute("SELECT key FROM requests ORDER BY substr(rank, 1, 1), key LIMIT ?", (count,))
        return [key for (key,) in rows]

    def request(self, key: bytes) -> Request:
        return _REQUEST(self._db.execute("SELECT request FROM requests WHERE key = ?", (key,)).fetchone()[0])
