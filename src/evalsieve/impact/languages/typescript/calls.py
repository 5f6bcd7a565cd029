"""Finds a module's calls of a function, and the names under which it exports that function."""

from collections.abc import Iterator

from tree_sitter import Node

from evalsieve.impact.languages.typescript.exports import (
    commonjs_exports,
    export_specifiers,
    export_statements,
    is_default_export,
)
from evalsieve.impact.languages.typescript.library_values import ITERATORS
from evalsieve.impact.languages.typescript.parse import children, string_value, text
from evalsieve.impact.languages.typescript.scopes import Binding, Module, Origin
from evalsieve.impact.languages.typescript.syntax import (
    ACCESSES,
    CALLS,
    ITEM,
    arguments,
    call_taking,
    callee,
    enclosing,
    field,
    key_of,
    outer,
)
from evalsieve.impact.languages.typescript.values import Evaluator
from evalsieve.impact.paths.uses import Call
from evalsieve.impact.patterns import ANY

_VALUES = (
    "identifier",
    "property_identifier",
    "private_property_identifier",
    "shorthand_property_identifier",
)
_NOT_A_USE = {"import_specifier", "import_clause", "namespace_import", "import_require_clause", "type_query"}
_NOT_A_USE |= {"pair_pattern", "method_signature", "property_signature"}


def find_calls(
    module: Module, name: str, positions: tuple[str, ...], sources: list[str] | None
) -> tuple[list[Call], list[str]]:
    """Returns the fields of `Calls`.

    `positions` say which values are wanted, as in "0", or "1.file" for a property of the second argument.
    `sources` are the specifiers by which the module imports the function's file. For a method, it is None.
    """
    calls, exports, values = [], [], Evaluator(module)
    for node, source in _references(module, name, sources):
        parent, call = node.parent, call_taking(node)
        if parent and parent.type in CALLS:
            given = arguments(parent)
            passed = {p: _argument(values, given, p) for p in positions}
            is_spread = any(each.type == "spread_element" for each in given)
            calls.append(Call(source, {p: v + [ANY] * is_spread for p, v in passed.items()}, False))
        elif call and (method := callee(call)).type in ACCESSES and key_of(method) in ITERATORS:
            items = [Binding(field(method, "object") or method, (ITEM,))]
            passed = {p: values.patterns(items, tuple(p.split(".")[1:])) for p in positions if p[0] == "0"}
            calls.append(Call(source, passed, len(passed) < len(positions)))
        elif alias := _exported_as(node):
            exports.append(alias)
        elif not _only_names(node):
            calls.append(Call(source, {}, True))
    if sources is not None:
        exports += [alias for source, alias in _passed_on(module, name) if source in (None, *sources)]
    return calls, exports


def _argument(values: Evaluator, given: list[Node], position: str) -> list[str]:
    number, *keys = position.split(".")
    return values.patterns(map(Binding, given[int(number) : int(number) + 1]), tuple(keys))


def _references(module: Module, name: str, sources: list[str] | None) -> Iterator[tuple[Node, str | None]]:
    """Yields each expression that may be the function, with the module that it is imported from."""

    def may_define(source: str) -> bool:
        return sources is None or source in sources

    aliases = [
        alias
        for alias, origin in module.imported_names.items()
        if origin.keys[-1:] in ((), ("default",), (name,)) and may_define(origin.module)
    ]
    for node in (each for word in (name, "require", "import") for each in module.occurrences(word)):
        if not (parent := node.parent) or parent.type == "import_statement":
            continue
        if parent.type == "pair_pattern":  # `const { name: alias } = …`, at any depth
            aliases.append(text(field(parent, "value")))
        elif text(node) != name and (loaded := module.origin(parent)):
            whole = outer(parent)
            holder = whole.parent.type if whole.parent else ""
            if holder == "variable_declarator":
                aliases.append(text(field(whole.parent, "name")))
            elif name == "default" and holder in CALLS and may_define(loaded.module):
                yield whole, loaded.module  # `require("./load")("a")`
    for spelling in dict.fromkeys([name, *filter(None, aliases)]):
        for node in filter(None, map(_expression_named_by, module.occurrences(spelling))):
            origin = module.origin(node)
            if origin and origin.module:
                if may_define(origin.module) and _may_be_imported_as(name, node, origin):
                    yield node, origin.module
            elif spelling == name and (
                sources is None or node.type not in ACCESSES or _may_be_a_module(module, node)
            ):
                yield node, None


def _expression_named_by(name: Node) -> Node | None:
    """Returns the expression that ends in a name. A name that is being declared has none."""
    if name.type not in _VALUES or not (parent := name.parent) or parent.type in _NOT_A_USE:
        return None
    if parent.type == "export_specifier":
        statement = enclosing(parent, {"export_statement"})
        return name if name == field(parent, "name") and not field(statement, "source") else None
    if name in (field(parent, "key"), field(parent, "name")):
        return None
    return outer(parent if field(parent, "property") == name else name)


def _may_be_imported_as(name: str, node: Node, origin: Origin) -> bool:
    """Whether an imported value is the export `name`, or a whole module that is used in a way that may call it."""
    if keys := origin.keys[1:] if origin.keys[:1] == ("default",) else origin.keys:
        return keys[-1] == name
    parent = node.parent
    if parent and parent.type in ACCESSES and key_of(parent) not in (ITEM, "call", "apply", "bind"):
        return False
    return name == "default" or not (origin.keys or field(parent, "arguments"))


def _may_be_a_module(module: Module, access: Node) -> bool:
    """Whether `a.b` may be an export, as in `import(name).then((a) => a.b())`."""
    return text(field(access, "object")) != "this" and (
        b"import(" in module.source or b"require(" in module.source
    )


def _only_names(node: Node) -> bool:
    """Whether an expression is only assigned to, or has a property read, as in `Loader.create()`."""
    parent = node.parent
    if parent and parent.type == "member_expression":
        return key_of(parent) not in ("call", "apply", "bind")
    return node == field(parent, "left") and parent is not None and parent.type == "assignment_expression"


def _exported_as(node: Node) -> str | None:
    if (parent := node.parent) is None:
        return None
    if parent.type == "export_specifier":
        return key_of(field(parent, "alias") or node)
    if is_default_export(parent):
        return "default"
    if parent.type == "assignment_expression" and field(parent, "right") == node:
        start, _, name = text(field(parent, "left")).removeprefix("module.").partition(".")
        return (name or "default") if start == "exports" else None
    literal = parent.parent if parent.type == "pair" else parent
    holder = literal.parent if literal and literal.type == "object" else None
    is_exported = holder and (text(field(holder, "left")) == "module.exports" or is_default_export(holder))
    return key_of(field(parent, "key") or node) if is_exported else None


def _passed_on(module: Module, name: str) -> Iterator[tuple[str | None, str]]:
    """Yields the exports that use no expression: declarations, and `export … from`."""
    for statement in export_statements(module):
        if source := string_value(field(statement, "source")):
            specifiers = export_specifiers(statement)
            yield from ((source, alias) for alias, node in specifiers if key_of(node) == name)
            if children(statement)[0].type != "export_clause":
                yield source, name
        elif is_default_export(statement) and text(field(children(statement)[-1], "name")) == name:
            yield None, "default"
    for binding in commonjs_exports(module):  # `module.exports = require("./a")`, or a spread of it
        value = field(binding.node, "right") or binding.node
        spread = [each.children[-1] for each in children(value) if each.type == "spread_element"]
        origins = (module.origin(node) for node in (value, *spread))
        yield from (
            (origin.module, name) for origin in origins if origin and origin.module and not origin.keys
        )
