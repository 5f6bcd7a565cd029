"""Handlebars, by Dotprompt's own engine, within the limits on rendering."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from dotpromptz_handlebars import (
    Block,
    HelperFn,
    HelperOptions,
    InlinePartial,
    Mustache,
    Node,
    Partial,
    PartialBlock,
)
from dotpromptz_handlebars._compiler import _lookup_helper
from dotpromptz_handlebars._render import _apply_indent, compile_template, render_program

from evalsieve.errors import InputError
from evalsieve.project.templating.budget import Budget, OverLimit, refuse_size

_METER = " meter"  # a helper that no template can name
_SAME_SCOPE = ("if", "unless", "ifEquals", "unlessEquals")


def parse(source: str, path: str) -> list[Node]:
    try:
        return compile_template(source)
    except (ValueError, IndexError, RecursionError) as error:
        raise InputError(
            f"{path}: not valid Handlebars ({error}). Write literal braces as `\\{{{{`."
        ) from None


def partial_names(nodes: list[Node]) -> Iterator[str]:
    """Yields the name of each partial that the template includes. A computed one starts with `(`."""
    for node in nodes:
        if isinstance(node, Partial | PartialBlock):
            yield node.name
        yield from partial_names([*getattr(node, "body", ()), *getattr(node, "inverse", ())])


def variable_types(nodes: list[Node], helpers: Mapping[str, HelperFn]) -> Iterator[tuple[str, str]]:
    """Yields each variable that the template reads, with its JSON type where its use shows that."""
    for node in nodes:
        words: list[str] = []
        if isinstance(node, Mustache | Block):
            call = node.call
            words = [*call["args"], *call["hash"].values()] or [call["name"]]
        elif isinstance(node, Partial | PartialBlock):
            words = [node.context_path or "", *node.hash.values()]
        kind = (
            {"each": "array", "with": "object"}.get(node.call["name"], "") if isinstance(node, Block) else ""
        )
        for word in words:
            match = re.fullmatch(r"(?:@root\.|this\.)?([^\W\d][\w-]*)([./].+)?", word)
            if match and match[1] not in (*helpers, "this", "true", "false", "null"):
                yield match[1], "object" if match[2] else kind
        if isinstance(node, Block):
            body = node.body if node.call["name"] in _SAME_SCOPE else []
            yield from variable_types([*body, *node.inverse], helpers)


class Handlebars:
    """A parsed template with its partials. As in Dotprompt, nothing is escaped."""

    def __init__(
        self,
        path: str,
        nodes: list[Node],
        partials: Mapping[str, list[Node]],
        helpers: Mapping[str, HelperFn],
    ) -> None:
        self._path, self._nodes = path, _metered(nodes)
        self._partials = {name: _metered(partial) for name, partial in partials.items()}
        self._helpers = {**helpers, "lookup": _lookup_helper, "log": lambda *_: ""}

    def render(self, values: dict[str, Any], data: dict[str, Any]) -> str:
        """`data` is what `{{@name}}` reads."""
        budget = Budget()
        helpers: dict[str, HelperFn] = {**self._helpers, _METER: _meter(budget)}
        try:
            text = render_program(
                self._nodes,
                values,
                data=data,
                helpers=helpers,
                partials=self._partials,
                escape_html=False,
                strict=False,
            )
            return str(budget.built(text))
        except OverLimit as error:
            raise InputError(f"{self._path}: {error} Simplify the template.") from None
        except RecursionError:
            raise InputError(f"{self._path}: it nests too deeply. Does a partial include itself?") from None
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{self._path}: {error}. Keep partials in `_NAME.prompt` files. If your code defines a helper "
                "or a partial, gate that code with a `python`, `javascript` or `command` target."
            ) from None


def _meter(budget: Budget) -> Callable[[list[Any], HelperOptions], str]:
    def meter(args: list[Any], options: HelperOptions) -> str:
        budget.step()
        text = str(options.fn())
        for indent in args:
            refuse_size(text.count("\n") * len(indent))
            text = _apply_indent(text, indent)
        return str(budget.built(text))

    return meter


def _metered(nodes: list[Node]) -> list[Node]:
    """Wraps each node in a block that counts it, since the engine has no hook for that."""
    wrapped: list[Node] = []
    for node in nodes:
        inner: dict[str, Any] = {
            key: _metered(getattr(node, key)) for key in ("body", "inverse") if hasattr(node, key)
        }
        call: dict[str, Any] = {"name": _METER, "args": [], "hash": {}, "params": []}
        if isinstance(node, Partial) and node.indent:  # the meter indents, once it knows the size
            call["args"], inner["indent"] = [f'"{node.indent}"'], ""
        node = replace(node, **inner)
        wrapped.append(node if isinstance(node, InlinePartial) else Block(call, [node], []))
    return wrapped
