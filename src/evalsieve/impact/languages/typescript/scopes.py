"""Finds what a name in a module is bound to, ignoring the order of statements. It works on demand."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from evalsieve.impact.languages.typescript.parse import children, parse, string_value, text
from evalsieve.impact.languages.typescript.syntax import (
    ACCESSES,
    ASSIGNMENTS,
    CLASSES,
    FUNCTIONS,
    ITEM,
    Keys,
    arguments,
    callee,
    field,
    inner,
    key_of,
    last_name,
)

_BLOCKS = {"program", "statement_block", "for_statement", "switch_body"}
_SCOPES = {*_BLOCKS, *FUNCTIONS, "for_in_statement", "catch_clause"}
_HOLDS_DECLARATIONS = {"export_statement", "lexical_declaration", "variable_declaration", "switch_case"}
_ADDS_TO_CONTAINER = {"push", "unshift", "add", "set"}
_WRAP_AN_IMPORT = ("promisify", "__import", "__toESM", "_interopRequire")
_PATTERNS = {
    "object_pattern",
    "array_pattern",
    "pair_pattern",
    "assignment_pattern",
    "object_assignment_pattern",
}


class Binding(NamedTuple):
    """One value of a name: what `keys` lead to from `node`."""

    node: Node  # an expression, a declaration or an import statement
    keys: Keys = ()
    is_parameter: bool = False  # `node` is the function, and the first key is the argument's position
    stored_at: Keys = ()  # the value goes to this property of the name, as in `name.a = value`


_Scopes = tuple[tuple[Node, dict[str, list[Binding]]], ...]  # each with the names that it declares


class Origin(NamedTuple):
    """Where an imported or global value comes from."""

    module: str  # without `node:`; "" for a global
    keys: Keys

    @property
    def name(self) -> str:
        """Its full name, such as `fs.promises.readFile` or `process.cwd`."""
        return ".".join([part for part in (self.module, *self.keys) if part not in ("", "default")])


class Module:
    """A parsed module."""

    def __init__(self, source: bytes, path: str) -> None:
        self.source, self.path, self.root = source, path, parse(source, path)
        self._declared: dict[int, dict[str, list[Binding]]] = {}
        self._scopes: dict[int, _Scopes] = {}
        self._bindings: dict[tuple[int, str], list[Binding]] = {}

    def occurrences(self, word: str) -> Iterator[Node]:
        """Yields the names, of variables and properties alike, that are spelled `word`."""
        for match in re.finditer(re.escape(word.encode()) + rb"(?![\w$])", self.source):
            node = self.root.descendant_for_byte_range(*match.span())
            if node and node.byte_range == match.span() and node.type != "string_fragment":
                yield node

    def bindings(self, name: str, place: Node) -> list[Binding] | None:
        """Returns all that a name, as seen from `place`, is given. None means that it is global."""
        if (scope := self._scope_of(name, place)) is None:
            return None
        if (scope.id, name) not in self._bindings:
            later = (
                binding
                for node in self.occurrences(name)
                for binding in assigned_to(node)
                if self._scope_of(name, node) == scope
            )
            self._bindings[scope.id, name] = [*self._declarations(scope)[name], *later]
        return self._bindings[scope.id, name]

    @cached_property
    def imported_names(self) -> dict[str, Origin]:
        """The top-level names that stand for an import."""
        declared = self._declarations(self.root).items()
        origins = ((name, self.origin(b.node, b.keys)) for name, bindings in declared for b in bindings)
        return {name: origin for name, origin in origins if origin and origin.module}

    def initial_bindings(self, name: str, place: Node) -> list[Binding] | None:
        """Like `bindings`, but quicker: later assignments count only if the declaration gives no value."""
        scope = self._scope_of(name, place)
        return scope and (self._declarations(scope)[name] or self.bindings(name, place))

    def origin(self, node: Node, keys: Keys = (), depth: int = 0) -> Origin | None:
        """Returns the import or global that an expression names, through aliases. Otherwise it is the module's own."""
        node = inner(node)
        if node.type in ACCESSES and (holder := field(node, "object")):
            return self.origin(holder, (key_of(node), *keys), depth)
        if node.type == "import_statement":
            source = field(node, "source") or field(children(node)[0], "source")
            return Origin((string_value(source) or "").removeprefix("node:"), keys)
        if node.type == "call_expression" and (given := arguments(node)):
            name = last_name(callee(node)) or text(callee(node))
            if name in ("require", "import", "getBuiltinModule") and (module := string_value(given[0])):
                return Origin(module.removeprefix("node:"), keys)
            if name.startswith(_WRAP_AN_IMPORT):
                return self.origin(given[0], keys, depth)
        if node.type not in ("identifier", "shorthand_property_identifier", "meta_property") or depth > 8:
            return None
        if (bindings := self.initial_bindings(text(node), node)) is None:
            return Origin("", (text(node), *keys))
        values = (b for b in bindings if not (b.is_parameter or b.stored_at))
        return next(filter(None, (self.origin(b.node, (*b.keys, *keys), depth + 1) for b in values)), None)

    def _scope_of(self, name: str, place: Node) -> Node | None:
        return next((scope for scope, declared in self._scopes_around(place) if name in declared), None)

    def _scopes_around(self, place: Node | None) -> _Scopes:
        """Returns the scopes that hold a node, innermost first. They are kept, since `parent` is slow."""
        while place and place.type not in _SCOPES:
            place = place.parent
        if place and place.id not in self._scopes:
            self._scopes[place.id] = ((place, self._declarations(place)), *self._scopes_around(place.parent))
        return self._scopes[place.id] if place else ()

    def _declarations(self, scope: Node) -> dict[str, list[Binding]]:
        if scope.id not in self._declared:
            found = self._declared[scope.id] = {}
            for name, binding in _declared_by(scope):
                found.setdefault(name, []).extend([binding] if binding else [])
        return self._declared[scope.id]


