"""Reads a constant from a Python module, if that needs no code to run."""

import ast
import warnings
from typing import Any

from evalsieve.project.config_file import ConfigFile
from evalsieve.project.documents import read_bytes

_REBINDS_ANYTHING = {"globals", "locals", "vars", "exec", "eval", "setattr", "*"}


def parse_module(data: bytes) -> ast.Module | None:
    """Returns None for source that this Python cannot parse. The project's own may be newer."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def assignments(tree: ast.Module) -> dict[str, ast.expr]:
    """Returns what is last assigned to each name at the top of a module."""
    found: dict[str, ast.expr] = {}
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found |= {target.id: node.value for target in targets if isinstance(target, ast.Name)}
    return found


def literal(tree: ast.Module, name: str) -> Any:
    """Returns a constant's value. It is None unless that is a literal which nothing in the module can alter.

    `NAME.key` is a text in a dictionary.
    """
    name, _, key = name.partition(".")
    try:
        value = ast.literal_eval(assignments(tree)[name])
    except (KeyError, ValueError, TypeError, RecursionError):
        return None
    if key and not (isinstance(value, dict) and isinstance(value.get(key), str)):
        return None
    mentions, looked_up = 0, _looked_up_in(tree) if key else set()
    for node in ast.walk(tree):
        names = {getattr(node, field, None) for field in ("id", "name", "asname", "attr", "rest")}
        if names & _REBINDS_ANYTHING:
            return None
        is_only_read = isinstance(getattr(node, "ctx", None), ast.Load) and isinstance(value, str)
        mentions += name in names and not is_only_read and node not in looked_up
    is_shared = any(isinstance(node, ast.Assign) and len(node.targets) > 1 for node in tree.body)
    if mentions != 1 or (is_shared and not isinstance(value, str)):
        return None
    return value[key] if key else value


def _looked_up_in(tree: ast.Module) -> set[ast.AST]:
    """Returns each expression that is used as a dictionary only to read from it."""
    return {
        node.value
        for node in ast.walk(tree)
        if (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load))
        or (isinstance(node, ast.Attribute) and node.attr in ("get", "keys", "values", "items"))
    }


def read_literal(config_file: ConfigFile, path: str, name: str, where: str) -> Any:
    tree = parse_module(read_bytes(config_file.revision, path, where))
    return literal(tree, name) if tree else None
