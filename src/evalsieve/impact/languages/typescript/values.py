"""Evaluates an expression to the path patterns that it can produce. What cannot be followed is `ANY`."""

from collections.abc import Iterable

from tree_sitter import Node

from evalsieve.impact.languages.typescript import functions
from evalsieve.impact.languages.typescript.library_values import ITERATORS, library_value, method_value
from evalsieve.impact.languages.typescript.parse import children, string_parts, text
from evalsieve.impact.languages.typescript.scopes import Binding, Module, Origin
from evalsieve.impact.languages.typescript.syntax import (
    ACCESSES,
    ASSIGNMENTS,
    CLASSES,
    FUNCTIONS,
    ITEM,
    RESULT,
    Keys,
    call_taking,
    callee,
    enclosing,
    field,
    inner,
    key_of,
    last_name,
)
from evalsieve.impact.paths.placeholders import ATTRIBUTE, HERE, IMPORTED, PARAMETER, placeholder
from evalsieve.impact.paths.values import ANYTHING, SETTING, Values, concatenate, literal

_NOTHING: Values = frozenset()
_FOLDER = f"{HERE}/.."
_CONSTANTS = {"__filename": HERE, "__dirname": _FOLDER, "path.sep": "/", "path.posix.sep": "/"}
_CONSTANTS |= {f"import.meta.{name}": HERE for name in ("url", "filename", "path")}
_CONSTANTS |= {f"import.meta.{name}": _FOLDER for name in ("dirname", "dir")}
_LOOPS = {"for_statement", "for_in_statement", "while_statement", "do_statement"}
_MAX_STEPS = 5_000
_MAX_KEYS = 8


def imported(module: str, keys: Keys) -> Values:
    """Returns the placeholder for what `keys` lead to in another module."""
    return frozenset([placeholder(IMPORTED, module, ".".join(keys))])


def _is_cases_files(function: Node, keys: Keys) -> bool:
    """Whether `keys` lead from a function's parameters to where evalsieve would pass a case's `files`."""
    if keys[:2] == ("1", "files"):
        return True
    later = enumerate(children(field(function, "parameters"))[1:], 1)
    return any(str(at) == keys[0] and text(field(each, "pattern")) == "files" for at, each in later)


