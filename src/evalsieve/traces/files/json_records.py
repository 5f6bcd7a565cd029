"""Streams the records of JSON Lines, of one document of any size, or of documents one after another.

Streaming parsers stop at the first error, while logs have cut lines and other output between the documents.
So the standard parser gets each value that fits a window, and only lists of records are walked here.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from evalsieve import limits
from evalsieve.attachment import megabytes
from evalsieve.traces.files.record import Record

# The keys under which the sources list records, or further such lists.
_LISTS = frozenset(
    {"resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans"}
    | {"resourceLogs", "resource_logs", "scopeLogs", "scope_logs", "logRecords", "log_records"}
    | {"spans", "data", "result", "trace", "traces", "observations", "scores", "runs", "child_runs"}
)
_WINDOW = 2**20  # characters
_SPACE = re.compile(r"\s*")
_BETWEEN_DOCUMENTS = re.compile(r"[\s,\]}\ufeff]*")
_DOCUMENT = re.compile(r'\{\s*["}]|\[\s*[\[{\]]')
_DECODE = json.JSONDecoder().raw_decode


class _Unreadable(Exception):
    pass


def json_records(stream: TextIO) -> Iterator[Record]:
    reader = _Reader(stream)
    while reader.skip(_BETWEEN_DOCUMENTS):
        try:
            yield from reader.document()
        except (_Unreadable, RecursionError) as error:
            line, lost = reader.line, reader.skip_to_next_record()
            problem = str(error) if isinstance(error, _Unreadable) else "nested too deeply"
            yield Record(line, {}, f"{problem}, for {megabytes(lost)}" if lost > _WINDOW else problem)


def _records_in(value: Any, line: int) -> Iterator[Record]:
    """Yields the objects in a value's lists of records, and then the value without those."""
    if isinstance(value, list):
        for item in value:
            yield from _records_in(item, line)
    elif isinstance(value, dict):
        for key in sorted(value.keys() & _LISTS):
            if key != "scores" or isinstance(value[key], list):
                yield from _records_in(value.pop(key), line)
        yield Record(line, value)


class _Reader:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._text, self._at, self._ended = stream, "", 0, False
        self._line, self._counted_to = 1, 0
        self._indent = 0  # of the record that is being read

    @property
    def line(self) -> int:
        self._line += self._text.count("\n", self._counted_to, self._at)
        self._counted_to = self._at
        return self._line

    def skip(self, pattern: re.Pattern[str] = _SPACE) -> str:
        """Moves past the pattern, and returns the next character, or "" at the end."""
        while True:
            self._fill(_WINDOW)
            self._at = pattern.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or self._ended:
                return self._text[self._at : self._at + 1]

    def skip_to_next_record(self) -> int:
        """Moves to the next line that opens a record, and returns how many characters that passed over."""
        opening, lost = re.compile(rf"(?:(?<=\n)|(?<=\n\ufeff))[ \t]{{0,{self._indent}}}(?=\{{|\[\s*\{{)"), 0
        while not (found := opening.search(self._text, self._at)) and not self._ended:
            kept = max(self._at, len(self._text) - self._indent - 100)
            lost, self._at = lost + kept - self._at, kept
            self._fill(_WINDOW)
        end = found.end() if found else len(self._text)
        lost, self._at = lost + end - self._at, end
        return lost

    def document(self) -> Iterator[Record]:
        self._fill(_WINDOW)
        if not _DOCUMENT.match(self._text, self._at):
            self._at, self._indent = self._at + 1, 0
            raise _Unreadable("not JSON")
        yield from self._records()

    def _records(self) -> Iterator[Record]:
        opening, line = self.skip(), self.line
        try:
            value, self._at = _DECODE(self._text, self._at)
        except (ValueError, RecursionError):  # broken, or longer than the window
            before = self._text[max(self._at - 100, 0) : self._at].rpartition("\n")[2]
            self._indent = 0 if before.strip() else len(before)
            if opening not in ("[", "{"):
                self._value()
            else:
                yield from self._list() if opening == "[" else self._object(line)
        else:
            yield from _records_in(value, line)

    def _list(self) -> Iterator[Record]:
        self._at += 1
        while self.skip() != "]":
            yield from self._records()
            if self.skip() != "]":
                self._expect(",")
        self._at += 1

    def _object(self, line: int) -> Iterator[Record]:
        self._at += 1
        rest = {}
        while self.skip() != "}":
            key = str(self._value())
            self._expect(":")
            if key in _LISTS:
                yield from self._records()
            else:
                rest[key] = self._value()
            if self.skip() != "}":
                self._expect(",")
        self._at += 1
        yield Record(line, rest)

    def _value(self) -> Any:
        """Parses a value whole, widening the window as far as the limit."""
        if self.skip() == "{" and self._text[self._at - 1] == "\n":  # the line before was cut
            raise _Unreadable("not valid JSON")
        while True:
            try:
                value, self._at = _DECODE(self._text, self._at)
                return value
            except ValueError as error:
                at_the_edge = getattr(error, "pos", 0) > len(self._text) - 20 or "Unterminated" in str(error)
                if self._ended or not at_the_edge:
                    raise _Unreadable("not valid JSON") from None
            if (held := len(self._text) - self._at) > limits.TRACE_VALUE_CHARS:
                raise _Unreadable(f"a value of over {megabytes(limits.TRACE_VALUE_CHARS)}")
            self._fill(min(2 * held, limits.TRACE_VALUE_CHARS + 1))

    def _expect(self, character: str) -> None:
        if self.skip() != character:
            raise _Unreadable("not valid JSON")
        self._at += 1

    def _fill(self, ahead: int) -> None:
        """Reads on until the window holds that many characters more. It keeps a few, for the line's start."""
        if self._ended or (missing := ahead - (len(self._text) - self._at)) <= 0:
            return
        more, cut = self._stream.read(missing + _WINDOW), max(self._at - 100, 0)
        self._line, self._ended = self.line, not more
        self._text = self._text[cut:] + more
        self._at = self._counted_to = self._at - cut
