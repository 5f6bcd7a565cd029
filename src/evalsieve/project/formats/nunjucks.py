"""Renders Nunjucks templates: in Jinja's sandbox, with JavaScript's rules for missing values, truth and printing."""

import json
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote

from jinja2 import ChainableUndefined, Template, TemplateSyntaxError, Undefined, meta, nodes

from evalsieve.errors import InputError
from evalsieve.project.renderer import is_template, map_strings
from evalsieve.project.templating.budget import Budget
from evalsieve.project.templating.sandbox import Sandbox

_TAG = re.compile(r"\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}|(\{\{.*?\}\}|\{%.*?%\})", re.DOTALL)
_UNCLOSED = re.compile(r"\{%[^%\n]*$|\{\{[^}\n]*$|\{#[^#\n]*$", re.MULTILINE)
_STRING = r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_SPELLINGS = (
    (r"\belseif\b", "elif"),
    (r"([=!]=)=", r"\1"),
    (r"\bnull\b", "none"),
    (r"(?<!\bloop)\.length\b", "|length"),
    (r"(\bfor\s+\w+\s*,\s*\w+\s+in\s+[\w.]+)", r"\1|_pairs"),
)
_SHARED_FILTERS = frozenset(
    {"abs", "capitalize", "d", "default", "first", "int", "join", "last", "length", "lower", "replace"}
    | {"safe", "string", "trim", "upper"}
)
_SUPPLIED = {
    "env": "promptfoo fills `env` from the environment, which never reaches a prompt here. Use a variable.",
    "_conversation": "`_conversation` chains tests together. Write one case with `turns` instead.",
}


def render(value: Any, variables: Mapping[str, Any]) -> Any:
    """Returns JSON data with each string in it rendered. Raises InputError for what Jinja would do differently."""
    return map_strings(value, lambda text: _render(text, variables) if is_template(text) else text)


def variables_of(source: str) -> frozenset[str]:
    return _compiled(source)[1]


def is_unclosed(text: str) -> bool:
    """promptfoo sends a prompt as it is when a tag is still open at the end of a line."""
    return bool(_UNCLOSED.search(text)) and not re.search(r"\{%\s*endraw", text)


def dump(value: Any, indent: int | None = None) -> str:
    """As JSON.stringify writes a value."""
    if isinstance(value, Undefined):
        return ""
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=(",", ": " if indent else ":"))


def printed(value: Any) -> str:
    """As JavaScript turns a value into text."""
    if value is None or isinstance(value, Undefined):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return ",".join(map(printed, value))
    if isinstance(value, dict):
        raise InputError('it prints a mapping, which promptfoo sends as "[object Object]": add `| dump`')
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _render(source: str, variables: Mapping[str, Any]) -> str:
    template, named = _compiled(source)
    for name in sorted(named & _SUPPLIED.keys() - variables.keys()):
        raise InputError(_SUPPLIED[name])
    try:
        _environment().budget = Budget()
        return template.render({k: _as_in_javascript(v) for k, v in variables.items() if k in named})
    except Exception as error:  # a template can raise anything
        raise InputError(f"a template cannot be rendered ({error}). Rewrite it.") from None


class _Array(list[Any]):
    def __bool__(self) -> bool:
        return True


class _Object(dict[str, Any]):
    def __bool__(self) -> bool:
        return True


def _as_in_javascript(value: Any) -> Any:
    if isinstance(value, list):
        return _Array(map(_as_in_javascript, value))
    if isinstance(value, dict):
        return _Object({key: _as_in_javascript(item) for key, item in value.items()})
    return value


_OWN_FILTERS: dict[str, Any] = {
    "dump": dump,
    "load": lambda text: _as_in_javascript(json.loads(text)),
    "title": lambda value: " ".join(word.capitalize() for word in printed(value).split(" ")),
    "urlencode": lambda value: quote(printed(value), safe="!*'()"),
    "_pairs": lambda value: list(value.items()) if isinstance(value, dict) else value,
}


class _Nunjucks(Sandbox):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """`order.items` is a key, never a method of `dict`."""
        if isinstance(obj, dict):
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        return super().getattr(obj, attribute)


@cache
def _environment() -> _Nunjucks:
    environment = _Nunjucks(printed, undefined=ChainableUndefined, keep_trailing_newline=True)
    environment.filters |= _OWN_FILTERS
    return environment


def _respelled(tag: re.Match[str]) -> str:
    pieces = re.split(_STRING, tag[0])
    for pattern, spelling in _SPELLINGS if tag[1] else ():
        pieces[::2] = [re.sub(pattern, spelling, piece) for piece in pieces[::2]]
    return "".join(pieces)


@lru_cache(maxsize=4096)
def _compiled(source: str) -> tuple[Template, frozenset[str]]:
    """Returns the template, and the variables that it names."""
    source = _TAG.sub(_respelled, source)
    try:
        tree = _environment().parse(source)
        filters = {applied.name for applied in tree.find_all(nodes.Filter)}
        for name in sorted(filters - _SHARED_FILTERS - _OWN_FILTERS.keys()):
            raise InputError(f"the filter `{name}` is missing or differs in Jinja. Use a variable instead.")
        if any(tree.find_all((nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport))):
            raise InputError("this template loads another. Paste that in, or read it into a variable.")
        return _environment().from_string(source), frozenset(meta.find_undeclared_variables(tree))
    except (TemplateSyntaxError, RecursionError) as error:
        raise InputError(f"this template is not valid Jinja ({error}). Rewrite it.") from None
