"""Finds an application's evident entry points: the outermost functions that turn one text into a model's answer."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from evalsieve.impact.edges import breadth_first
from evalsieve.impact.index import nearest
from evalsieve.onboarding.init.code.outline import Definition, Handler, Outline

_NOT_THE_APPLICATION = re.compile(r"(^|/)(examples?|scripts?|notebooks?|tools)(/|\.\w+$)")
_MAX_DEPTH = 10


class EntryPoint(NamedTuple):
    path: str
    name: str
    returns_text: bool  # or a mapping with `output`; only then can it be a target
    uses: set[tuple[str, str]]  # the path and name of each definition that it reaches
    model_call: str  # the nearest, as `path:line`
    handler: Handler | None
    key: str  # under which it takes the question, if it takes an object


def find_entry_points(outlines: Mapping[str, Outline], takes_object: bool) -> list[EntryPoint]:
    """Returns the entry points among one language's files. A name is followed to another file only if imported."""
    definitions = {
        f"{each.path}:{each.name}": each for found in outlines.values() for each in found.definitions
    }
    files_with: dict[str, list[str]] = {}
    for each in definitions.values():
        files_with.setdefault(each.name, []).append(each.path)

    def resolve(name: str, path: str) -> list[str]:
        if path in files_with.get(name, ()):
            return [f"{path}:{name}"]
        files = nearest(files_with.get(name, []), path) if name in outlines[path].imported else []
        return [f"{file}:{name}" for file in files]

    @cache
    def used_by(key: str) -> list[str]:
        return [
            used
            for name in sorted(definitions[key].mentions)
            for used in resolve(name, definitions[key].path)
        ]

    def returns_text(each: Definition, depth: int = 0) -> bool:
        called = (key for kind in each.returns if isinstance(kind, str) for key in resolve(kind, each.path))
        is_passed_on = depth < _MAX_DEPTH and any(returns_text(definitions[key], depth + 1) for key in called)
        return False not in each.returns and (
            is_passed_on or all(kind is True for kind in each.returns or [""])
        )

    candidates = (
        key
        for key, each in definitions.items()
        if (each.question or each.handler)
        and each.takes_object == takes_object
        and not _NOT_THE_APPLICATION.search(each.path)
    )
    reached = {
        key: [definitions[used] for used in breadth_first([key], used_by).came_from] for key in candidates
    }
    reached = {key: used for key, used in reached.items() if any(each.model_call for each in used)}
    functions = _outermost([used for used in reached.values() if not used[0].handler])
    functions = [used for used in functions if not _is_plain_wrapper(used[0], used[1:])]
    # A handler needs an adapter, so it counts only if it leads to no function that needs none.
    targets = {used[0] for used in functions if returns_text(used[0])}
    handlers = _outermost([used for used in reached.values() if used[0].handler and targets.isdisjoint(used)])
    behind_handlers = {each for used in handlers for each in used}
    functions = [used for used in functions if used[0] not in behind_handlers]
    return [
        EntryPoint(
            used[0].path,
            used[0].export or used[0].name,
            returns_text(used[0]),
            {(each.path, each.export or each.name) for each in used},
            next(f"{each.path}:{each.model_call}" for each in used if each.model_call),
            used[0].handler,
            used[0].question if takes_object else "",
        )
        for used in (*functions, *handlers)
    ]


def _outermost(reached: list[list[Definition]]) -> list[list[Definition]]:
    """Keeps the definitions that no other uses. Each list is a definition, followed by those that it uses."""
    inner = {each for _, *used in reached for each in used}
    return [used for used in reached if used[0] not in inner]


def _is_plain_wrapper(function: Definition, used: list[Definition]) -> bool:
    """Whether it is a helper such as `complete(prompt)`, which has no prompt of its own to test."""
    names = " ".join(each.name for each in used)
    return "prompt" in function.question.lower() and not re.search(
        "(?i)prompt|system|instruction|agent", names
    )
