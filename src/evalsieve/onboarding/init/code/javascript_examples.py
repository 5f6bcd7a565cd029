"""Makes up example values for the parameters of a JavaScript or TypeScript function."""

from typing import Any

from tree_sitter import Node

from evalsieve.impact.languages.typescript.parse import children, descendants, string_value, text
from evalsieve.onboarding.init.code.javascript_module import Module, field, properties, required_parameters
from evalsieve.project.variables import EXAMPLE

_BY_TYPE = {"string": EXAMPLE, "number": 1, "boolean": True}
_TEXT_MEMBERS = (
    "trim",
    "length",
    "includes",
    "toLowerCase",
    "toUpperCase",
    "slice",
    "replace",
    "startsWith",
    "split",
)
_DECLARATIONS = ("type_alias_declaration", "interface_declaration")
_MAX_DEPTH = 8


class NoExample(Exception):
    """Its argument is the name of a parameter or property whose shape is not known."""


def example_arguments(function: Node, module: Module) -> dict[str, Any]:
    """Returns a value for each required parameter, and for each key of one that is a pattern."""
    found: dict[str, Any] = {}
    for parameter in required_parameters(function):
        annotation = parameter.node.next_named_sibling
        if parameter.name:
            found[parameter.name] = _example(parameter.name, annotation, module)
            continue
        declared = _example("its parameter", annotation, module)
        declared = declared if isinstance(declared, dict) else {}
        names = (name for name, _ in properties(parameter.node))
        found |= {
            name: declared[name] if name in declared else _example(name, None, module) for name in names
        }
    return found


def _example(name: str, written: Node | None, module: Module, depth: int = 0) -> Any:
    inner = children(written)
    match written.type if written and depth < _MAX_DEPTH else "":
        case "type_annotation" | "parenthesized_type" | "union_type" | "readonly_type":
            return _example(name, inner[0], module, depth + 1)
        case "predefined_type" if text(written) in _BY_TYPE:
            return _BY_TYPE[text(written)]
        case "literal_type" if string_value(inner[0]):
            return string_value(inner[0])
        case "array_type":
            return []
        case "object_type" | "interface_body":
            required = (each for each in inner if all(child.type != "?" for child in each.children))
            members = {text(field(each, "name")): field(each, "type") for each in required}
            return {key: _example(key, each, module, depth + 1) for key, each in members.items() if key}
        case "type_identifier" if declared := _declaration(text(written), module):
            return _example(name, declared, module, depth + 1)
    if not _is_used_as_text(name, module) or (written and written.type == "generic_type"):
        raise NoExample(name)
    return EXAMPLE


def _declaration(name: str, module: Module) -> Node | None:
    declarations = (node for node in descendants(module.root) if node.type in _DECLARATIONS)
    found = next((node for node in declarations if text(field(node, "name")) == name), None)
    return (field(found, "value") or field(found, "body")) if found else None


def _is_used_as_text(name: str, module: Module) -> bool:
    """Whether the file never looks inside a value of this name, loops over it, or hands it to other code."""
    for node in descendants(module.root):
        if (
            node.type in ("identifier", "member_expression")
            and text(node).rpartition(".")[2] == name
            and node.parent
        ):
            parent = node.parent
            is_read = node == field(parent, "object") and text(field(parent, "property")) not in _TEXT_MEMBERS
            if is_read or parent.type in (
                "arguments",
                "for_in_statement",
                "spread_element",
                "variable_declarator",
            ):
                return False
    return True
