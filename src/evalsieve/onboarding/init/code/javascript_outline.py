"""Outlines a JavaScript or TypeScript file."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from evalsieve.impact.languages.typescript.parse import children, descendants, line, text, unwrap
from evalsieve.onboarding.init.code.javascript_module import (
    FUNCTIONS,
    Module,
    callee,
    field,
    own_nodes,
    properties,
    required_parameters,
    returned,
)
from evalsieve.onboarding.init.code.outline import (
    MODEL_PATH,
    TARGET_PARAMETERS,
    TEXT_ATTRIBUTES,
    TEXT_METHODS,
    Definition,
    Outline,
    is_model_call,
    is_question,
)

_TEXT_TYPE = re.compile(r": *(string|(Promise|AsyncGenerator|AsyncIterable)<string\b[^\[]*>)")
# A target may return the AI SDK's own result.
_READ_AS_TEXT = ("generateText", "streamText", "generateObject", "streamObject")


def outline(module: Module) -> Outline:
    definitions = []
    for name, value in module.values.items():
        nodes = list(descendants(value))
        names = (text(node) for node in nodes if node.type in ("identifier", "shorthand_property_identifier"))
        found = Definition(
            module.path,
            name,
            frozenset(module.imports.get(each, each) for each in names),
            next((line(node) for node in nodes if _calls_model(node, module.packages)), 0),
            handler="route" if module.exports.get(name) == "POST" else None,
        )
        if value.type in FUNCTIONS and (returns := tuple(_returns(value))):
            found = found._replace(returns=returns)
            if name in module.exports:
                key = "" if found.handler else _question_key(value)
                found = found._replace(question=key or _question(value), takes_object=bool(key))
        definitions.append(found._replace(export=module.exports.get(name, "")))
    return Outline(definitions, set(module.imports.values()))


def _calls_model(node: Node, packages: set[str]) -> bool:
    if node.type == "call_expression":
        return is_model_call(callee(node), packages)
    return node.type == "string_fragment" and bool(MODEL_PATH.search(text(node)))


def _question(function: Node) -> str:
    if not (parameters := required_parameters(function)) or not (first := parameters[0]).name:
        return ""
    others = {name for each in parameters[1:] for name in dict(properties(each.node)) or [each.name]}
    if others - TARGET_PARAMETERS:
        return ""
    return first.name if is_question(first.name, first.type == "string" if first.type else None) else ""


def _question_key(function: Node) -> str:
    """Returns `query` for `f({ query, limit = 3 })`: the only key that must be given, if it is a question."""
    parameters = required_parameters(function)
    if len(parameters) != 1 or (only := parameters[0]).node.type != "object_pattern":
        return ""
    keys = [key for key, _ in properties(only.node) if not re.search(rf"\b{re.escape(key)}\?", only.type)]
    return keys[0] if len(keys) == 1 and is_question(keys[0], None) else ""


def _returns(function: Node) -> Iterator[bool | str]:
    if _TEXT_TYPE.fullmatch(text(field(function, "return_type"))):
        yield True
        return
    kinds: dict[str, bool | str] = {}
    for node in own_nodes(function):
        if (
            node.type == "variable_declarator"
            and (name := field(node, "name"))
            and (value := field(node, "value"))
        ):
            kinds |= {text(local): key in TEXT_ATTRIBUTES for key, local in properties(name)}
            kinds[text(name)] = _kind(value)
    for value in returned(function):
        yield kinds.get(text(value), False) if value.type == "identifier" else _kind(value)


def _kind(value: Node) -> bool | str:
    match (value := unwrap(value)).type:
        case "await_expression" | "binary_expression":
            return _kind(children(value)[0])
        case "ternary_expression":
            return _kind(children(value)[1])
        case "member_expression":
            return text(field(value, "property")) in TEXT_ATTRIBUTES
        case "object":
            return "output" in dict(properties(value))
        case "call_expression":
            receiver, _, name = callee(value).rpartition(".")
            if name == "slice":  # lists have it too
                return receiver.rpartition(".")[2] in (*TEXT_METHODS, *TEXT_ATTRIBUTES)
            return name in (*TEXT_METHODS, *_READ_AS_TEXT) or name
    return value.type in ("string", "template_string")
