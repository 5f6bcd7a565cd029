"""Works out how a route takes a question and returns its answer."""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tree_sitter import Node

from evalsieve.impact.languages.typescript.parse import descendants, text, unwrap
from evalsieve.onboarding.init.code.entry_points import EntryPoint
from evalsieve.onboarding.init.code.javascript_module import Module, field, properties
from evalsieve.onboarding.init.code.outline import is_question
from evalsieve.onboarding.init.code.python_prompts import required_parameters
from evalsieve.project.formats.python_source import parse_module

_READS_BODY = re.compile(r"await (\w+\.)?(req|request)\w*\.json\(\)")
_ANSWER_KEYS = ("answer", "response", "reply", "output", "text", "content", "completion", "result", "data")
_NOT_THE_BODY = re.compile(r"Request|Response|BackgroundTasks")


class Signature(NamedTuple):
    """The keys that a route reads, and its source."""

    keys: dict[str, bool]  # of its JSON body, and whether each is required
    source: str
    is_query: bool = False  # the keys are the URL's parameters, and it has no body

    @property
    def method(self) -> str:
        return "get" if re.search(r"(?m)^@[\w.]+\.get\(", self.source) else "post"

    @property
    def question(self) -> str | None:
        """The key that takes a case's input."""
        fitting = (key for key in self.keys if key == "messages" or is_question(key, None))
        return min(fitting, key=lambda key: (not self.keys[key], key != "messages"), default=None)

    @property
    def unknown(self) -> list[str]:
        """The other keys that need a value."""
        return [key for key, is_required in self.keys.items() if is_required and key != self.question]

    @property
    def answer(self) -> str | None:
        """The key of the answer, if the route plainly returns JSON that has one."""
        returned = " ".join(re.findall(r"\breturn\b[^{(\n]*[({][^})]*", self.source))
        found = (key for key in _ANSWER_KEYS if re.search(rf"""[{{(,]\s*["']?{key}["']?\s*[:=]""", returned))
        return None if re.search("Stream|EventSource", returned) else next(found, None)


def javascript_signature(module: Module, name: str) -> Signature:
    function = next(module.values[local] for local, export in module.exports.items() if export == name)
    nodes = list(descendants(function))
    assigned = [
        (target, text(unwrap(value)))
        for node in nodes
        if node.type == "variable_declarator"
        and (target := field(node, "name"))
        and (value := field(node, "value"))
    ]
    bodies = {text(target) for target, value in assigned if _READS_BODY.fullmatch(value)}
    keys = {
        key: True
        for target, value in assigned
        if value in bodies or _READS_BODY.fullmatch(value)
        for key, _ in properties(target)
    }
    for node in nodes:
        if node.type == "member_expression" and text(field(node, "object")) in bodies:
            keys.setdefault(text(field(node, "property")), not _has_fallback(node))
    return Signature(keys, text(function))


def _has_fallback(node: Node) -> bool:
    """Whether the value is in a comparison, a condition or before `??`, and so may be absent."""
    return bool(node.parent and node.parent.type in ("binary_expression", "ternary_expression"))


def python_signature(entry: EntryPoint, files: Mapping[str, bytes]) -> Signature:
    trees = {path: parse_module(files[path]) for path in {path for path, _ in entry.uses}}
    used = {
        node.name: node
        for path, tree in sorted(trees.items())
        for node in (tree.body if tree else ())
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        and (path, node.name) in entry.uses
        and (node.name != entry.name or path == entry.path)
    }
    function = used[entry.name]
    assert not isinstance(function, ast.ClassDef)
    source, parameters = ast.unparse(function), required_parameters(function)
    types = {each.arg: ast.unparse(each.annotation) if each.annotation else "str" for each in parameters}
    for model in (used.get(name) for name in types.values()):
        if isinstance(model, ast.ClassDef):
            return Signature(dict(_fields(model, used)), source)
    own = {name: True for name, kind in types.items() if not _NOT_THE_BODY.fullmatch(kind)}
    if own or not (body := re.search(r"(\w+) = await \w+\.json\(\)", source)):
        return Signature(own if set(map(types.get, own)) == {"str"} else {}, source, is_query=True)
    read = re.findall(rf"\b{body[1]}(\[|\.get\()'(\w+)'", source)
    return Signature({key: how == "[" for how, key in read}, source)


def _fields(model: ast.ClassDef, used: Mapping[str, ast.stmt]) -> Iterator[tuple[str, bool]]:
    """Yields each field of a Pydantic model, and whether it is required."""
    for base in (used.get(ast.unparse(each)) for each in model.bases):
        if isinstance(base, ast.ClassDef) and base is not model:
            yield from _fields(base, used)
    for node in model.body:
        if isinstance(node, ast.AnnAssign):
            default = ast.unparse(node.value) if node.value else "Field()"
            is_required = re.match(r"Field\((\.\.\.|\)|\w+=)", default) and not re.search(
                r"\bdefault\w*=", default
            )
            yield ast.unparse(node.target), bool(is_required)