def assigned_to(target: Node) -> Iterator[Binding]:
    """Yields what is assigned or added to an expression, or to a property of it, at this place."""
    path: Keys = ()
    while (parent := target.parent) and parent.type in ACCESSES and field(parent, "object") == target:
        target, path = parent, (*path, key_of(parent))
    while (
        parent and parent.type in _PATTERNS and target not in (field(parent, "right"), field(parent, "key"))
    ):
        target, parent = parent, parent.parent
    if parent and parent.type in ASSIGNMENTS and field(parent, "left") == target:
        yield Binding(target if target.type in _PATTERNS else parent, stored_at=path)
    elif parent and parent.type == "call_expression" and path and path[-1] in _ADDS_TO_CONTAINER:
        yield from (Binding(value, stored_at=(*path[:-1], ITEM)) for value in arguments(parent))
    elif parent and parent.parent and text(field(parent.parent, "function")) == "Object.assign":
        given = arguments(parent.parent)
        yield from (Binding(value, stored_at=path) for value in given[1:] if given[0] == target)


def _declared_by(scope: Node) -> Iterator[tuple[str, Binding | None]]:
    if scope.type in _BLOCKS:
        for statement in scope.named_children:
            yield from _declared_in(statement)
    elif scope.type in FUNCTIONS:
        single = field(scope, "parameter")
        listed = [p for p in children(field(scope, "parameters")) if text(field(p, "pattern")) != "this"]
        for position, parameter in enumerate([single] if single else listed):
            pattern = field(parameter, "pattern") or parameter
            yield from _destructured(pattern, Binding(scope, (str(position),), is_parameter=True))
            if default := field(parameter, "value"):
                yield from _destructured(pattern, Binding(default))
    elif scope.type == "for_in_statement" and (items := field(scope, "right")):
        is_of = text(field(scope, "operator")) == "of"
        yield from _destructured(field(scope, "left"), Binding(items, (ITEM,)) if is_of else Binding(scope))
    elif scope.type == "catch_clause":
        yield from _destructured(field(scope, "parameter"), Binding(scope))


def _declared_in(node: Node) -> Iterator[tuple[str, Binding | None]]:
    if node.type in _HOLDS_DECLARATIONS:
        for child in node.named_children:
            yield from _declared_in(child)
    elif node.type == "variable_declarator":
        value = field(node, "value")
        yield from _destructured(field(node, "name"), value and Binding(value))
    elif node.type == "import_statement":
        for part in children(children(node)[0]):
            if part.type == "named_imports":
                for each in children(part):
                    name = field(each, "name")
                    yield text(field(each, "alias") or name), Binding(node, (key_of(name),))
            elif part.type == "namespace_import":
                yield text(part.children[-1]), Binding(node)
            elif part.type == "identifier":
                yield text(part), Binding(node, ("default",) if field(node, "source") else ())
    elif node.type in (*FUNCTIONS, *CLASSES, "enum_declaration"):
        yield text(field(node, "name")), Binding(node)


def _destructured(pattern: Node | None, value: Binding | None) -> Iterator[tuple[str, Binding | None]]:
    def at(key: str) -> Binding | None:
        return value and value._replace(keys=(*value.keys, key))

    if pattern is None:
        return
    if pattern.type == "identifier":
        yield text(pattern), value
    elif pattern.type == "shorthand_property_identifier_pattern":
        yield text(pattern), at(text(pattern))
    elif pattern.type == "pair_pattern":
        yield from _destructured(field(pattern, "value"), at(key_of(field(pattern, "key"))))
    elif default := field(pattern, "right"):
        yield from _destructured(field(pattern, "left"), value)
        yield from ((name, Binding(default)) for name, _ in _destructured(field(pattern, "left"), None))
    elif pattern.type == "rest_pattern":  # no expression gives its value
        yield from _destructured(pattern.children[-1], Binding(pattern))
    else:
        for part in children(pattern):
            yield from _destructured(part, at(ITEM) if pattern.type == "array_pattern" else value)
