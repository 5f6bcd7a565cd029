"""Finds the literals that a module imports. What it imports by a computed name is found by `uses`."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from evalsieve.impact.languages.typescript.parse import children, parse, string_value, text, unwrap
from evalsieve.impact.languages.typescript.scan import possible_imports

_LOADS = re.compile(r"import|import\.meta\.resolve|(\w+\.)?require(\.resolve)?")
_SPECIFIER = re.compile(r"[\w.@#~$/][^,:{}]*")
_IS_TYPE = re.compile(r"type_(query|annotation|alias_declaration|arguments)|\w+_type")


def find_imports(source: bytes, path: str) -> list[tuple[str, int, bool]]:
    """Returns the fields of each `Import` that remains at run time.

    With a syntax error, all that looks like one counts.
    """
    if not (possible := sorted(possible_imports(source), key=lambda found: found[1])):
        return []
    end = source.find(b"\n", possible[-1][1]) + 1 or len(source)
    root = parse(source[:end], path)  # most files import only at their top
    if root.has_error and end < len(source):
        root = parse(source, path)
    found, line, previous = [], 1, 0
    for specifier, offset in possible:
        line, previous = line + source.count(b"\n", previous, offset), offset
        quote = root.descendant_for_byte_range(offset, offset + 1)
        string = quote.parent if quote else None
        is_literal = string and string.start_byte == offset and (value := string_value(string)) is not None
        kinds = list(_kinds_of_import(string)) if string and is_literal else []
        if kinds and kinds[0] != "type":
            found.append((value or "", line, kinds[0] == "names of types"))
        elif not kinds and root.has_error and _SPECIFIER.fullmatch(specifier):
            found.append((specifier, 0, False))
    return found


def _kinds_of_import(string: Node) -> Iterator[str]:
    """Yields what is imported, if the string is an import's specifier."""
    while (parent := string.parent) and unwrap(parent) != parent:
        string = parent
    if parent is None or parent.parent is None:
        return
    if parent.type == "arguments":
        if _LOADS.fullmatch(text(parent.parent.child_by_field_name("function"))):
            is_whole = children(parent)[0] == string
            yield from ["type" if _is_in_a_type(parent.parent) else "value"] * is_whole
    elif string == parent.child_by_field_name("source"):
        statement = parent.parent if parent.type == "import_require_clause" else parent
        if any(child.type in ("type", "typeof") for child in statement.children) and not statement.has_error:
            yield "type"
        else:
            yield "names of types" if _names_only_types(statement) else "value"


def _is_in_a_type(call: Node) -> bool:
    while (parent := call.parent) and parent.type == "member_expression":
        call = parent
    if parent and parent.type in ("as_expression", "satisfies_expression"):
        return call != parent.children[0]
    return bool(parent and _IS_TYPE.fullmatch(parent.type))


def _names_only_types(statement: Node) -> bool:
    clause = children(statement)[0]
    lists = children(clause) if clause.type == "import_clause" else [clause]
    if len(lists) != 1 or lists[0].type not in ("named_imports", "export_clause"):
        return False
    return {name.children[0].type for name in children(lists[0])} == {"type"}
