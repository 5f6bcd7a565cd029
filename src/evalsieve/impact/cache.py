"""Facts about file contents, kept between runs. Losing them costs only time."""

import os
import sys
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Raw

_MOST = 200_000  # entries; the oldest go first


class Cache:
    def __init__(self, folder: Path | None) -> None:
        """Without a folder, nothing outlives the process."""
        self._file = folder / "impact.cache" if folder else None
        self._new: dict[str, Raw] = {}

    @cached_property
    def _seed(self) -> int:
        """Facts hold only for the code that found them, and for one Python grammar."""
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
        with suppress(UnicodeEncodeError):  # a source file may spell half of a surrogate pair
            self._entries[key] = self._new[key] = Raw(msgspec.msgpack.encode(fact))

    def save(self) -> None:
        """Replaces the file whole, so that a concurrent run reads the old one or the new one."""
        if not (self._file and self._new):
            return
        body = msgspec.msgpack.encode(dict(list((self._load() | self._new).items())[-_MOST:]))
        self._new = {}
        draft = self._file.with_suffix(f".{os.urandom(8).hex()}")
        with suppress(OSError):  # a read-only checkout still gets its answer
            try:
                draft.write_bytes(self._checksum(body) + body)
                draft.replace(self._file)
            finally:
                draft.unlink(missing_ok=True)
