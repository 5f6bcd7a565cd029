"""The string literals of a Python, JavaScript or TypeScript file, each with a way to write it anew."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from evalsieve.plan.coverage.text.prose import FIRST_EXPRESSION
from evalsieve.project.formats.python_source import parse_module

if TYPE_CHECKING:
    from tree_sitter import Node

EXPRESSION = re.compile("([\U000f0000-\U000ffffd])")
_MAKES_A_PROMPT = re.compile(r"(?:prompt|instructions?)$", re.IGNORECASE)  # a function's name


class Literal(NamedTuple):
    start: int  # in the file's bytes
    end: int
    value: str  # with one character for each embedded expression
    names: str  # of the variables, keys and parameters that it is assigned to, or of a prompt's function
    spell: Callable[[str], str]  # returns the source of a literal with another value


def literals(source: bytes, path: str) -> Iterator[Literal]:
    """Yields the outermost ones, in order. A docstring is one too, since it may describe a tool."""
    if not path.endswith(".py"):
        from evalsieve.impact.languages.typescript.parse import parse

        yield from _in_typescript(parse(source, path))
    elif tree := parse_module(source):
        starts = [0, 0, *accumulate(map(len, source.splitlines(keepends=True)))]
        yield from sorted(_in_python(tree, starts), key=lambda literal: literal.start)


def _in_python(tree: ast.AST, line_starts: list[int]) -> Iterator[Literal]:
    stack = [(tree, "")]
    returned: dict[ast.AST, str] = {}
    while stack:
        node, names = stack.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and _MAKES_A_PROMPT.search(node.name):
            returned |= {each: node.name for each in ast.walk(node) if isinstance(each, ast.Return)}
        names = f"{names} {returned[node]}" if node in returned else names
        if isinstance(node, ast.JoinedStr) or (
            isinstance(node, ast.Constant) and isinstance(node.value, str)
        ):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            value = "".join(
                str(part.value) if isinstance(part, ast.Constant) else chr(FIRST_EXPRESSION + at)
                for at, part in enumerate(parts)
            )
            start = line_starts[node.lineno] + node.col_offset
            end = line_starts[node.end_lineno or 0] + (node.end_col_offset or 0)
            yield Literal(start, end, value, names, partial(_spell_python, parts))
        elif isinstance(node, ast.Dict):
            stack += [
                (item, f"{names} {getattr(key, 'value', '')}")
                for key, item in zip(node.keys, node.values, strict=True)
            ]
        else:
            targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
            own = [ast.unparse(target) for target in targets if target] + [getattr(node, "arg", None) or ""]
            stack += [
                (child, "" if isinstance(child, ast.stmt) else " ".join([names, *own]))
                for child in ast.iter_child_nodes(node)
            ]


def _spell_python(parts: Sequence[ast.expr], value: str) -> str:
    if not EXPRESSION.search(value):
        return repr(value)
    # Adjacent literals are one string. So spelt, the text's quotes cannot clash with an expression's.
    return " ".join(
        ast.unparse(ast.JoinedStr([parts[ord(piece) - FIRST_EXPRESSION]])) if at % 2 else repr(piece)
        for at, piece in enumerate(EXPRESSION.split(value))
    )


def _in_typescript(root: "Node") -> Iterator[Literal]:
    from evalsieve.impact.languages.typescript.parse import string_parts, text

    stack = [(root, "")]
    while stack:
        node, names = stack.pop()
        if strings := _added_strings(node):
            parts = [part for string in strings for part in string_parts(string)]
            value = "".join(
                part if isinstance(part, str) else chr(FIRST_EXPRESSION + at) for at, part in enumerate(parts)
            )
            sources = ["" if isinstance(part, str) else text(part) for part in parts]
            yield Literal(node.start_byte, node.end_byte, value, names, partial(_spell_typescript, sources))
        elif node.type not in ("import_statement", "literal_type", "jsx_element"):
            named = node.type in ("variable_declarator", "pair", "assignment_expression")
            own = f"{names} {text(node.named_children[0])}" if named else names
            own += f" {_prompt_maker(node)}" if node.type == "return_statement" else ""
            stack += [(child, own) for child in reversed(node.named_children)]


def _prompt_maker(node: "Node") -> str:
    """Returns the name of the function around the node, if it says that it returns a prompt."""
    from evalsieve.impact.languages.typescript.parse import text

    while node.parent and node.type not in ("function_declaration", "method_definition"):
        node = node.parent
    name = node.child_by_field_name("name")
    return text(name) if name and _MAKES_A_PROMPT.search(text(name)) else ""


def _added_strings(node: "Node") -> list["Node"]:
    """Returns the literals of `"a" + "b"`, which is how a long one is wrapped, or else none."""
    strings = []
    while node.type == "binary_expression" and node.children[1].type == "+":
        strings.append(node.children[-1])
        node = node.children[0]
    strings.append(node)
    return strings[::-1] if all(each.type in ("string", "template_string") for each in strings) else []


def _spell_typescript(expressions: list[str], value: str) -> str:
    escaped = re.sub(r"[`\\]|\$(?=\{)", r"\\\g<0>", value)
    return (
        "`"
        + EXPRESSION.sub(lambda found: f"${{{expressions[ord(found[0]) - FIRST_EXPRESSION]}}}", escaped)
        + "`"
    )
