"""Finds the prompts in JavaScript and TypeScript: by their names, and by what model calls take as system prompt."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tree_sitter import Node

from evalsieve.impact.languages.typescript.parse import (
    children,
    descendants,
    line,
    string_parts,
    string_value,
    text,
    unwrap,
)
from evalsieve.onboarding.init.code.javascript_examples import NoExample, example_arguments
from evalsieve.onboarding.init.code.javascript_module import (
    FUNCTIONS,
    Module,
    callee,
    field,
    properties,
    returned,
)
from evalsieve.onboarding.init.code.prompt_names import LEAST_WORDS, is_prompt_name, placeholders_in
from evalsieve.project.variables import EXAMPLE

_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "systemPrompt")
_OTHER_BRACE = re.compile(r"(?<!\{)\{(?![{%]|\w+\})")
_STRINGS = ("string", "template_string")
_TEXT_CALLS = ("trim", "trimStart", "trimEnd", "join", "replace", "replaceAll", "concat", "filter")
_TAGS = ("dedent", "outdent", "stripIndent", "stripIndents", "oneLine", "String.raw")


class JavascriptPrompts(NamedTuple):
    found: dict[str, dict[str, Any]]  # example variables, by `path:export`
    refused: dict[str, str]  # why a prompt can get no suite, by its place


def javascript_prompts(modules: list[Module]) -> JavascriptPrompts:
    systems = [(module, value) for module in modules for value in _system_prompts(module)]
    names = ((module, callee(value) or text(value)) for module, value in systems)
    sent = {module.imports.get(name, name) for module, name in names}
    prompts = JavascriptPrompts({}, {})
    for module in modules:
        _add_exports(prompts, module, sent)
    members = {value for module in modules for _, value in _members(module)}
    for module, value in systems:
        if (
            value.type in _STRINGS
            and value not in members
            and len(_text_in(value, module).split()) >= LEAST_WORDS
        ):
            why = (
                "The prompt is written inside the call. Export it as a constant, and point `prompt:` at that."
            )
            prompts.refused[f"{module.path}:{line(value)}"] = why
    return prompts


def _system_prompts(module: Module) -> Iterator[Node]:
    """Yields each `system:` in a call's options, and the content of each system message."""
    for node in descendants(module.root):
        if node.type == "object":
            options = dict(properties(node))
            if node.parent and node.parent.type == "arguments":
                yield from (options[key] for key in _SYSTEM_KEYS if key in options)
            if string_value(options.get("role")) in ("system", "developer") and "content" in options:
                yield options["content"]


def _add_exports(prompts: JavascriptPrompts, module: Module, sent: set[str]) -> None:
    """Adds a module's exported prompts, without those that are only parts of others."""
    candidates = {
        name: value
        for name, value in module.values.items()
        if (name in sent or is_prompt_name(name, module.path)) and _is_prompt(value, module)
    }
    usable = {name: _variables(value, module) for name, value in candidates.items() if name in module.exports}
    parts = {
        text(node)
        for name, variables in usable.items()
        for node in descendants(candidates[name])
        if not isinstance(variables, str) and node.type == "identifier" and text(node) != name
    }
    for name in (name for name in candidates if name in sent or name not in parts):
        reference = f"{module.path}:{module.exports.get(name, name)}"
        variables = usable.get(name, "It is not exported. Export it, and point `prompt:` at it.")
        if not isinstance(variables, str):
            prompts.found[reference] = variables
        elif name in sent or is_prompt_name(name, ""):
            prompts.refused[reference] = variables
    for member, value in _members(module):
        if _is_prompt(value, module) and not isinstance(variables := _variables(value, module), str):
            prompts.found[f"{module.path}:{member}"] = variables


def _members(module: Module) -> Iterator[tuple[str, Node]]:
    """Yields the entries of exported objects of prompts, and the instructions of the OpenAI SDK's agents."""
    for name, export in module.exports.items():
        if (value := module.values.get(name)) is None:
            continue
        entries = (
            dict(properties(value)) if value.type == "object" and is_prompt_name(name, module.path) else {}
        )
        if text(field(value, "constructor")) == "Agent" and "@openai/agents" in module.packages:
            options = (pair for each in children(field(value, "arguments")) for pair in properties(each))
            entries = {key: each for key, each in options if key == "instructions" and each.type in _STRINGS}
        for key, entry in entries.items() if "role" not in entries else ():
            if key.isidentifier() and key not in ("description", "title"):
                yield f"{export}.{key}", entry


def _is_prompt(value: Node, module: Module) -> bool:
    results = returned(value) if value.type in FUNCTIONS else [value]
    is_text = bool(results) and all(_builds_text(each, module) for each in results)
    return is_text and len(_text_in(value, module).split()) >= LEAST_WORDS


def _builds_text(value: Node, module: Module) -> bool:
    """Whether an expression is surely text or messages, as opposed to a client, a component or a model's reply."""
    inner = children(value := unwrap(value))
    match value.type:
        case "binary_expression":
            return text(field(value, "operator")) == "+" and any(_builds_text(each, module) for each in inner)
        case "ternary_expression":
            return _builds_text(inner[1], module)
        case "array":
            return bool(inner) and "role" in dict(properties(inner[0]))
        case "call_expression":
            name, owner = callee(value), field(inner[0], "object")
            is_method = name.rpartition(".")[2] in _TEXT_CALLS and owner is not None
            is_on_text = owner is not None and (name.endswith("join") or _builds_text(owner, module))
            return name in _TAGS or "PromptTemplate.from" in name or (is_method and is_on_text)
    return value.type in _STRINGS


def _variables(value: Node, module: Module) -> dict[str, Any] | str:
    """Returns example variables for a prompt, or else why it can get no suite."""
    if value.type not in FUNCTIONS:
        written = _text_in(value, module)  # with other braces it is no template, and is sent as it is
        return (
            {}
            if _OTHER_BRACE.search(written)
            else dict.fromkeys(placeholders_in(written, module.path), EXAMPLE)
        )
    if any(node.type == "await_expression" for node in descendants(value)):
        return "It may need a service. Point `prompt:` at it, if it can run in CI."
    try:
        return example_arguments(value, module)
    except NoExample as error:
        return f"Point `prompt:` at it, and give the cases `vars`: a value for `{error}` cannot be guessed."


def _text_in(value: Node, module: Module) -> str:
    """Returns the literal text in an expression, and in the constants that it names."""
    named = (module.values.get(text(node)) for node in descendants(value) if node.type == "identifier")
    nodes = (node for each in dict.fromkeys((value, *filter(None, named))) for node in descendants(each))
    literals = (string_parts(node) for node in nodes if node.type in _STRINGS)
    return "\n".join("".join(part for part in parts if isinstance(part, str)) for parts in literals)
