"""The tools and outputs of Prompty 2, which lists properties where JSON Schema has a mapping."""

from typing import Any

from evalsieve.errors import InputError
from evalsieve.project.formats.settings import mapping

Json = dict[str, Any]
_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array", "object")}
_TYPES["float"] = "number"
_KINDS = {bool: "boolean", int: "integer", float: "float", str: "string"}


def by_name(written: Any, path: str) -> dict[str, Json]:
    """Returns a collection that is written as a list or as a mapping. A bare value in one is an example."""
    if isinstance(written, dict) and isinstance(written.get("properties"), list):
        written = written["properties"]
    if isinstance(written, list):
        return {str(mapping(item, path, "an item of a list").get("name")): item or {} for item in written}
    return {
        name: item if isinstance(item, dict) else {"kind": _KINDS.get(type(item), ""), "example": item}
        for name, item in mapping(written, path, "a list of inputs, outputs or tools").items()
    }


def tools(written: Any, path: str) -> list[Json]:
    return [_tool(name, tool, path) for name, tool in by_name(written, path).items()]


def response_format(outputs: Any, path: str) -> Json:
    schema = _object(by_name(outputs, path), True, path)
    required = schema.pop("required", [])
    schema |= {"additionalProperties": False, "required": required}
    return {
        "type": "json_schema",
        "json_schema": {"name": "structured_output", "strict": True, "schema": schema},
    }


def _tool(name: str, written: Json, path: str) -> Json:
    if written.get("kind") != "function":
        raise InputError(
            f"{path}: the tool `{name}` is of kind `{written.get('kind')}`, which only your application can "
            "describe to the model. Gate the code that loads the prompt "
            "with a `python`, `javascript` or `command` target."
        )
    strict, bound = bool(written.get("strict")), by_name(written.get("bindings"), path)
    tool: Json = {"name": name} | (
        {"description": written["description"]} if written.get("description") else {}
    )
    if parameters := by_name(written.get("parameters"), path):
        free = {key: each for key, each in parameters.items() if key not in bound}
        tool["parameters"] = _object(free, strict, path) | ({"additionalProperties": False} if strict else {})
    return tool | ({"strict": True} if strict else {})


def _object(properties: dict[str, Json], strict: bool, path: str) -> Json:
    """A strict schema requires every property, so an optional one may be null instead."""
    schemas = {
        name: _schema(each, strict, path, nullable=strict and not each.get("required"))
        for name, each in properties.items()
    }
    required = [name for name, each in properties.items() if strict or each.get("required")]
    return {"type": "object", "properties": schemas} | ({"required": required} if required else {})


def _schema(written: Any, strict: bool, path: str, nullable: bool = False) -> Json:
    field: Json = written if isinstance(written, dict) else {"kind": _KINDS.get(type(written))}
    kind = str(field.get("kind"))
    schema: Json = {"type": _TYPES[kind]} if kind in _TYPES else {}
    if field.get("description"):
        schema["description"] = field["description"]
    if isinstance(field.get("enumValues"), list) and field["enumValues"]:
        schema["enum"] = field["enumValues"]
    if kind == "array":
        schema["items"] = _schema(field.get("items") or {"kind": "string"}, strict, path)
    elif kind == "object":
        schema |= _object(by_name(field.get("properties"), path), strict, path) | {
            "additionalProperties": False
        }
    elif kind == "union":
        if not isinstance(field.get("anyOf"), list):
            raise InputError(f"{path}: a property of kind `union` needs a list in `anyOf`.")
        schema["anyOf"] = [_schema(branch, strict, path) for branch in field["anyOf"]]
    return _or_null(schema) if nullable or field.get("nullable") else schema


def _or_null(schema: Json) -> Json:
    if "type" in schema:
        schema["type"] = [schema["type"], "null"]
    elif schema:
        schema["anyOf"] = [*schema.get("anyOf", [dict(schema)]), {"type": "null"}]
    if None not in schema.get("enum", [None]):
        schema["enum"] = [*schema["enum"], None]
    return schema
