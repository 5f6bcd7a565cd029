"""The kinds of node in a syntax tree, and the steps from one node to another."""

import re

from tree_sitter import Node

from evalsieve.impact.languages.typescript.parse import children, string_value, text, unwrap

# A value is reached from an expression by keys: the names of properties, and these.
ITEM = "*"  # any item of an array, or any property
RESULT = "()"  # what a call returns, or `new` makes
Keys = tuple[str, ...]

FUNCTIONS = {"arrow_function", "function_expression", "function_declaration", "method_definition"}
FUNCTIONS |= {"generator_function", "generator_function_declaration"}
CLASSES = {"class", "class_declaration", "abstract_class_declaration"}
ACCESSES = ("member_expression", "subscript_expression")
CALLS = ("call_expression", "new_expression")
ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression")
_KEY = re.compile(r"#?[^\W\d][\w$-]*|\$[\w$]*")


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def inner(node: Node) -> Node:
    """Returns the expression inside `await`, casts, parentheses and the `(0, f)` of compiled code."""
    while (node := unwrap(node)).type in ("await_expression", "sequence_expression", "type_assertion"):
        node = (children(node) or [node.children[0]])[-1]
    return node


def callee(call: Node) -> Node:
    return inner(field(call, "function") or field(call, "constructor") or call.children[0])


def arguments(call: Node) -> list[Node]:
    given = field(call, "arguments")
    return children(given) if given and given.type == "arguments" else []


def key_of(node: Node | None) -> str:
    """Returns the key that a property's name or an access stands for. One that is computed gives `ITEM`."""
    if node and node.type in ACCESSES:
        name = text(field(node, "property")) or string_value(field(node, "index"))
    else:
        name = string_value(node) or text(node)
    return name if name and _KEY.fullmatch(name) else ITEM


def last_name(node: Node) -> str:
    """Returns `c` for both `c` and `a.b.c`."""
    return key_of(node) if node.type in (*ACCESSES, "identifier") else ""


def outer(node: Node) -> Node:
    """Returns an expression with the casts, parentheses and `await` around it."""
    while (parent := node.parent) and (unwrap(parent) != parent or parent.type == "await_expression"):
        node = parent
    return node


def enclosing(node: Node | None, kinds: set[str]) -> Node | None:
    while node and node.type not in kinds:
        node = node.parent
    return node


def call_taking(argument: Node) -> Node | None:
    """Returns the call of which an expression is an argument."""
    parent = outer(argument).parent
    return parent.parent if parent and parent.type == "arguments" else None