class Evaluator:
    """Evaluates expressions within one module. What depends on another module becomes a placeholder."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._evaluating: set[tuple[Binding, Keys]] = set()
        self._steps = 0

    def patterns(self, bindings: Iterable[Binding], keys: Keys = ()) -> list[str]:
        """Returns every pattern that `keys` can lead to from the bindings. An array produces all its items."""
        self._steps, self._evaluating = 0, set()
        try:
            return sorted(self._bound(bindings, keys))
        except RecursionError:
            return list(ANYTHING)

    def union(self, nodes: Iterable[Node | None], keys: Keys = ()) -> Values:
        return _NOTHING.union(*(self.of(node, keys) for node in nodes))

    def of(self, node: Node | None, keys: Keys = ()) -> Values:
        self._steps += 1
        if node is None or self._steps > _MAX_STEPS or len(keys) > _MAX_KEYS:
            return ANYTHING
        kind = (node := inner(node)).type
        if kind in ACCESSES:
            return self.of(field(node, "object"), (key_of(node), *keys))
        if kind in FUNCTIONS:
            return self._of_function(node, keys)
        if kind in CLASSES or kind == "this":
            return self._member(node, keys[1:] if keys[:1] == (RESULT,) else keys)
        if kind in ASSIGNMENTS or kind == "binary_expression":
            return self._operation(node, keys)
        match kind:
            case "string" | "template_string" if not keys:
                parts = string_parts(node)
                return concatenate(*(literal(p) if isinstance(p, str) else self.of(p) for p in parts))
            case "number":
                return literal(text(node))
            case "null" | "undefined":
                return _NOTHING
            case "identifier" | "shorthand_property_identifier" | "meta_property" | "import_statement":
                bindings = None if kind == "import_statement" else self.module.bindings(text(node), node)
                return (
                    self._foreign(self.module.origin(node, keys))
                    if bindings is None
                    else self._bound(bindings, keys)
                )
            case "ternary_expression":
                return self.union([field(node, "consequence"), field(node, "alternative")], keys)
            case "array" if not keys or keys[0] == ITEM:
                return self.union(children(node), keys[1:])
            case "spread_element":
                return self.of(node.children[-1], (ITEM, *keys))
            case "object" | "enum_declaration" if keys:
                return self._property(field(node, "body") or node, keys)
            case "call_expression" | "new_expression":
                return self._call(node, keys)
        return ANYTHING

    def _bound(self, bindings: Iterable[Binding], keys: Keys) -> Values:
        found: set[str] = set()
        for binding in bindings:
            stored_at = binding.stored_at
            if any(a != b and ITEM not in (a, b) for a, b in zip(stored_at, keys, strict=False)):
                continue
            if (binding, keys) not in self._evaluating:
                self._evaluating.add((binding, keys))
                evaluate = self._parameter if binding.is_parameter else self.of
                found |= evaluate(binding.node, (*binding.keys, *keys[len(stored_at) :]))
                self._evaluating.remove((binding, keys))
            elif binding.node.type in FUNCTIONS or enclosing(binding.node, _LOOPS):
                found |= ANYTHING  # defined in terms of itself, to any depth
        return frozenset(found)

    def _foreign(self, origin: Origin | None) -> Values:
        if origin and origin.name in _CONSTANTS:
            return frozenset([_CONSTANTS[origin.name]])
        if origin and origin.name.startswith(("process.env.", "process.argv")):
            return frozenset([SETTING])
        return imported(*origin) if origin and origin.module else ANYTHING

    def _parameter(self, function: Node, keys: Keys) -> Values:
        call = call_taking(function)
        if (
            call
            and keys[0] == "0"
            and (method := callee(call)).type in ACCESSES
            and key_of(method) in ITERATORS
        ):
            return self.of(field(method, "object"), (ITEM, *keys[1:]))
        if not (named := functions.name_of(function)) or named[0] == ITEM:
            return ANYTHING
        name = "files" if _is_cases_files(function, keys) else ""
        return frozenset([placeholder(PARAMETER, named[0], name, ".".join(keys), named[1])])

    def _of_function(self, function: Node, keys: Keys) -> Values:
        is_getter = any(child.type == "get" for child in function.children)
        if "generator" in function.type or not (is_getter or keys[:1] == (RESULT,)):
            return ANYTHING
        return self.union(functions.results(function), keys if is_getter else keys[1:])

    def _member(self, place: Node, keys: Keys) -> Values:
        """Evaluates a property of `this` or of a class, which a subclass in another module may also set."""
        if not keys or not (bindings := list(functions.members(self.module, keys[0]))):
            return ANYTHING
        found, owner = self._bound(bindings, keys[1:]), enclosing(place, CLASSES)
        return found | {placeholder(ATTRIBUTE, ".".join(keys))} if owner else found

    def _operation(self, node: Node, keys: Keys) -> Values:
        left, right = field(node, "left"), field(node, "right")
        operator = text(field(node, "operator")).removesuffix("=")
        if node.type == "assignment_expression" or operator == "&&":
            return self.of(right, keys)
        if operator in ("??", "||"):
            return self.union([left, right], keys)
        if operator != "+" or keys:
            return ANYTHING
        start = self.of(left)
        return ANYTHING if any(map(str.isdigit, start)) else concatenate(start, self.of(right))

    def _property(self, literal_object: Node, keys: Keys) -> Values:
        found: set[str] = set()
        for member in children(literal_object):
            name = key_of(field(member, "key") or field(member, "name") or member)
            if member.type == "spread_element":
                found |= self.of(member.children[-1], keys)
            elif name == keys[0] or ITEM in (name, keys[0]):
                found |= self.of(field(member, "value") or member, keys[1:])
        return frozenset(found)

    def _call(self, call: Node, keys: Keys) -> Values:
        function = callee(call)
        if loaded := self.module.origin(call, keys):
            return self._foreign(loaded)
        origin = self.module.origin(function)
        if origin and (found := library_value(self, origin, call, keys)) is not None:
            return found
        if (
            function.type in ACCESSES
            and (found := method_value(self, last_name(function), call, keys)) is not None
        ):
            return found
        return self.of(function, (RESULT, *keys))
