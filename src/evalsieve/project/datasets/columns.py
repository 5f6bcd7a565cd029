"""Finds a value in a row by its column's name, or by a path such as `inputs.question` or `answers[0].text`."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from evalsieve.project.cells import Cell
from evalsieve.project.validation import plain
from evalsieve.spelling import letters

Row = dict[str, Any]

_DEPTH = 3  # of the paths that a message offers


@lru_cache(maxsize=1024)
def name_of(column: str) -> str:
    """Returns `letters(column)`, which is asked for again for every row."""
    return letters(column)


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def top_column(columns: Sequence[str] | Row, path: str) -> str | None:
    """Returns the column in which a path starts, in any letter case. A column's own name may hold dots."""
    if path in columns:
        return path
    for wanted in (path, _steps(path)[0]):
        if found := next((column for column in columns if name_of(column) == name_of(wanted)), None):
            return found
    return None


def value_at(row: Row, path: str) -> Any:
    """Returns the value at a path, or None. A path leads into a cell that holds JSON too."""
    return take(dict(row), path)


def take(row: Row, path: str) -> Any:
    """Removes the value at a path from the row, and returns it. What the row held is copied, not changed."""
    if (column := top_column(row, path)) is None:
        return None
    if name_of(column) == name_of(path):
        return row.pop(column)
    value, rest = _split(row[column], _steps(path)[1:])
    if is_empty(rest):
        del row[column]
    else:
        row[column] = rest
    return value


def paths_in(row: Row, prefix: str = "", depth: int = _DEPTH) -> Iterator[tuple[str, Any]]:
    """Yields the path and the value of each column, or of each key inside it."""
    for key, value in row.items():
        inner = structured(value)
        if isinstance(inner, list) and len(inner) == 1 and isinstance(inner[0], dict):
            inner, key = inner[0], f"{key}.0"
        if depth > 1 and isinstance(inner, dict) and inner:
            yield from paths_in(inner, f"{prefix}{key}.", depth - 1)
        else:
            yield f"{prefix}{key}", inner


def cell_data(value: Any) -> Any:
    """Returns what an export's cell spells in JSON. Langfuse writes even text so."""
    if isinstance(value, Cell) and value.startswith('"'):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(str(value))
    return structured(value) if isinstance(value, Cell) else value


def structured(value: Any) -> Any:
    """Returns the list or mapping that text spells, in JSON or as pandas writes it, or else the value."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(str(value))
        with suppress(ValueError, SyntaxError, TypeError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if value.startswith(("['", '["', "[{'", "{'")):
                return plain(ast.literal_eval(value))
    return value


@lru_cache(maxsize=256)
def _steps(path: str) -> tuple[str, ...]:
    return tuple(step for step in re.split(r"[.\[\]]", path) if step) or (path,)


def _split(data: Any, steps: Sequence[str]) -> tuple[Any, Any]:
    """Returns the value at these steps, and the data without it."""
    if not steps:
        return data, None
    inner, step = structured(data), steps[0]
    if isinstance(inner, list) and re.fullmatch(r"-?\d+", step) and -len(inner) <= int(step) < len(inner):
        return _split(inner[int(step)], steps[1:])[0], None  # what is left of a list would be renumbered
    if isinstance(inner, dict) and (key := top_column(list(map(str, inner)), step)) in inner:
        value, rest = _split(inner[key], steps[1:])
        others = {name: each for name, each in inner.items() if name != key}
        return value, others if is_empty(rest) else others | {key: rest}
    return None, data
