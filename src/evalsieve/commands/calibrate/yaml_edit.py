"""Sets keys in YAML text by splicing it, so that comments and layout stay as they are."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events

from evalsieve.schema import merged

Changes = dict[str, Any]  # nested as the document is; a value that is no mapping is set

_PLAIN_KEY = re.compile(r"(?!(null|true|false|yes|no|on|off)$)[a-z_][\w-]*", re.IGNORECASE | re.ASCII)


class _Node:
    def __init__(self, event: Any, stream: Iterator[Any]) -> None:
        self.event = event
        self.start: int = event.start_mark.index
        self.end: int = event.end_mark.index
        self.is_alias = isinstance(event, events.AliasEvent)
        self.is_block = isinstance(event, events.CollectionStartEvent) and not event.flow_style
        self.children: list[_Node] = []
        if isinstance(event, events.CollectionStartEvent):
            while not isinstance(inner := next(stream), events.CollectionEndEvent):
                child = _Node(inner, stream)
                if child.start == child.end and self.children:  # a blank is marked at whatever follows it
                    child.start = child.end = self.children[-1].end + len(":")
                self.children.append(child)
            # A block ends where the next key starts, which is past that key's comments.
            self.end = self.children[-1].end if self.is_block else inner.end_mark.index

    def walk(self) -> Iterator["_Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def with_changes(text: str, data: dict[str, Any], changes: Changes) -> str:
    """Returns the text, which parses as `data`, with the changes made.

    A node that an alias shares is extended through `<<`, and never altered.
    """
    stream = iter(YAML(typ="safe", pure=True).parse(text))
    root = _Node(next(event for event in stream if isinstance(event, events.MappingStartEvent)), stream)
    editor = _Editor(text, root)
    editor.change(root, data, changes)
    return editor.result()


class _Editor:
    def __init__(self, text: str, root: _Node) -> None:
        self._text = text
        self._newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
        self._aliases = [node for node in root.walk() if node.is_alias]
        self._quoted = root.children[0].event.style == '"'  # so that JSON stays JSON
        self._inserts: list[tuple[int, int, str]] = []
        self._replacements: dict[tuple[int, int], str] = {}

    def result(self) -> str:
        splices = self._inserts + [(*span, new) for span, new in self._replacements.items()]
        parts, done = [], 0
        for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
            parts += [self._text[done:start], new]
            done = end
        return "".join([*parts, self._text[done:]])

    def change(self, mapping: _Node, data: dict[str, Any], changes: Changes) -> None:
        keys = (key.event.value for key in mapping.children[::2])
        written = dict(zip(keys, mapping.children[1::2], strict=True))
        for key, wanted in changes.items():
            if (node := written.get(key)) is None:
                continue
            if not isinstance(wanted, dict):
                self._set(node, wanted)
            elif node.is_alias or self._aliases_of(node):
                self._extend(node, {name: merged(data[key].get(name), new) for name, new in wanted.items()})
            else:
                self.change(node, data[key], wanted)
        if new := {
            key: merged(data.get(key), wanted) for key, wanted in changes.items() if key not in written
        }:
            self._append(mapping, new)

    def _aliases_of(self, node: _Node) -> list[_Node]:
        return [
            alias for alias in self._aliases if alias.event.anchor == node.event.anchor and not node.is_alias
        ]

    def _set(self, node: _Node, value: object) -> None:
        for alias in self._aliases_of(node):  # they keep the old value
            self._replacements.setdefault((alias.start, alias.end), node.event.value or "null")
        self._replacements[node.start, node.end] = " " * (node.start == node.end) + self._flow(value)

    def _append(self, mapping: _Node, entries: dict[str, Any]) -> None:
        if mapping.is_block:
            self._insert(self._line_end(mapping.end), self._block(entries, _column(mapping)))
            return
        gap, at = " ", mapping.children[-1].end if mapping.children else mapping.end - 1
        if mapping.children and re.match(r",? *[\r\n]", self._text[at : at + 80]):
            gap = self._newline + " " * _column(mapping)
        self._insert(at, f",{gap}" * bool(mapping.children) + f",{gap}".join(self._pairs(entries)))

    def _extend(self, node: _Node, entries: dict[str, Any]) -> None:
        if not node.is_block:
            self._insert(node.start, "{<<: ")
            self._insert(node.end, ", " + ", ".join(self._pairs(entries)) + "}")
            return
        indent, end = _column(node), self._line_end(node.end)
        gap = len(self._text[: node.start].rstrip(" "))
        self._insert(gap, f"{self._newline}{' ' * indent}<<:")
        for line in re.compile(r"(?<=[\r\n])(?=[^\r\n])").finditer(self._text, node.start, end):
            self._insert(line.start(), "  ")
        self._insert(end, self._block(entries, indent))

    def _insert(self, at: int, text: str) -> None:
        self._inserts.append((at, at, text))

    def _line_end(self, after: int) -> int:
        """Returns the end of the last line with text before `after`. A block scalar's span includes its line breaks."""
        last = len(self._text[:after].rstrip())
        found = re.compile(r"[\r\n]|\Z").search(self._text, last)
        assert found
        return found.start()

    def _block(self, entries: dict[str, Any], indent: int) -> str:
        """Returns the entries as block YAML, each line after a line break. The innermost mappings take one line."""
        text = ""
        for key, value in entries.items():
            nested = isinstance(value, dict) and any(isinstance(inner, dict) for inner in value.values())
            text += f"{self._newline}{' ' * indent}{self._key(key)}:"
            text += self._block(value, indent + 2) if nested else f" {self._flow(value)}"
        return text

    def _pairs(self, entries: dict[str, Any]) -> list[str]:
        return [f"{self._key(key)}: {self._flow(value)}" for key, value in entries.items()]

    def _flow(self, value: object) -> str:
        return "{" + ", ".join(self._pairs(value)) + "}" if isinstance(value, dict) else json.dumps(value)

    def _key(self, key: str) -> str:
        return key if _PLAIN_KEY.fullmatch(key) and not self._quoted else json.dumps(key, ensure_ascii=False)


def _column(mapping: _Node) -> int:
    return int(mapping.children[0].event.start_mark.column)
