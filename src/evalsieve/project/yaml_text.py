"""Parses YAML 1.2 into JSON-like data: `no`, `2027-01-02` and `007` all stay text.

Values are built straight from libyaml's events. That is several times faster than a loader, and it
lets us limit how far aliases expand before anything walks the result.
"""

import re
from collections.abc import Iterator
from typing import Any

from yaml import CSafeLoader, YAMLError, events, parse

from evalsieve import limits
from evalsieve.errors import InputError

_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_INTEGER = re.compile(r"-?[1-9][0-9]{0,30}|0")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]{1,2})?")


def parse_yaml(text: str, path: str) -> Any:
    """Returns the file's one document, or None if it is empty. Raises InputError if it is invalid."""
    try:
        return _Builder(parse(text, CSafeLoader), path).document()
    except YAMLError as error:
        if "nesting depth" in str(error):  # libyaml's own limit, which it can reach first
            raise limits.too_deep(path) from None
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or str(error)
        raise InputError(
            f"{place}: not valid YAML ({problem}). Indent with spaces; quote text with `: ` or `{{`."
        ) from None


class _Builder:
    """Builds lists, dicts and scalars from a stream of YAML events."""

    def __init__(self, stream: Iterator[Any], path: str) -> None:
        self._stream, self._path = stream, path
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._written = self._expanded = 0  # counts of values: as written, and with aliases expanded

    def document(self) -> Any:
        found = None
        for event in self._stream:
            if isinstance(event, events.NodeEvent):
                value = self._value(event, 0)
                if value is not None and found is not None:
                    raise self._error(event, "a second document starts here. Remove the `---` above it")
                found = found if value is None else value
        return found

    def _value(self, event: Any, depth: int) -> Any:
        if depth > limits.NESTING:
            raise limits.too_deep(self._path)
        if isinstance(event, events.AliasEvent):
            return self._alias(event)
        before = self._expanded
        self._written += 1
        self._expanded += 1
        if isinstance(event, events.ScalarEvent):
            value = _plain(event.value) if event.implicit[0] else event.value
        elif isinstance(event, events.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._expanded - before)
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key in self._children():
            if not isinstance(key, events.ScalarEvent):
                raise self._error(key, "a key must be text. Quote text that starts with `{{`")
            if key.value in own:
                raise self._error(key, f"the key `{key.value}` appears twice. Keep one")
            value = self._value(next(self._stream), depth)
            sources = value if isinstance(value, list) else [value]
            if key.value == "<<" and all(isinstance(source, dict) for source in sources):
                for source in sources:
                    merged = source | merged
            else:
                own[key.value] = value
        return merged | own if merged else own

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, f"`*{event.anchor}` names no earlier anchor. Quote it if it is text")
        value, size = self._anchors[event.anchor]
        self._expanded += size
        if self._expanded > limits.ALIAS_EXPANSION + 100 * self._written:
            raise self._error(
                event, f"aliases add over {limits.ALIAS_EXPANSION:,} values. Nest fewer of them"
            )
        return value

    def _error(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self._path}, line {event.start_mark.line + 1}: {problem}.")


def _plain(text: str) -> Any:
    """Converts an unquoted scalar to None, a bool or a number, or leaves it as text."""
    if text in _NULLS:
        return None
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else text
