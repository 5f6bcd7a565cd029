"""The cached facts about a module. Each depends on that module's source alone.

The parser is imported only when a fact is not in the cache.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.languages.typescript.scan import ModuleScan, namespace_imports, scan_module
from evalsieve.impact.paths.uses import UNSEEN_CALL, Call, Use, UseKind
from evalsieve.impact.patterns import ANY

if TYPE_CHECKING:
    from evalsieve.impact.languages.typescript.scopes import Module

T = TypeVar("T")

_EXPORT_OF_ALL_TYPES = re.compile(
    rb"""export type \* (as \w+ )?from (["'])[^"'\n]*\2"""
)  # the grammar lacks it


class Import(Struct, array_like=True):
    specifier: str
    line: int  # 0 if it only looks like an import, in a file that has a syntax error
    only_types: bool = False  # as in `import { type A }`, after which Node still runs the module


class Calls(Struct, array_like=True):
    """What one module does with the functions of one name."""

    calls: list[Call]  # `callee` is the module that the function is imported from, if any
    exports: list[str]  # the names under which this module exports it


class ModuleFacts:
    def __init__(self, file_facts: FileFacts) -> None:
        self._file_facts = file_facts
        self._parse = lru_cache(maxsize=64)(_parsed)  # trees are large

    def scan(self, path: str) -> ModuleScan:
        return self._get(path, "scan", ModuleScan, scan_module)

    def imports(self, path: str) -> list[Import]:
        def compute(source: bytes) -> list[Import]:
            from evalsieve.impact.languages.typescript.imports import find_imports

            return [Import(*found) for found in find_imports(source, path)]

        return self._get(path, "imports", list[Import], compute)

    def uses(self, path: str) -> list[Use]:
        """Returns the places where the module reads or names a file, or imports one by a computed name."""

        def compute(source: bytes) -> list[Use]:
            from evalsieve.impact.languages.typescript.uses import find_uses, uses_in_broken_syntax

            module = self._parse(source, path)
            try:
                return uses_in_broken_syntax(module) + find_uses(module)
            except (RecursionError, IndexError):
                return [Use(UseKind.OPAQUE, ["has syntax that cannot be followed"], 0)]

        return self._get(path, "uses", list[Use], compute)

    def value(self, path: str, keys: str) -> list[str]:
        """Returns the path patterns of an export, or of a property of it, such as "settings.folder"."""

        def compute(module: "Module") -> list[str]:
            from evalsieve.impact.languages.typescript.exports import exported

            return exported(module, tuple(keys.split(".")))

        return self._from_syntax_tree(path, f"value {keys}", compute)

    def member(self, path: str, keys: str) -> list[str]:
        """Returns the path patterns that the module's classes, and its assignments, give to a property."""

        def compute(module: "Module") -> list[str]:
            from evalsieve.impact.languages.typescript.functions import members
            from evalsieve.impact.languages.typescript.values import Evaluator

            name, *rest = keys.split(".")
            return Evaluator(module).patterns(members(module, name), tuple(rest))

        return self._from_syntax_tree(path, f"member {keys}", compute)

    def calls(self, path: str, name: str, positions: tuple[str, ...], sources: list[str] | None) -> Calls:
        """Returns the module's calls of a function. `find_calls` explains the arguments."""
        if name != "default" and not self._contains(path, name):
            whole = self._get(path, "namespaces", set[str], namespace_imports) if sources else set()
            if whole.isdisjoint(sources or ()):  # it can reach the function neither by name nor by `*`
                return Calls([], [])

        def compute(source: bytes) -> Calls:
            from evalsieve.impact.languages.typescript.calls import find_calls

            module = self._parse(source, path)
            try:
                calls, exports = find_calls(module, name, positions, sources)
            except (RecursionError, IndexError):
                return Calls([UNSEEN_CALL], [])
            may_hide_one = module.root.has_error and name.encode() in source
            return Calls(calls + [UNSEEN_CALL] * may_hide_one, exports)

        return self._get(path, f"calls {name} {positions} {sources}", Calls, compute)

    def _contains(self, path: str, word: str) -> bool:
        return self._get(path, f"contains {word}", bool, lambda source: word.encode() in source)

    def _from_syntax_tree(self, path: str, fact: str, compute: Callable[["Module"], list[str]]) -> list[str]:
        """Computes patterns from the parsed module. With a syntax error, they could be anything."""

        def parsed(source: bytes) -> list[str]:
            module = self._parse(source, path)
            return [ANY] if module.root.has_error else compute(module)

        return self._get(path, fact, list[str], parsed)

    def _get(self, path: str, fact: str, kind: type[T], compute: Callable[[bytes], T]) -> T:
        return self._file_facts.get(path, fact, kind, lambda data: compute(_source(data)))


def _source(data: bytes) -> bytes:
    """Returns a file as the parser needs it."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # TypeScript reads UTF-16
        data = data.decode("utf-16", errors="replace").encode()
    return _EXPORT_OF_ALL_TYPES.sub(b"", data)


def _parsed(source: bytes, path: str) -> "Module":
    from evalsieve.impact.languages.typescript.scopes import Module

    return Module(source, path)
