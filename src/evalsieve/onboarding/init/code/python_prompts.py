"""Finds the prompts in a Python module."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from evalsieve.onboarding.init.code.prompt_names import LEAST_WORDS, is_prompt_name, placeholders_in
from evalsieve.project.formats.python_source import assignments, literal, parse_module
from evalsieve.project.variables import EXAMPLE

_TEMPLATE_CLASS = re.compile(r"(\w+\.)*(Chat|FewShot)?PromptTemplate(\.from_\w+)?")


def prompts_in(data: bytes, path: str) -> Iterator[tuple[str, dict[str, Any], bool]]:
    """Yields each prompt's name, example variables, and whether it is a literal."""
    if not (tree := parse_module(data)):
        return
    values = assignments(tree)
    all_are_prompts = "prompt" in path.lower()
    found = {
        name: _text_in(value, values)
        for name, value in values.items()
        if _is_template(value)
        or (_builds_text(value) and is_prompt_name(name, path if name.isupper() else ""))
    }
    found = {name: text for name, text in found.items() if len(text.split()) >= LEAST_WORDS}
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    builders = [node for node in functions if _builds_prompt(node, all_are_prompts, values)]
    parts = {name for node in (*map(values.get, found), *builders) if node for name in _names_in(node)}
    for name, text in found.items():
        if name not in parts:
            yield name, dict.fromkeys(placeholders_in(text, path), EXAMPLE), literal(tree, name) is not None
    for name, value in values.items():
        if name not in parts and is_prompt_name(name, path):
            for key, text in _entries(value, values):
                entry, examples = f"{name}.{key}", dict.fromkeys(placeholders_in(text, path), EXAMPLE)
                yield entry, examples, literal(tree, entry) is not None
    if re.search(rb"(?m)^from agents import", data):
        yield from ((f"{name}.instructions", {}, False) for name in values if _is_agent(values[name], values))
    for function in builders:
        if function.name not in parts:
            yield (
                function.name,
                dict.fromkeys((each.arg for each in required_parameters(function)), EXAMPLE),
                False,
            )


def _entries(value: ast.expr, values: dict[str, ast.expr]) -> Iterator[tuple[str, str]]:
    """Yields the key and the text of each prompt in a dictionary, unless that is one message."""
    pairs = zip(value.keys, value.values, strict=True) if isinstance(value, ast.Dict) else ()
    entries = {key.value: entry for key, entry in pairs if isinstance(key, ast.Constant)}
    for key, entry in entries.items() if "role" not in entries else ():
        text = _text_in(entry, values) if _builds_text(entry) else ""
        if isinstance(key, str) and re.fullmatch(r"\w+", key) and len(text.split()) >= LEAST_WORDS:
            yield key, text


def _is_agent(value: ast.expr, values: dict[str, ast.expr]) -> bool:
    """Whether it makes an agent of the OpenAI SDK, with its instructions written in the call."""
    if not (isinstance(value, ast.Call) and re.fullmatch(r"Agent(\[.*\])?", ast.unparse(value.func))):
        return False
    given = (each.value for each in value.keywords if each.arg == "instructions")
    return any(_builds_text(each) and len(_text_in(each, values).split()) >= LEAST_WORDS for each in given)


def _is_template(value: ast.expr) -> bool:
    return isinstance(value, ast.Call) and bool(_TEMPLATE_CLASS.fullmatch(ast.unparse(value.func)))


def _builds_text(value: ast.expr | None) -> bool:
    """Whether an expression is surely text or messages, as opposed to a client, a chain or a model's reply."""
    match value:
        case ast.Constant(str()) | ast.JoinedStr():
            return True
        case ast.BinOp(left, ast.Add() | ast.Mod(), right):
            return _builds_text(left) or _builds_text(right)
        case ast.Call(ast.Attribute(owner, "strip" | "lstrip" | "rstrip" | "join")):
            return _builds_text(owner)
        case ast.Call(ast.Attribute(attr="format")):
            return True
        case ast.Call(ast.Attribute(attr="dedent" | "cleandoc") | ast.Name("dedent" | "cleandoc"), [text]):
            return _builds_text(text)
        case ast.List([ast.Dict(keys), *_]):
            return any(isinstance(key, ast.Constant) and key.value == "role" for key in keys)
    return False


def _builds_prompt(function: ast.FunctionDef, all_are_prompts: bool, values: dict[str, ast.expr]) -> bool:
    """Whether a function takes only text, and ends by returning a prompt."""
    body = function.body[bool(ast.get_docstring(function)) :]
    returned = body[-1].value if body and isinstance(body[-1], ast.Return) else None
    is_named = all_are_prompts or re.search("prompt|messages", function.name)
    if not (returned and is_named and _builds_text(returned)) or function.name.startswith("_"):
        return False
    calls = (node.func for each in body for node in ast.walk(each) if isinstance(node, ast.Call))
    only_text = all(isinstance(call, ast.Attribute) and hasattr("", call.attr) for call in calls)
    takes_text = all(
        not each.annotation or ast.unparse(each.annotation) == "str" for each in required_parameters(function)
    )
    parameters = {each.arg for each in required_parameters(function)}
    reads_inside = any(
        isinstance(node.value, ast.Name)
        and node.value.id in parameters
        and not hasattr("", getattr(node, "attr", ""))
        for node in ast.walk(function)
        if isinstance(node, ast.Attribute | ast.Subscript)
    )
    is_long = len(_text_in(returned, values).split()) >= LEAST_WORDS
    return only_text and takes_text and is_long and not reads_inside and not function.decorator_list


def required_parameters(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[ast.arg]:
    args = function.args
    positional = [*args.posonlyargs, *args.args]
    by_keyword = (
        each for each, default in zip(args.kwonlyargs, args.kw_defaults, strict=True) if not default
    )
    return [*positional[: len(positional) - len(args.defaults)], *by_keyword]


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _text_in(value: ast.expr, values: dict[str, ast.expr]) -> str:
    """Returns the literal text in an expression, and in the constants that it names."""
    nodes = (value, *(values[name] for name in sorted(_names_in(value)) if name in values))
    found = (each.value for node in nodes for each in ast.walk(node) if isinstance(each, ast.Constant))
    return "\n".join(text for text in found if isinstance(text, str))
