"""Parses JavaScript and TypeScript with tree-sitter, and reads literals from the syntax tree.

Importing this module loads the parser, so import it only where a file is about to be parsed.
"""

import re
from collections.abc import Iterator
from functools import cache

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

_ESCAPE = re.compile(r"\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|(\r\n|.))", re.DOTALL)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression")


@cache
def grammar(path_extension: str) -> Language:
    """Returns the grammar for a file's extension. `<T>x` is a cast in .ts files, and JSX in all others."""
    if path_extension in ("ts", "mts", "cts"):
        return Language(tree_sitter_typescript.language_typescript())
    return Language(tree_sitter_typescript.language_tsx())


def parse(data: bytes, path: str) -> Node:
    """Returns the root of a UTF-8 file's syntax tree. It never fails: unknown syntax becomes ERROR nodes."""
    return Parser(grammar(path.rpartition(".")[2])).parse(data).root_node


def descendants(root: Node) -> Iterator[Node]:
    """Yields a node and all the named nodes below it, in the order of the source."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.named_children)


def nodes_of_type(root: Node, path: str, *types: str) -> list[Node]:
    """Returns the `descendants` of these types, several times faster. `path` is the parsed file's."""
    found = QueryCursor(_query(grammar(path.rpartition(".")[2]), types)).captures(root).get("node", [])
    return sorted(found, key=lambda node: (node.start_byte, -node.end_byte))


@cache
def _query(language: Language, types: tuple[str, ...]) -> Query:
    return Query(language, f"[{' '.join(f'({each})' for each in types)}] @node")


def children(node: Node | None) -> list[Node]:
    """Returns a node's named children without comments, such as the arguments in an argument list."""
    return [child for child in node.named_children if child.type != "comment"] if node else []


def text(node: Node | None) -> str:
    """Returns a node's source."""
    return (node.text or b"").decode(errors="replace") if node else ""


def line(node: Node) -> int:
    """Returns the line, from 1, on which a node starts."""
    return node.start_point[0] + 1


def unwrap(node: Node) -> Node:
    """Returns the expression inside parentheses, `as`, `satisfies` and `!`."""
    while node.type in _WRAPPERS and (inner := children(node)):
        node = inner[0]
    return node


def string_parts(node: Node) -> list[str | Node]:
    """Returns the pieces of a string or template literal: decoded text, and the expression of each `${}`."""
    parts: list[str | Node] = []
    for child in node.named_children:
        if child.type == "template_substitution":
            parts += children(child)[:1]
        else:
            parts.append(_ESCAPE.sub(_unescape, text(child)))
    return parts


def string_value(node: Node | None) -> str | None:
    """Returns the value of a string, or of a template literal without `${}`. Anything else gives None."""
    if node is None or (node := unwrap(node)).type not in ("string", "template_string"):
        return None
    texts = [part for part in string_parts(node) if isinstance(part, str)]
    return "".join(texts) if len(texts) == node.named_child_count else None


def _unescape(match: re.Match[str]) -> str:
    if match[4]:
        return _LETTERS.get(match[4], match[4])
    try:
        return chr(int(match[1] or match[2] or match[3], 16))
    except (ValueError, OverflowError):
        return match[0]
