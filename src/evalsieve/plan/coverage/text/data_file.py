"""A list of messages, or tools with their descriptions, in JSON or YAML."""

import json
from collections.abc import Collection, Iterator
from copy import deepcopy
from functools import reduce
from itertools import groupby, pairwise
from operator import getitem
from typing import Any

import yaml

from evalsieve.plan.coverage.text.prose import Span, instructions_in, without
from evalsieve.plan.coverage.text.source import Source
from evalsieve.project.documents import parse_document
from evalsieve.project.renderer import strings

Keys = tuple[Any, ...]  # from the document's root to a value
_GONE = object()


class DataFile(Source):
    def __init__(self, text: str, path: str, has_tools: bool) -> None:
        """With `has_tools`, descriptions are instructions. Otherwise only messages are."""
        super().__init__(text)
        self._data, self._has_tools = parse_document(text, path), has_tools
        # An instruction is part of a string, or else the messages of one worked example.
        self._parts: list[tuple[Keys, Span] | list[Keys]] = []
        self._read(self._data, yaml.compose(text.replace("\t", " "), yaml.BaseLoader), (), False)

    def without(self, removed: Collection[int]) -> str:
        """The result is JSON, which is YAML too."""
        data, parts = [deepcopy(self._data)], [self._parts[at] for at in sorted(removed)]
        for keys, own in groupby((part for part in parts if isinstance(part, tuple)), lambda part: part[0]):
            rest = without(_at(self._data, keys), [span for _, span in own])
            _set(data, keys, rest if rest.strip() else _GONE)
        for keys in (keys for part in parts if isinstance(part, list) for keys in part):
            _set(data, keys, _GONE)
        left = _pruned(data[0])
        return json.dumps([] if left is _GONE else left, ensure_ascii=False, indent=1)

    def described(self, position: int) -> tuple[object, str] | None:
        part = self._parts[position]
        if not (isinstance(part, tuple) and (keys := part[0])[-1] == "description"):
            return None
        for depth in reversed(range(len(keys))):
            tool = _at(self._data, keys[:depth])
            if isinstance(tool, dict) and isinstance(tool.get("name"), str):
                return tool, ".".join(
                    str(name) for key, name in pairwise(keys[depth:]) if key == "properties"
                )
        return None

    def frame(self) -> str:
        return super().frame() if self._has_tools or isinstance(self._data, dict) else ""

    def _read(self, value: Any, node: Any, keys: Keys, in_message: bool) -> None:
        if isinstance(value, str):
            names = ("content", "text") if in_message else ("description",) if self._has_tools else ()
            if keys and keys[-1] in names:
                spans = instructions_in(value)
                self._add_quoted(value, spans, (node.start_mark.index, node.end_mark.index))
                self._parts += [(keys, span) for span in spans]
        elif isinstance(value, dict) and isinstance(node, yaml.MappingNode):
            for key, child in node.value:
                if isinstance(key.value, str) and key.value in value:
                    self._read(value[key.value], child, (*keys, key.value), in_message or "role" in value)
        elif isinstance(value, list) and isinstance(node, yaml.SequenceNode):
            for run in _runs(value):
                if len(run) == 1:
                    self._read(value[run[0]], node.value[run[0]], (*keys, run[0]), in_message)
                    continue
                start, end = node.value[run[0]].start_mark.index, _end(node.value[run[-1]])
                self.spans.append((start, len(self.text[:end].rstrip())))
                self.wordings.append(" → ".join(t for at in run for t in strings(value[at].get("content"))))
                self._parts.append([(*keys, at) for at in run])


def _runs(items: list[Any]) -> Iterator[range]:
    """Yields each item alone, but a user's message together with the replies to it, if they are fixed text."""
    roles = [item.get("role") if isinstance(item, dict) else None for item in items]
    start = 0
    while start < len(items):
        end = start + 1
        while roles[start] == "user" and roles[end : end + 1] in (["assistant"], ["tool"]):
            end += 1
        if any("{{" in text or "{%" in text for text in strings(items[start:end])):
            end = start + 1
        yield range(start, end)
        start = end


def _end(node: Any) -> int:
    """A block's own end mark is past the comments that follow it."""
    if isinstance(node, yaml.ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])


def _at(data: Any, keys: Keys) -> Any:
    return reduce(getitem, keys, data)


def _set(holder: list[Any], keys: Keys, value: object) -> None:
    *parents, last = (0, *keys)
    _at(holder, tuple(parents))[last] = value


def _pruned(value: Any) -> Any:
    """Drops what is gone, and each message or part of one that has no content left: providers refuse those."""
    if isinstance(value, list):
        kept = [item for item in map(_pruned, value) if item is not _GONE]
        return kept if kept or not value else _GONE
    if not isinstance(value, dict):
        return value
    pruned = {key: _pruned(item) for key, item in value.items()}
    if _GONE in (pruned.get("content"), pruned.get("text")) and "tool_calls" not in value:
        return _GONE
    return {key: item for key, item in pruned.items() if item is not _GONE}
