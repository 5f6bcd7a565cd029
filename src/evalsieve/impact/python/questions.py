"""What can be asked of one module. Each answer depends on its source alone, so that it can be kept."""

import ast
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from msgspec import Struct

from evalsieve.impact.patterns import ANY
from evalsieve.impact.python.outline import Outline, outline
from evalsieve.impact.python.scopes import Module, dotted
from evalsieve.impact.python.symbols import IMPORTED, symbol
from evalsieve.impact.python.uses import Kind, Use, find_uses
from evalsieve.impact.python.values import Evaluator
from evalsieve.impact.sources import Sources

T = TypeVar("T")


class Call(Struct, array_like=True):
    """A call, or a use of a function as a value, which lets anything be passed to it."""

    callee: str | None  # its full name, if it is imported
    arguments: dict[str, list[str]]  # by position and by keyword
    is_open: bool  # there may be more


class Questions:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._parse = lru_cache(maxsize=256)(Module)  # trees are large

    def outline(self, path: str) -> Outline:
        return self._sources.ask(path, "", Outline, outline)

    def uses(self, path: str) -> list[Use]:
        def answer(source: bytes) -> list[Use]:
            try:
                return find_uses(self._parse(source))
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                return [Use(Kind.OPAQUE, ["has a syntax error"], getattr(error, "lineno", None) or 1)]

        return self._sources.ask(path, "uses", list[Use], answer)

    def value(self, path: str, name: str) -> list[str]:
        """Of a dotted name, as another module would import it."""
        return self._ask(path, f"value {name}", list[str], lambda module: _value(module, name), [ANY])

    def attribute(self, path: str, name: str) -> list[str]:
        def answer(module: Module) -> list[str]:
            return Evaluator(module).of_bindings(module.attributes.get(name, []))

        return self._ask(path, f"attribute {name}", list[str], answer, [ANY])

    def calls(self, path: str, name: str) -> list[Call]:
        anything = [Call(None, {}, True)]
        return self._ask(path, f"calls {name}", list[Call], lambda module: _calls(module, name), anything)

    def _ask(self, path: str, question: str, kind: type[T], answer: Callable[[Module], T], unparsed: T) -> T:
        def parsed(source: bytes) -> T:
            try:
                return answer(self._parse(source))
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                return unparsed

        return self._sources.ask(path, question, kind, parsed)


def _value(module: Module, name: str) -> list[str]:
    first, *rest = name.split(".")
    node: ast.expr = ast.Name(first)
    for attribute in rest:
        node = ast.Attribute(node, attribute)
    if first not in module.top.names and module.stars:
        return [symbol(IMPORTED, star + name) for star in module.stars]
    return Evaluator(module).of(node, module.top)


def _calls(module: Module, name: str) -> list[Call]:
    values = Evaluator(module)

    found = []
    spellings = {name, *module.aliases.get(name, ())}
    constructors = ("cls", "__init__") if name[0].isupper() else ()
    for spelling in sorted({*spellings, *constructors}):
        for call, scope in module.calls_by_name.get(spelling, ()):
            given = [*enumerate(call.args), *((keyword.arg, keyword.value) for keyword in call.keywords)]
            arguments = {str(label): values.of(node, scope) for label, node in given}
            is_open = any(label is None or isinstance(node, ast.Starred) for label, node in given)
            found.append(Call(dotted(call.func, scope), arguments, is_open))
    for spelling in () if constructors else sorted(spellings):  # a class is named for many other reasons
        found += [Call(dotted(node, scope), {}, True) for node, scope in module.references.get(spelling, ())]
    return found
