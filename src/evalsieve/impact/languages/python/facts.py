"""The cached facts about a module. Each depends on that module's source alone."""

import ast
from collections.abc import Callable
from functools import lru_cache
from itertools import takewhile
from typing import TypeVar

from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.languages.python.scan import ModuleScan, scan_module
from evalsieve.impact.languages.python.scopes import Module, qualified_name
from evalsieve.impact.languages.python.uses import find_uses
from evalsieve.impact.languages.python.values import Evaluator
from evalsieve.impact.paths.placeholders import IMPORTED, placeholder
from evalsieve.impact.paths.uses import UNSEEN_CALL, Call, Use, UseKind
from evalsieve.impact.patterns import ANY

T = TypeVar("T")

_NOT_PARSED = (SyntaxError, ValueError, RecursionError, MemoryError)


class ModuleFacts:
    def __init__(self, file_facts: FileFacts) -> None:
        self._file_facts = file_facts
        self._parse = lru_cache(maxsize=256)(Module)  # trees are large

    def scan(self, path: str) -> ModuleScan:
        return self._file_facts.get(path, "scan", ModuleScan, scan_module)

    def uses(self, path: str) -> list[Use]:
        """Returns the places where the module reads, imports or names a file."""

        def compute(source: bytes) -> list[Use]:
            try:
                return find_uses(self._parse(source))
            except _NOT_PARSED as error:
                return [Use(UseKind.OPAQUE, ["has a syntax error"], getattr(error, "lineno", None) or 1)]

        return self._file_facts.get(path, "uses", list[Use], compute)

    def value(self, path: str, name: str) -> list[str]:
        """Returns the path patterns that a dotted name, imported from the module, can evaluate to."""
        return self._from_syntax_tree(
            path, f"value {name}", list[str], lambda module: _value(module, name), [ANY]
        )

    def attribute(self, path: str, name: str) -> list[str]:
        """Returns the path patterns that the module assigns to this attribute of any object."""

        def compute(module: Module) -> list[str]:
            return Evaluator(module).of_bindings(module.attributes.get(name, []))

        return self._from_syntax_tree(path, f"attribute {name}", list[str], compute, [ANY])

    def calls(self, path: str, name: str) -> list[Call]:
        """Returns the module's calls of any function or class with this name."""
        return self._from_syntax_tree(
            path, f"calls {name}", list[Call], lambda module: _calls(module, name), [UNSEEN_CALL]
        )

    def _from_syntax_tree(
        self, path: str, fact: str, kind: type[T], compute: Callable[[Module], T], fallback: T
    ) -> T:
        """Computes a fact from the parsed module, or returns `fallback` if it cannot be parsed."""

        def parsed(source: bytes) -> T:
            try:
                return compute(self._parse(source))
            except _NOT_PARSED:
                return fallback

        return self._file_facts.get(path, fact, kind, parsed)


def _value(module: Module, name: str) -> list[str]:
    first, *rest = name.split(".")
    node: ast.expr = ast.Name(first)
    for attribute in rest:
        node = ast.Attribute(node, attribute)
    if first not in module.top.names and module.star_imports:
        return [placeholder(IMPORTED, star + name) for star in module.star_imports]
    return Evaluator(module).of(node, module.top)


def _calls(module: Module, name: str) -> list[Call]:
    values = Evaluator(module)

    found = []
    spellings = {name, *module.aliases.get(name, ())}
    constructors = ("cls", "__init__") if name[0].isupper() else ()
    for spelling in sorted({*spellings, *constructors}):
        for call, scope in module.calls_by_name.get(spelling, ()):
            if spelling == "__init__" and scope.owner == name and ast.unparse(call).startswith("super("):
                continue  # that is its base's constructor
            placed = takewhile(lambda node: not isinstance(node, ast.Starred), call.args)
            given = [*enumerate(placed), *((each.arg, each.value) for each in call.keywords if each.arg)]
            arguments = {str(label): values.of(node, scope) for label, node in given}
            has_unknown_arguments = len(given) < len(call.args) + len(call.keywords)
            found.append(Call(qualified_name(call.func, scope), arguments, has_unknown_arguments))
    for spelling in () if constructors else sorted(spellings):  # classes are mostly named as types
        found += [
            Call(qualified_name(node, scope), {}, True) for node, scope in module.references.get(spelling, ())
        ]
    return found
