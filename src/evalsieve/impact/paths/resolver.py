"""Fills in a path pattern's placeholders from other modules: imported constants, and callers' arguments."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from itertools import product, takewhile
from typing import NamedTuple

from evalsieve.impact.documents import values_under
from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex
from evalsieve.impact.paths import placeholders
from evalsieve.impact.paths.placeholders import HERE, KEY, LOOKUP, OWN_NAME, PLACEHOLDER
from evalsieve.impact.paths.uses import Call
from evalsieve.impact.paths.values import ARGUMENT, OUTSIDE
from evalsieve.impact.patterns import ANY, ROOT

MAX_DEPTH = 20
_MAX_CONSUMER_DEPTH = 6  # deeper than this, most values belong to unrelated calls
_MAX_STEPS = 20_000  # for one pattern
BY_EVALSIEVE = Call(None, {}, True)  # the call of the entry function


class ResolvedPath(NamedTuple):
    pattern: str
    user: str  # the module that supplied the name: for a helper's parameter, the helper's caller


class Resolver(ABC):
    def __init__(
        self, index: FileIndex, file_facts: FileFacts, scope: Collection[str], entry: str | None
    ) -> None:
        """`scope` is the files to search for callers, subclasses and data values.

        `entry` is the function that evalsieve calls, or "" for a script: every possible value then counts.
        It is None in the search for consumers, which keeps to likely values.
        """
        self._index, self._file_facts = index, file_facts
        self._scope, self._entry = scope, entry
        self.keeps_to_likely = entry is None
        self._callers: dict[tuple[str, str, str, tuple[str, ...]], list[tuple[str, Call]]] = {}
        self._resolved: dict[tuple[str, str], set[ResolvedPath]] = {}
        self._depth = self._steps = 0

    @abstractmethod
    def _values(self, kind: str, fields: list[str], path: str) -> list[tuple[str, list[str]]]:
        """Returns the modules that give a value to a placeholder of `path`, not a parameter, with their patterns."""

    @abstractmethod
    def _find_callers(
        self, path: str, function: str, role: str, positions: tuple[str, ...]
    ) -> list[tuple[str, Call]]:
        """Returns each call of a function of `path`, with its file. The arguments at `positions` are needed."""

    def resolve(self, pattern: str, path: str) -> set[ResolvedPath]:
        """Returns the patterns, free of placeholders, that a pattern in the module `path` can become."""
        self._steps = _MAX_STEPS + 4 * len(self._scope)
        found = self._resolve(pattern, path)
        return {
            ResolvedPath(text.replace(OWN_NAME, ANY), user or path)
            for partly, user in found
            for text in self._fill_data_keys(partly)
        }

    def _resolve(self, pattern: str, path: str) -> set[ResolvedPath]:
        """Fills in the placeholders recursively.

        A result's `user` is "" unless a caller supplied the value.
        """
        pattern = pattern.replace(HERE, ROOT + path)
        if not (match := PLACEHOLDER.search(pattern)):
            return {ResolvedPath(pattern, "")}
        if (pattern, path) not in self._resolved:
            # "Could be anything" remains the result if the search loops, goes too deep or finds too much.
            self._resolved[pattern, path] = {ResolvedPath(PLACEHOLDER.sub(ANY, pattern), "")}
            if self._depth < (_MAX_CONSUMER_DEPTH if self._entry is None else MAX_DEPTH) and self._steps > 0:
                self._depth += 1
                found = set(takewhile(self._spend_steps, self._fill(pattern, match, path)))
                self._depth -= 1
                if self._steps > 0:
                    self._resolved[pattern, path] = found
        return self._resolved[pattern, path]

    def _spend_steps(self, found: ResolvedPath) -> bool:
        """Charges a result to the search's budget, and returns whether any is left.

        Patterns with unknown parts multiply fast and tell little, so they cost the most.
        """
        self._steps -= 1 + 50 * (found.pattern.count(ANY) + found.pattern.startswith(ANY))
        return self._steps > 0

    def _fill(self, pattern: str, match: re.Match[str], path: str) -> Iterator[ResolvedPath]:
        kind, fields = match[1], match[2].split("|")
        if kind == placeholders.PARAMETER:
            options = self._from_callers(pattern, fields, path)
        else:
            is_attribute = kind == placeholders.ATTRIBUTE  # then the module that sets it supplies the name
            options = (
                ResolvedPath(pattern.replace(match[0], text), user or (module if is_attribute else ""))
                for module, values in self._values(kind, fields, path)
                for value in values
                for text, user in self._resolve(value, module)
            )
        for partly, user in options:
            yield from (ResolvedPath(text, user or later) for text, later in self._resolve(partly, path))

    def _from_callers(self, pattern: str, fields: list[str], path: str) -> Iterator[ResolvedPath]:
        """Fills in parameters from each call. One function's are filled together, so two calls never mix."""
        function, role = fields[0], fields[3]
        wanted = {
            match[0]: match[2].split("|")[1:3]
            for match in PLACEHOLDER.finditer(pattern)
            if match[1] == placeholders.PARAMETER and match[2].startswith(f"{function}|")
        }
        search = path, function, role, tuple(sorted(position for _, position in wanted.values()))
        if search not in self._callers:
            self._callers[search] = self._find_callers(*search)
        for caller, call in self._callers[search]:
            choices = []
            for marker, (name, position) in wanted.items():
                unknown = [ARGUMENT if call is BY_EVALSIEVE else ANY] * call.has_unknown_arguments
                given = call.arguments.get(name, call.arguments.get(position, unknown))
                if call is BY_EVALSIEVE and name == "files" and position != "0":
                    given = [OUTSIDE]  # copies of a case's images and PDFs
                fresh = [value for value in given if (value, caller) != (marker, path)]  # not just passed on
                choices.append({found for value in fresh for found in self._resolve(value, caller)})
            for values in product(*choices):
                text = pattern
                for marker, value in zip(wanted, values, strict=True):
                    text = text.replace(marker, value.pattern)
                yield ResolvedPath(text, max(value.user for value in values) or caller)

    def _fill_data_keys(self, pattern: str) -> list[str]:
        """Replaces a lookup like `settings["prompt"]` with that key's values in the data files in scope."""
        if not (match := LOOKUP.search(pattern)):
            return [KEY.sub("", pattern)]
        if self._entry is None or not match[1]:
            return [KEY.sub("", LOOKUP.sub(ANY, pattern))]
        rest = LOOKUP.sub(ANY, pattern[match.end() :])
        return [
            KEY.sub("", pattern[: match.start()] + value + rest) for value in self._values_under(match[1])
        ] or [ANY]

    def _values_under(self, key: str) -> list[str]:
        documents = [p for p in self._scope if p.endswith((".yaml", ".yml", ".json", ".toml"))]
        return [
            value
            for path in documents
            if not self._index.is_manifest(path)
            for value in self._values_in_file(path, key)
        ]

    def _values_in_file(self, path: str, key: str) -> list[str]:
        return self._file_facts.get(path, f"under {key}", list[str], lambda d: values_under(d, path, key))
