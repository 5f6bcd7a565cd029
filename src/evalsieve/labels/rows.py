"""Reads files of labels or verdicts as people save them: CSV, or JSON Lines."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from evalsieve.errors import InputError
from evalsieve.project.documents import parse_json
from evalsieve.project.encoding import decode
from evalsieve.project.revision import WorkingTree
from evalsieve.project.spreadsheet import read_rows
from evalsieve.spelling import letters

Row = tuple[str, dict[str, Any]]  # its place, and its cells by column

_SYNONYMS = {"human": "label", "humanlabel": "label", "id": "case", "caseid": "case", "output": "answer"}
_SYNONYMS |= {"response": "answer", "rubric": "criteria", "notes": "note", "comment": "note"}
_LABEL_COLUMN = re.compile(
    r"""(?:^|[,;\t|]) *"? *(label|human(?:[ _-]?label)?) *"? *(?:$|[,;\t|])""", re.IGNORECASE | re.MULTILINE
)
_OUTCOMES = dict.fromkeys(("pass", "passed", "p", "yes", "y", "true", "good", "correct", "1", "1.0"), "pass")
_OUTCOMES |= dict.fromkeys(
    ("fail", "failed", "f", "no", "n", "false", "bad", "incorrect", "0", "0.0"), "fail"
)


def is_json_lines(name: str) -> bool:
    return name.lower().endswith((".jsonl", ".ndjson"))


def read_file(file: Path) -> Iterator[Row]:
    """The rows of a file that the command line names."""
    if not file.is_file():
        raise InputError(f"{file}: there is no such file. Check the path.")
    tree = WorkingTree(file.parent)
    return parse_rows(tree.read(tree.path_of(file)) or b"", str(file))


def parse_rows(data: bytes, name: str) -> Iterator[Row]:
    """Yields each row. Column names lose their case and spacing, and empty cells are left out."""
    text = decode(data, name)
    if not text.strip():
        return
    if is_json_lines(name):
        lines = enumerate(text.split("\n"), 1)
        rows = ((number, parse_json(line, name, number)) for number, line in lines if line.strip())
        yield from (_row(f"{name}, line {number}", cells) for number, cells in rows)
    else:
        column = letters(found[1]) if (found := _LABEL_COLUMN.search(text)) else "label"
        yield from (_row(f"{name}, line {number}", cells) for number, cells in read_rows(text, name, column))


def _row(place: str, cells: object) -> Row:
    if not isinstance(cells, Mapping):
        raise InputError(f"{place}: expected an object. Write one label on each line.")
    named = {letters(column): cell for column, cell in cells.items()}
    for synonym, usual in _SYNONYMS.items():
        if synonym in named and usual not in named:
            named[usual] = named.pop(synonym)
    return place, {c: cell for c, cell in named.items() if cell is not None and (cell != "" or c == "answer")}


def pass_or_fail(cell: object) -> str | None:
    """`pass` or `fail`, however it is spelled; None for anything else."""
    return _OUTCOMES.get(str(cell).strip().casefold())


def require_pass_or_fail(cell: object, place: str) -> str:
    if (found := pass_or_fail(cell)) is None:
        raise InputError(f"{place}: the label {cell!r:.60} is not clear. Write pass or fail.")
    return found
