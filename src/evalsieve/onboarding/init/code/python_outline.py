"""Outlines a Python module."""

import ast
import re
from collections.abc import Iterator

from evalsieve.onboarding.init.code.outline import (
    MODEL_PATH,
    TARGET_PARAMETERS,
    TEXT_ATTRIBUTES,
    TEXT_METHODS,
    Definition,
    Handler,
    Outline,
    is_model_call,
    is_question,
)
from evalsieve.onboarding.init.code.python_prompts import required_parameters
from evalsieve.project.formats.python_source import assignments, parse_module

Function = ast.FunctionDef | ast.AsyncFunctionDef

_TRANSPARENT_DECORATOR = re.compile(r"trace|observe|retry|backoff|cache|weave|instrument|span")
_MAKES_AGENT = re.compile(r"create_(react_|deep_)?agent")
_TEXT_TYPE = re.compile(r"str( \| None)?|Optional\[str\]|(Async)?(Iterator|Iterable|Generator)\[str\b.*")


def outline(data: bytes, path: str) -> Outline:
    if not (tree := parse_module(data)):
        return Outline([], set())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    original = {alias.asname or alias.name: alias.name for node in imports for alias in node.names}
    packages = {*original.values(), *(getattr(node, "module", None) or "" for node in imports)}
    on_modules = {
        node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and _dotted(node.value) in original
    }
    tops: dict[str, ast.AST] = {**assignments(tree)}
    tops |= {node.name: node for node in tree.body if isinstance(node, Function | ast.ClassDef)}
    definitions = []
    for name, top in tops.items():
        nodes = list(ast.walk(top))
        names = {original.get(node.id, node.id) for node in nodes if isinstance(node, ast.Name)}
        names |= {node.attr for node in nodes if isinstance(node, ast.Attribute)} & on_modules
        calls = (getattr(node, "lineno", 0) for node in nodes if _calls_model(node, packages))
        found = Definition(path, name, frozenset(names), next(calls, 0), handler=_handler(top, packages))
        if isinstance(top, Function) and (returns := tuple(_returns(top))):
            found = found._replace(question=_question(top), returns=returns)
        definitions.append(found)
    # A graph gets its nodes in statements of their own, so it may use anything in its file.
    definitions = [
        each._replace(mentions=frozenset({*tops, *original.values()})) if each.handler == "graph" else each
        for each in definitions
    ]
    return Outline(definitions, {*original.values(), *on_modules})


def _handler(top: ast.AST, packages: set[str]) -> Handler | None:
    if isinstance(top, Function):
        is_route = any(_dotted(each).endswith((".post", ".get")) for each in top.decorator_list)
        return "fastapi" if is_route and "fastapi" in packages else None
    maker = _dotted(top.func) if isinstance(top, ast.Call) else ""
    is_agent = _MAKES_AGENT.fullmatch(maker) and any(
        name.startswith(("lang", "deepagents")) for name in packages
    )
    is_graph = maker.endswith(".compile") and maker != "re.compile" and "StateGraph" in packages
    return "graph" if is_agent or is_graph else None


def _dotted(node: ast.expr) -> str:
    """Returns the names of `a.b().c` as "a.b.c"."""
    match node:
        case ast.Attribute(owner, name):
            return f"{_dotted(owner)}.{name}"
        case ast.Call(function):
            return _dotted(function)
    return getattr(node, "id", "")


def _calls_model(node: ast.AST, packages: set[str]) -> bool:
    if isinstance(node, ast.Call):
        return is_model_call(_dotted(node.func), packages)
    return isinstance(node, ast.Constant) and bool(MODEL_PATH.search(str(node.value)))


def _question(function: Function) -> str:
    required = [each for each in required_parameters(function) if each.arg not in TARGET_PARAMETERS]
    is_wrapped = not all(_TRANSPARENT_DECORATOR.search(ast.unparse(each)) for each in function.decorator_list)
    if (
        len(required) != 1
        or required != function.args.args[:1]
        or is_wrapped
        or function.name.startswith("_")
    ):
        return ""
    name, annotation = required[0].arg, required[0].annotation
    return name if is_question(name, ast.unparse(annotation) == "str" if annotation else None) else ""


def _returns(function: Function) -> Iterator[bool | str]:
    if function.returns and _TEXT_TYPE.fullmatch(ast.unparse(function.returns)):
        yield True
        return
    nodes = list(_own_nodes(function))
    assigned = (node for node in nodes if isinstance(node, ast.Assign))
    values = {_dotted(node.targets[0]): node.value for node in assigned}
    for node in nodes:
        if isinstance(node, ast.Return | ast.Yield) and node.value:
            yield _kind(
                values.get(node.value.id, node.value) if isinstance(node.value, ast.Name) else node.value
            )


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, Function | ast.Lambda):
            yield child
            yield from _own_nodes(child)


def _kind(value: ast.expr) -> bool | str:
    match value:
        case ast.Await(inner) | ast.BoolOp(_, [inner, *_]) | ast.IfExp(_, inner) | ast.BinOp(inner):
            return _kind(inner)
        case ast.Constant(str()) | ast.JoinedStr():
            return True
        case ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
            return name in TEXT_ATTRIBUTES
        case ast.Dict(keys):
            return any(isinstance(key, ast.Constant) and key.value == "output" for key in keys)
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return name in TEXT_METHODS or name
    return False


def holds_messages(data: bytes) -> bool:
    """Whether a module makes an agent, or uses or defines a graph's state that has `messages`."""
    tree = parse_module(data)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.ClassDef):
            fields = (each.target for each in node.body if isinstance(each, ast.AnnAssign))
            if "messages" in map(ast.unparse, fields):
                return True
        elif isinstance(node, ast.Name | ast.Attribute):
            name = node.id if isinstance(node, ast.Name) else node.attr
            if name in ("MessagesState", "add_messages") or _MAKES_AGENT.fullmatch(name):
                return True
    return False
