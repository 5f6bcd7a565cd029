"""The on-disk cache of facts about file contents. Deleting it costs only time."""

import os
import sys
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Raw

_MAX_ENTRIES = 200_000  # the oldest are dropped first


class Cache:
    def __init__(self, folder: Path | None) -> None:
        """Without a folder, the cache is kept in memory only."""
        self._file = folder / "impact.cache" if folder else None
        self._new: dict[str, Raw] = {}

    @cached_property
    def _seed(self) -> int:
        """Seeds the checksum with this package's source and Python's version.

        A cache that other code wrote, or another Python grammar, then fails the checksum and is ignored.
        """
        seed = zlib.crc32(sys.version.encode())
        for module in sorted(Path(__file__).parent.rglob("*.py")):
            seed = zlib.crc32(module.read_bytes(), seed)
        return seed

    @cached_property
    def _entries(self) -> dict[str, Raw]:
        return self._load()

    def _load(self) -> dict[str, Raw]:
        with suppress(OSError, msgspec.DecodeError):
            data = memoryview(self._file.read_bytes() if self._file else b"")
            if data and data[:4] == self._checksum(data[4:]):
                return msgspec.msgpack.decode(data[4:], type=dict[str, Raw])
        return {}

    def _checksum(self, body: bytes | memoryview) -> bytes:
        return zlib.crc32(body, self._seed).to_bytes(4)

    def get(self, key: str) -> Raw | None:
        return self._entries.get(key)

    def put(self, key: str, fact: object) -> None:
        with suppress(UnicodeEncodeError):  # a source file may contain half of a surrogate pair
            self._entries[key] = self._new[key] = Raw(msgspec.msgpack.encode(fact))

    def save(self) -> None:
        """Writes the new entries. The file is replaced atomically, since another run may be reading it."""
        if not (self._file and self._new):
            return
        body = msgspec.msgpack.encode(dict(list((self._load() | self._new).items())[-_MAX_ENTRIES:]))
        self._new = {}
        temporary = self._file.with_suffix(f".{os.urandom(8).hex()}")
        with suppress(OSError):  # a read-only checkout still gets its answer
            try:
                temporary.write_bytes(self._checksum(body) + body)
                temporary.replace(self._file)
            finally:
                temporary.unlink(missing_ok=True)
