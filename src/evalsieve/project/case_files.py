"""Parses a case file, in JSON, JSON Lines, YAML or CSV, into `CaseSpec`s."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from evalsieve.errors import InputError
from evalsieve.project.cases import place_of
from evalsieve.project.cells import Cell, is_json_list
from evalsieve.project.config import CaseSpec
from evalsieve.project.documents import parse_document, parse_json, read_text
from evalsieve.project.revision import Revision
from evalsieve.project.validation import convert
from evalsieve.spelling import letters, nearest

Row = tuple[int | None, Any]  # a line number, and a case as plain data

_KEYS = {letters(name): name for name in CaseSpec.__struct_encode_fields__}
_ID = re.compile(r"""\bid["']?[ \t]*:[ \t]*["']?([^\n"',}]*)""")
# A file's name may hold a comma, so one separates files only after an extension.
_SEPARATORS = {"tags": r"[,;|\n]", "files": r"(?:(?<=\.\w{3})|(?<=\.\w{4})) *[,;|]|\n"}
_BOOLEANS = dict.fromkeys(("true", "yes", "y", "1", "x"), True) | dict.fromkeys(
    ("false", "no", "n", "0"), False
)


def read_cases(revision: Revision, path: str, named_by: str) -> list[tuple[int | None, CaseSpec]]:
    """Returns each case of a file with its line number, where that is known."""
    suffix = posixpath.splitext(path)[1].lower()
    if suffix not in _READERS:
        raise InputError(
            f"{path}: a case file ends in one of {', '.join(_READERS)}. Save it as one of those."
        )
    text = read_text(revision, path, named_by)
    specs = []
    for number, (line, data) in enumerate(_READERS[suffix](text, path) if text.strip() else (), 1):
        case_id = data.get("id") if isinstance(data, dict) else None
        place = place_of(path, line, case_id) if line or case_id else f"{path}, case number {number}"
        specs.append((line, convert(data, CaseSpec, place)))
    if not specs:
        raise InputError(f"{path} has no cases. Add one, with an `input` and a `mustMention`.")
    return specs


def _read_list(text: str, path: str) -> Iterator[Row]:
    """Yields the cases of a JSON or YAML list. The parsers give no positions, so lines are found by id."""
    cases = parse_document(text, path) or []
    if not isinstance(cases, list):
        raise InputError(f"{path}: expected a list of cases at the top of the file. Remove what wraps it.")
    lines: dict[str, int] = {}
    line, offset = 1, 0
    for match in _ID.finditer(text):
        line, offset = line + text.count("\n", offset, match.start()), match.start()
        lines.setdefault(match[1].strip(), line)
    for case in cases:
        yield lines.get(str(case.get("id"))) if isinstance(case, dict) else None, case


def _read_json_lines(text: str, path: str) -> Iterator[Row]:
    """Yields the cases of a JSON Lines file."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield number, parse_json(line, path, number)


def _read_csv(text: str, path: str) -> Iterator[Row]:
    """Yields the cases of a CSV file. A column that is not a case's key becomes a variable."""
    from evalsieve.project.spreadsheet import read_rows

    key_of = cache(lambda column: _case_key(column, path))
    for line, cells in read_rows(text, path, "id"):
        case: dict[str, Any] = {}
        variables = {}
        for column, cell in cells.items():
            if (key := key_of(column)) is None:
                variables[column] = Cell(cell)
            elif cell:
                case[key] = _cell_value(key, cell, path, line)
        if isinstance(case.setdefault("vars", {}), dict):
            case["vars"] |= variables
        yield line, case


def _case_key(column: str, path: str) -> str | None:
    """Returns the case's key that a column names, or None if the column is a variable.

    A near miss is an error: a mistyped `mustMention` would otherwise become a variable, and check nothing.
    """
    if key := _KEYS.get(letters(column)):
        return key
    if meant := nearest(column, ("mustMention", "mustNotMention", "checks", "critical", "tags"), cutoff=0.85):
        raise InputError(f"{path}: unknown column `{column}`. Did you mean `{meant}`? If not, rename it.")
    return None


def _cell_value(key: str, cell: str, path: str, line: int) -> Any:
    """Converts a cell's text to the type that its key takes."""
    if key == "critical":
        return _BOOLEANS.get(cell.casefold(), cell)
    if key == "expected":
        return Cell(cell)
    if key in ("checks", "vars", "tool_results"):
        return parse_json(cell, path, line)
    if key not in ("tags", "files", "turns", "mustMention", "mustNotMention"):
        return cell
    if is_json_list(cell):
        return parse_json(cell, path, line)
    return [part.strip() for part in re.split(_SEPARATORS.get(key, r"\n"), cell) if part.strip()]


_READERS = {
    ".json": _read_list,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".yaml": _read_list,
    ".yml": _read_list,
    ".csv": _read_csv,
    ".tsv": _read_csv,
}
