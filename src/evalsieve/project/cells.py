"""A spreadsheet's cells, which are all text, and what each may stand for where a check needs data."""

import re
from typing import Any

from evalsieve.answer import as_text
from evalsieve.checks.untyped import parse_text, untyped
from evalsieve.project.documents import parse_json

# A file's name may hold a comma, so one separates files only after an extension.
_SEPARATORS = {"tags": r"[,;|\n]", "files": r"(?:(?<=\.\w{3})|(?<=\.\w{4})) *[,;|]|\n"}
_BOOLEANS = dict.fromkeys(("true", "yes", "y", "1", "x"), True) | dict.fromkeys(
    ("false", "no", "n", "0"), False
)


class Cell(str):
    """Text from a spreadsheet, which cannot say whether 7021 is a number."""

    __slots__ = ()


def cell_value(key: str, cell: str, path: str, line: int | None) -> Any:
    """Converts a cell's text to the type that a key of a case takes."""
    if key == "critical":
        return _BOOLEANS.get(cell.casefold(), cell)
    if key == "expected":
        return Cell(cell)
    if key in ("checks", "vars", "tool_results"):
        return parse_json(cell, path, line or 1)
    if key not in ("tags", "files", "turns", "mustMention", "mustNotMention"):
        return cell
    if is_json_list(cell):
        return parse_json(cell, path, line or 1)
    return [part.strip() for part in re.split(_SEPARATORS.get(key, r"\n"), cell) if part.strip()]


def is_json_list(cell: str) -> bool:
    """Returns whether a cell opens as a JSON list of phrases does. `[1]` and `[see above]` are text."""
    return bool(re.match(r'\[\s*["\[\]]', cell))


def as_phrases(cell: str) -> Any:
    """Returns the list that a cell spells, or else its text."""
    return parse_text(cell) if is_json_list(cell) else cell


def as_data(cell: str, any_number: bool = False) -> Any:
    """Returns the JSON value that a cell spells, or else its text.

    A number that would be written back differently, such as 1.10, stays text unless `any_number` is set.
    """
    value = parse_text(cell)
    if any_number and isinstance(value, float) and value.is_integer():
        return int(value)
    return cell if type(value) in (int, float) and not any_number and as_text(value) != cell else value


def as_expected(cell: str) -> Any:
    """Returns what JSON is compared with: a list or mapping, or else a value that matches as either type."""
    value = parse_text(cell)
    return value if isinstance(value, str | list | dict) else untyped(cell)
