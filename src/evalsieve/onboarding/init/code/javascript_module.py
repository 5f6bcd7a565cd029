"""A JavaScript or TypeScript file's top-level values, exports and imports."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from evalsieve.impact.languages.typescript.parse import (
    children,
    descendants,
    parse,
    string_value,
    text,
    unwrap,
)

FUNCTIONS = (
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function_declaration", "generator_function"),
)


class Parameter(NamedTuple):
    name: str  # empty for a pattern
    type: str
    node: Node


class Module:
    def __init__(self, data: bytes, path: str) -> None:
        self.path, self.root = path, parse(data, path)
        self.values: dict[str, Node] = {}  # a function or class is its own value
        self.exports: dict[str, str] = {}  # by the name in this file
        self.imports: dict[str, str] = {}  # the original name, by the name in this file
        self.packages: set[str] = set()
        for statement in children(self.root):
            self._read(statement)

    def _read(self, statement: Node) -> None:
        if statement.type == "import_statement":
            self.packages.add(string_value(field(statement, "source")) or "")
            for node in descendants(statement):
                if node.type == "import_specifier":
                    self.imports[text(field(node, "alias") or field(node, "name"))] = text(
                        field(node, "name")
                    )
        elif statement.type == "export_statement" and not field(statement, "source"):
            self._read_export(statement)
        elif statement.type == "expression_statement":
            self._read_commonjs(children(statement)[0])
        else:
            self._declare(statement)

    def _read_export(self, statement: Node) -> None:
        is_default = any(child.type == "default" for child in statement.children)
        if declaration := field(statement, "declaration"):
            self.exports |= {name: "default" if is_default else name for name in self._declare(declaration)}
        elif value := field(statement, "value"):
            self._export("default", value)
        else:
            for node in descendants(statement):
                if node.type == "export_specifier":
                    self.exports[text(field(node, "name"))] = text(
                        field(node, "alias") or field(node, "name")
                    )

    def _read_commonjs(self, assignment: Node) -> None:
        left, right = text(field(assignment, "left")).removeprefix("module."), field(assignment, "right")
        if right and left.startswith("exports."):
            self._export(left.removeprefix("exports."), right)
        elif right and left == "exports":
            for name, value in properties(right) if right.type == "object" else [("default", right)]:
                self._export(name, value)

    def _export(self, name: str, value: Node) -> None:
        if value.type in ("identifier", "shorthand_property_identifier"):
            self.exports[text(value)] = name
        else:
            self.values[name], self.exports[name] = unwrap(value), name

    def _declare(self, declaration: Node) -> list[str]:
        found = {}
        if declaration.type in (*FUNCTIONS, "class_declaration"):
            found[text(field(declaration, "name"))] = declaration
        for node in children(declaration):
            name, value = field(node, "name"), field(node, "value")
            if node.type != "variable_declarator" or not (name and value):
                continue
            if text(field(value, "function")) == "require":
                self.packages |= {string_value(each) or "" for each in children(field(value, "arguments"))}
                self.imports |= {text(local): key for key, local in properties(name)}
            else:
                found[text(name)] = unwrap(value)
        self.values |= found
        return list(found)


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def properties(node: Node) -> Iterator[tuple[str, Node]]:
    """Yields the key and the value of each property in an object or its pattern. `{a}` has the value `a`."""
    for child in children(node):
        key, value = field(child, "key"), field(child, "value")
        if child.type.startswith("shorthand_property_identifier"):
            yield text(child), child
        elif key and value:
            yield string_value(key) or text(key), unwrap(value)
        elif child.type == "method_definition":
            yield text(field(child, "name")), child


def required_parameters(function: Node) -> list[Parameter]:
    if alone := field(function, "parameter"):
        return [Parameter(text(alone), "", alone)]
    found = []
    for node in children(field(function, "parameters")):
        if (
            node.type == "required_parameter"
            and not field(node, "value")
            and (pattern := field(node, "pattern"))
        ):
            name = text(pattern) if pattern.type == "identifier" else ""
            found.append(Parameter(name, text(field(node, "type")).lstrip(": "), pattern))
    return found


def own_nodes(function: Node) -> Iterator[Node]:
    """Yields the nodes of a function, without those of the functions inside it."""
    stack = children(function)[::-1]
    while stack:
        if (node := stack.pop()).type not in FUNCTIONS:
            yield node
            stack += children(node)[::-1]


def returned(function: Node) -> list[Node]:
    """Returns each expression that a function returns or yields."""
    if (body := field(function, "body")) and body.type != "statement_block":
        return [unwrap(body)]
    exits = (node for node in own_nodes(function) if node.type in ("return_statement", "yield_expression"))
    return [unwrap(value) for node in exits for value in children(node)[:1]]


def callee(call: Node) -> str:
    """Returns the names of `a.b().c()` as "a.b.c"."""
    inner = field(call, "function") or field(call, "object")
    if call.type == "member_expression" and inner:
        return f"{callee(inner)}.{text(field(call, 'property'))}"
    return callee(inner) if inner else text(call) if call.type == "identifier" else ""
