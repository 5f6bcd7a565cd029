"""Finds what a module exports, in either module system, and the paths that those values can be."""

from collections.abc import Iterator

from tree_sitter import Node

from evalsieve.impact.languages.typescript.parse import children, string_value, text
from evalsieve.impact.languages.typescript.scopes import Binding, Module, assigned_to
from evalsieve.impact.languages.typescript.syntax import (
    ITEM,
    Keys,
    field,
    key_of,
)
from evalsieve.impact.languages.typescript.values import Evaluator, imported
from evalsieve.impact.paths.values import ANYTHING


def exported(module: Module, keys: Keys) -> list[str]:
    """Returns the patterns that `keys` lead to from a module's exports. The first key is the export's name."""
    name, rest = keys[0], keys[1:]
    values, found, has_default = Evaluator(module), set[str](), False
    for statement in export_statements(module):
        source, declaration = string_value(field(statement, "source")), field(statement, "declaration")
        first = children(statement)[0]
        for alias, node in export_specifiers(statement):
            if name in (alias, ITEM):
                found.update(
                    imported(source, (key_of(node), *rest))
                    if source
                    else values.patterns([Binding(node)], rest)
                )
        if source and first.type == "namespace_export" and name in (text(first.children[-1]), ITEM):
            found |= imported(source, rest)
        elif source and first.type == "string" and name != "default":
            found |= imported(source, keys)
        elif is_default_export(statement):
            if name == "default" or statement.children[1].type == "=":
                has_default = True
                found.update(
                    values.patterns([Binding(children(statement)[-1])], rest if name == "default" else keys)
                )
        elif declaration and name == ITEM:
            found |= ANYTHING
    found.update(values.patterns(module.bindings(name, module.root) or (), rest))
    whole = rest if name == "default" and not has_default else keys
    return sorted(found.union(values.patterns(commonjs_exports(module), whole)))


def export_statements(module: Module) -> list[Node]:
    return [node for node in module.root.named_children if node.type == "export_statement"]


def export_specifiers(statement: Node) -> Iterator[tuple[str, Node]]:
    """Yields each name that `export { a as b }` exports, with the node that says what it is."""
    for clause in children(statement):
        for each in children(clause) if clause.type == "export_clause" else ():
            if name := field(each, "name"):
                yield key_of(field(each, "alias") or name), name


def is_default_export(statement: Node) -> bool:
    """Whether it is `export default …` or `export = …`."""
    return statement.type == "export_statement" and any(
        c.type in ("default", "=") for c in statement.children
    )


def commonjs_exports(module: Module) -> Iterator[Binding]:
    """Yields what is assigned to `exports` or `module.exports`, and to their properties."""
    for node in module.occurrences("exports"):
        is_property = node.parent and text(node.parent) == "module.exports"
        yield from assigned_to(node.parent if node.parent and is_property else node)
