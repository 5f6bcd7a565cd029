"""Finds the files under a path, and tells their formats from their content."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalsieve.errors import InputError
from evalsieve.traces.files.csv_records import csv_records, find_header
from evalsieve.traces.files.json_records import json_records
from evalsieve.traces.files.record import Record

_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".log", ".gz", ".parquet"}
_UNREAD = {b"PAR1": "Parquet", b"PK\x03\x04": "a ZIP archive or a workbook", b"\x28\xb5\x2f\xfd": "Zstandard"}
_START_BYTES = 2**16


def files_under(path: Path) -> list[Path]:
    """Returns a file itself, or the data files at any depth of a folder, hidden ones aside."""
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES and file.is_file())
    return sorted(file for file in found if not any(p.startswith(".") for p in file.relative_to(path).parts))


def read_records(path: Path) -> Iterator[Record]:
    line = 1
    try:
        with path.open("rb", _START_BYTES) as file:
            assert isinstance(file, io.BufferedReader)
            is_packed = file.peek().startswith(b"\x1f\x8b")
            for record in _records(io.BufferedReader(_Gzip(file), _START_BYTES) if is_packed else file, path):
                line = record.line
                yield record
    except (gzip.BadGzipFile, zlib.error, UnicodeError):
        yield Record(line, {}, "damaged from here on")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _records(file: io.BufferedReader, path: Path) -> Iterator[Record]:
    start = file.peek()
    if kind := _UNREAD.get(start[:4]):
        raise InputError(f"{path} is {kind}. Give JSON, JSON Lines or CSV, plain or gzipped.")
    encoding = json.detect_encoding(start)
    # A byte that is not text spoils only its own record, which is refused when it is stored.
    stream = io.TextIOWrapper(file, encoding, "surrogateescape")
    header = find_header(start.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n"))
    return csv_records(stream, header) if header else json_records(stream)


class _Gzip(io.RawIOBase):
    """A gzip file that may be cut short, as one is while a collector writes it. It ends where it is cut."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = gzip.GzipFile(fileobj=file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._file.readinto1(buffer)
        except EOFError:
            return 0
