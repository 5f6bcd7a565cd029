"""Finds the names by which a module's functions are called, what they return, and what it keeps on `this`."""

from collections.abc import Iterator

from tree_sitter import Node

from evalsieve.impact.languages.typescript.parse import children, text
from evalsieve.impact.languages.typescript.scopes import Binding, Module, assigned_to
from evalsieve.impact.languages.typescript.syntax import (
    CLASSES,
    FUNCTIONS,
    call_taking,
    callee,
    enclosing,
    field,
    key_of,
    last_name,
    outer,
)

_KEEPS_ARGUMENTS = {"cache", "memoize", "memo", "once"}


def name_of(function: Node) -> tuple[str, str] | None:
    """Returns the name of a function or class, and "function" or "method". None if its calls cannot be found."""
    if function.type == "method_definition":
        name = key_of(field(function, "name"))
        if name == "constructor" and (owner := enclosing(function, CLASSES)):
            return name_of(owner)
        return None if _is_handed_over(function) or text(function).startswith("set ") else (name, "method")
    if function.type.endswith("_declaration"):
        return text(field(function, "name")), "function"
    if (call := call_taking(function)) and last_name(callee(call)) in _KEEPS_ARGUMENTS:
        function = call
    holder = outer(function).parent
    name_node = field(holder, "name") or field(holder, "key") or field(holder, "left")
    match holder and holder.type:
        case "export_statement":
            return "default", "function"
        case "variable_declarator":
            return text(name_node), "function"
        case "assignment_expression" if text(name_node) == "module.exports":
            return "default", "function"
        case "assignment_expression" | "public_field_definition" | "pair" if holder and not _is_handed_over(
            holder
        ):
            return key_of(name_node), "method"
    return None


def _is_handed_over(member: Node) -> bool:
    """Whether a property is in an object that is passed to a function, as a tool's `execute` is."""
    return bool(member.parent and member.parent.type == "object" and call_taking(member.parent))


def results(function: Node) -> Iterator[Node]:
    """Yields the expressions that a function returns."""
    body = field(function, "body")
    if body and body.type != "statement_block":
        yield body
        return
    pending = children(body)
    while pending:
        if (node := pending.pop()).type == "return_statement":
            yield from children(node)
        elif node.type not in FUNCTIONS and not node.type.endswith(("expression_statement", "declaration")):
            pending += node.named_children


def members(module: Module, name: str) -> Iterator[Binding]:
    """Yields what any class of the module declares under a name, and all that is assigned to such a property."""
    for node in module.occurrences(name):
        if (parent := node.parent) is None:
            continue
        if parent.type == "member_expression" and field(parent, "property") == node:
            yield from assigned_to(parent)
        elif parent.type == "method_definition":
            yield Binding(parent)
        elif parent.type in ("public_field_definition", "pair") and node == (
            field(parent, "name") or field(parent, "key")
        ):
            if (value := field(parent, "value")) and (parent.type != "pair" or _has_methods(parent.parent)):
                yield Binding(value)
        elif parent.type.endswith("_parameter") and parent.children[0] != node:  # `private dir: string`
            yield from module.bindings(name, node) or ()


def _has_methods(literal: Node | None) -> bool:
    return any(member.type == "method_definition" for member in children(literal))
