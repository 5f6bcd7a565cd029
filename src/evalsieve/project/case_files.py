"""Reads a case file into `CaseSpec`s: as it stands if it is in our own form, and otherwise as a dataset."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from evalsieve.errors import InputError
from evalsieve.project.case_records import is_table, read_records
from evalsieve.project.cases import place_of
from evalsieve.project.cells import Cell, cell_value
from evalsieve.project.config import CaseSpec
from evalsieve.project.datasets.model import CaseRow, Record, Source
from evalsieve.project.datasets.names import CASE_KEYS, CHECK_KEYS, CONVERSATIONS, EXPORT_MARKS, INPUTS, best
from evalsieve.project.revision import Revision
from evalsieve.project.validation import convert
from evalsieve.spelling import letters, nearest

_KEYS = frozenset(CASE_KEYS.values())


def read_cases(revision: Revision, source: Source) -> list[CaseRow]:
    """Returns each case of a file. A file with none is an error."""
    records, path, table = read_records(revision, source), source.path, is_table(source.path)
    if not records:
        rows = []
    elif source.is_plain and (_is_own_table(records[0][1], source) if table else _is_own_list(records)):
        own = _from_cells(records, source) if table else records
        rows = [CaseRow(_spec(data, path, line, number), line) for number, (line, data) in enumerate(own, 1)]
    else:
        from evalsieve.project.datasets.rows import read_dataset

        rows = read_dataset(records, source, table)
    if not rows:
        below = " Its first row names the columns." * table
        raise InputError(f"{path} has no cases. Add one, with an `input` and a `mustMention`.{below}")
    return rows


def _spec(data: Any, path: str, line: int | None, number: int) -> CaseSpec:
    case_id = data.get("id") if isinstance(data, dict) else None
    place = place_of(path, line, case_id) if line or case_id else f"{path}, case number {number}"
    return convert(data, CaseSpec, place)


def _is_own_list(records: Sequence[Record]) -> bool:
    """Whether a case has an id, an input and a check, even mistyped, or else every case has an id and only our keys."""
    cases = [data if isinstance(data, dict) else {} for _, data in records]
    keys = {key for case in cases if "id" in case and ("input" in case or "vars" in case) for key in case}
    if any(nearest(str(key), CHECK_KEYS, cutoff=0.85) for key in keys):
        return True
    return all("id" in c and c.keys() <= _KEYS and not isinstance(c.get("input"), dict) for c in cases)


def _is_own_table(row: dict[str, str], source: Source) -> bool:
    """Whether it has ids, and its suite can run with every column but ours as a variable."""
    columns, needs = set(map(letters, row)), source.needs
    is_export = bool(columns & EXPORT_MARKS) and not columns.isdisjoint(("expectedoutput", "createdat"))
    return (
        "id" in columns
        and not is_export
        and (needs.grades_alone or not columns.isdisjoint(map(letters, CHECK_KEYS)))
        and (not needs.reads_expected or not columns.isdisjoint(("expected", "vars")))
        and (not needs.needs_input or not columns.isdisjoint(("input", "files")))
    )


def _from_cells(records: Sequence[Record], source: Source) -> Iterator[Record]:
    """Yields each row as a case. A column that is not a case's key becomes a variable."""
    path, question = source.path, _question_column(records[0][1], source)
    key_of = cache(lambda column: _case_key(column, path))
    for line, cells in records:
        case: dict[str, Any] = {"input": cells[question]} if question else {}
        variables = {}
        for column, cell in cells.items():
            if (key := key_of(column)) is None:
                variables[column] = Cell(cell)
            elif cell:
                case[key] = cell_value(key, cell, path, line)
        if isinstance(case.setdefault("vars", {}), dict):
            case["vars"] |= variables
        yield line, case


def _question_column(row: dict[str, str], source: Source) -> str | None:
    """Returns the column that is the input too, where code or a service would otherwise be asked nothing."""
    if source.needs.asks_by_variables or "input" in map(letters, row):
        return None
    found = best(row, INPUTS)
    return found[0] if len(found) == 1 and letters(found[0]) not in CONVERSATIONS else None


def _case_key(column: str, path: str) -> str | None:
    """Returns the case's key that a column names, or None if the column is a variable.

    A near miss is an error: a mistyped `mustMention` would otherwise become a variable, and check nothing.
    """
    if key := CASE_KEYS.get(letters(column)):
        return key
    if meant := nearest(column, (*CHECK_KEYS, "critical", "tags"), cutoff=0.85):
        raise InputError(f"{path}: unknown column `{column}`. Did you mean `{meant}`? If not, rename it.")
    return None
