"""Dotprompt's `.prompt`, which Genkit uses: YAML front matter, then a Handlebars template."""

import re
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.project.cases import Case
from evalsieve.project.formats.dotprompt_messages import HELPERS, split_messages, with_history
from evalsieve.project.formats.inputs import Input, Inputs
from evalsieve.project.formats.partials import read_partials
from evalsieve.project.formats.picoschema import NamedSchema, to_json_schema
from evalsieve.project.formats.settings import chat_params, mapping, parse_front_matter
from evalsieve.project.prompt_file import PromptFile, Rendered, Source
from evalsieve.project.templating.handlebars import Handlebars, parse, variable_types
from evalsieve.schema import as_list

_OPENING = re.compile(r"(?:(?:#.*|[ \t\r]*)\n)*?---[ \t\r]*\n")
_CLOSING = re.compile(r"^---[ \t\r]*$", re.MULTILINE)
_NOT_SENT = ("version", "apiKey", "location")  # these choose the model and the account


def read(source: Source) -> PromptFile:
    path = source.path
    settings, body = _split(source.text, path)
    nodes = parse(body, path)
    partials = read_partials(source, nodes)
    template = Handlebars(path, nodes, {name: each for name, (_, each) in partials.items()}, HELPERS)
    declared = _declared(mapping(settings.get("input"), path, "`input`"), path)
    in_partials = [node for _, partial in partials.values() for node in partial]
    used = {name: Input(optional=True) for name, _ in variable_types(in_partials, HELPERS)}
    used |= {name: Input(kind, optional=bool(declared)) for name, kind in variable_types(nodes, HELPERS)}
    inputs = Inputs(used | declared, path, body)

    def render(case: Case) -> Rendered:
        context = {name[1:]: value for name, value in case.vars.items() if name.startswith("@")}
        case = replace(case, vars={name: value for name, value in case.vars.items() if name[:1] != "@"})
        history = case.input if isinstance(case.input, list) else []
        messages, has_input = inputs.render(
            case, lambda values: with_history(split_messages(template.render(values, context), path), history)
        )
        return Rendered(messages, has_input or bool(history))

    config = mapping(settings.get("config"), path, "`config`")
    params = chat_params({key: value for key, value in config.items() if key not in _NOT_SENT})
    if choice := settings.get("toolChoice"):
        params["tool_choice"] = choice
    schema_name = None
    try:
        params |= _response_format(mapping(settings.get("output"), path, "`output`"), path)
    except NamedSchema as error:
        schema_name = str(error)
    provider, _, model = str(settings.get("model") or "").partition("/")
    tools = [_tool(mapping(tool, path, "a tool"), path) for tool in as_list(settings.get("toolDefs") or [])]
    named = [str(name) for name in as_list(settings.get("tools") or [])]
    return PromptFile(
        [],
        is_chat=True,
        render=render,
        params=params,
        tools=tools,
        tool_names=named and [*named, *(tool["name"] for tool in tools)],
        schema_name=schema_name,
        model=str(config.get("version") or model or provider) or None,
        provider=provider if model else None,
        samples=[inputs.sample()],
        uses=sorted({file for file, _ in partials.values()}),
    )


def _split(text: str, path: str) -> tuple[dict[str, Any], str]:
    """Returns the front matter and the template. Only a template with front matter is trimmed."""
    if not (opening := _OPENING.match(text)):
        return {}, text
    if not (closing := _CLOSING.search(text, opening.end())):
        raise InputError(f"{path}: the front matter never ends. Close it with a line of `---`.")
    settings = parse_front_matter(text[opening.end() : closing.start()], path, opening[0].count("\n"))
    return settings, text[closing.end() :].strip()


def _declared(settings: dict[str, Any], path: str) -> dict[str, Input]:
    """Returns the inputs of the schema and the defaults. A schema that code defines declares none."""
    schema: dict[str, Any] = {}
    with suppress(NamedSchema):
        schema = _schema(settings.get("schema"), path)
    inputs = {}
    for name, field in mapping(schema.get("properties"), path, "`properties`").items():
        known = field if isinstance(field, dict) else {"type": field}
        required = name in as_list(schema.get("required"))
        example = next(iter(as_list(known.get("enum") or [])), None) if required else None
        kind = str(as_list(known.get("type") or "")[0])
        inputs[name] = Input(kind, example=example, required=required, optional=not required)
    for name, default in mapping(settings.get("default"), path, "`input.default`").items():
        inputs[name] = replace(inputs.get(name, Input()), default=default)
    return inputs


def _schema(written: Any, path: str) -> dict[str, Any]:
    try:
        return to_json_schema(written) if written else {}
    except ValueError as error:
        raise InputError(f"{path}: a schema is not valid: {error}. Correct it.") from None


def _response_format(output: dict[str, Any], path: str) -> dict[str, Any]:
    kind = output.get("format") or ("json" if output.get("schema") else "text")
    if kind == "text":
        return {}
    if kind not in ("json", "array"):
        raise InputError(
            f"{path}: Genkit itself writes the instructions for `output.format: {kind}`. "
            "Gate the code that loads the prompt with a `python`, `javascript` or `command` target."
        )
    if not (schema := _schema(output.get("schema"), path)):
        return {"response_format": {"type": "json_object"}}
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "output", "schema": schema}}}


def _tool(written: dict[str, Any], path: str) -> dict[str, Any]:
    if "name" not in written:
        raise InputError(f"{path}: a tool in `toolDefs` needs a `name`.")
    tool = {key: written[key] for key in ("name", "description") if key in written}
    return tool | ({"parameters": written["inputSchema"]} if written.get("inputSchema") else {})
