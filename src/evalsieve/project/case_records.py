"""Parses a case file into rows of plain data, whatever its columns mean."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from evalsieve.errors import InputError
from evalsieve.project.datasets import names
from evalsieve.project.datasets.advice import entry_with, listed
from evalsieve.project.datasets.model import Record, Source
from evalsieve.project.documents import parse_document, parse_json, read_bytes, read_text
from evalsieve.project.revision import Revision
from evalsieve.schema import as_list
from evalsieve.spelling import letters, suggest

_LINES, _LISTS = (".jsonl", ".ndjson"), (".json", ".yaml", ".yml")
_TEXT_TABLES, _WORKBOOKS = (".csv", ".tsv"), (".xlsx", ".xlsm")
# These keys are no sign of a lone case.
_ABOUT_THE_FILE = ("id", "description", "tags", "questions", "conversations", "task")
_ID = re.compile(r"""\bid["']?[ \t]*:[ \t]*["']?([^\n"',}]*)""")


def is_table(path: str) -> bool:
    return path.lower().endswith(_TEXT_TABLES + _WORKBOOKS)


def read_records(revision: Revision, source: Source) -> list[Record]:
    path, suffix = source.path, posixpath.splitext(source.path)[1].lower()
    if suffix not in (known := _LISTS + _LINES + _TEXT_TABLES + _WORKBOOKS):
        raise InputError(f"{path}: a case file ends in one of {', '.join(known)}. Save it as one of those.")
    if suffix in _WORKBOOKS:
        return _read_workbook(read_bytes(revision, path, source.where), source)
    if source.entry.sheet is not None:
        raise InputError(f"{source.where}: {path} is not a workbook. Remove `sheet`.")
    if not (text := read_text(revision, path, source.where)).strip():
        return []
    if suffix in _TEXT_TABLES:
        from evalsieve.project.spreadsheet import read_csv

        return list(read_csv(text, path, _header_names(source), "id"))
    if suffix in _LISTS:
        return list(_read_list(text, path))
    lines = enumerate(text.split("\n"), 1)
    return [(number, parse_json(line, path, number)) for number, line in lines if line.strip()]


def _header_names(source: Source) -> frozenset[str]:
    fields = msgspec.to_builtins(source.entry.fields)
    paths = [*fields.pop("vars", {}).values(), *(p for each in fields.values() for p in as_list(each) if p)]
    return names.HEADERS.union(letters(name) for path in paths for name in (path, path.split(".")[0]))


def _read_list(text: str, path: str) -> Iterator[Record]:
    """Yields the cases of a JSON or YAML list. The parsers give no positions, so lines are found by id."""
    cases = _unwrapped(parse_document(text, path) or [], path)
    lines: dict[str, int] = {}
    line, offset = 1, 0
    for match in _ID.finditer(text):
        line, offset = line + text.count("\n", offset, match.start()), match.start()
        lines.setdefault(match[1].strip(), line)
    for case in cases:
        yield lines.get(str(case.get("id"))) if isinstance(case, dict) else None, case


def _unwrapped(data: Any, path: str) -> list[Any]:
    """Returns the rows of a list, of a mapping with one list such as `{"data": [...]}`, or of lists by column."""
    if isinstance(data, list):
        return data
    if isinstance(data, dict) and data:
        lists = {key: value for key, value in data.items() if isinstance(value, list) and value}
        is_case = any(letters(str(key)) in names.HEADERS for key in data if key not in _ABOUT_THE_FILE)
        if is_case and len(lists) == len(data) > 1 and len(set(map(len, lists.values()))) == 1:
            return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
        tables = [rows for rows in lists.values() if all(isinstance(row, dict) for row in rows)]
        # Around cases in our own form, the other keys could be meant as settings for them.
        if len(tables) == 1 and not is_case and tables[0][0].keys().isdisjoint(names.CHECK_KEYS):
            return tables[0]
    raise InputError(f"{path}: expected a list of cases at the top of the file. Remove what wraps it.")


def _read_workbook(data: bytes, source: Source) -> list[Record]:
    from evalsieve.project.spreadsheet import find_header, rows_below
    from evalsieve.project.workbook import Workbook

    workbook, known = Workbook(data, source.path), _header_names(source)
    if source.entry.sheet is None:
        titles = workbook.visible_sheets
    else:
        titles = [title for title in workbook.sheets if letters(title) == letters(str(source.entry.sheet))]
        if not titles:
            advice = suggest(str(source.entry.sheet), workbook.sheets)
            raise InputError(f"{source.where}: {source.path} has no sheet `{source.entry.sheet}`. {advice}")
    headers = {title: header for title in titles if (header := find_header(workbook.top(title), known, "id"))}
    # A sheet of notes has no column that a case needs.
    chosen = [title for title, header in headers.items() if header.known] or list(headers)
    if len(chosen) > 1:
        raise InputError(
            f"{source.path}: the sheets {listed(chosen)} could each hold cases. "
            f"{entry_with(source, sheet=chosen[0])} For several, write a list of such entries."
        )
    if not chosen:
        return []
    header = headers[chosen[0]]
    return list(rows_below(header, workbook.rows(chosen[0], header.line, header.cells), source.path))
