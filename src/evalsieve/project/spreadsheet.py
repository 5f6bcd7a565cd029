"""Reads tables as spreadsheets save them: with any usual separator, a title above the header, or empty rows."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from evalsieve import limits
from evalsieve.errors import InputError
from evalsieve.spelling import letters

Cells = tuple[int, list[str]]  # a row's line number, and its cells
NamedCells = tuple[int, dict[str, str]]

TITLE_LINES = 100
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # in a file of one column, a comma is part of the text
_QUOTING = (
    'Put a cell that holds the separator or a line break in double quotes, and write a " inside it as "".'
)


class Header(NamedTuple):
    line: int
    cells: list[str]
    known: frozenset[str]  # those of its names that the reader knows
    separator: str = ""

    @property
    def width(self) -> int:
        return sum(map(bool, self.cells))


def read_rows(text: str, path: str, key_column: str) -> Iterator[NamedCells]:
    """Yields each row's line number and its cells by column. The header is the first row with `key_column`."""
    lines = _top_lines(text, {key_column})
    if not (header := next((row for row in lines if row.known and row.width > 1), None)):
        raise InputError(
            f"{path}: found no header row. It needs a column named `{key_column}`, and at least one more."
        )
    return rows_below(header, _csv_rows(text, header, path), path)


def read_csv(text: str, path: str, names: Collection[str], key_column: str) -> Iterator[NamedCells]:
    """Like `read_rows`, for a file whose header may have any of these names, or none."""
    header = _choose_header(_top_lines(text, names), key_column)
    return rows_below(header, _csv_rows(text, header, path), path) if header else iter(())


def find_header(rows: Iterable[Cells], names: Collection[str], key_column: str) -> Header | None:
    """Returns the header among a sheet's first rows, or None if they are empty."""
    return _choose_header([_as_header(line, cells, names) for line, cells in rows], key_column)


def rows_below(header: Header, rows: Iterable[Cells], path: str) -> Iterator[NamedCells]:
    """Yields each row with its cells by column, but for empty rows and repeats of the header."""
    names = [letters(cell) for cell in header.cells if cell]
    if len(set(names)) < len(names):
        repeated = next(cell for cell in header.cells if cell and names.count(letters(cell)) > 1)
        raise InputError(f"{path}, line {header.line}: the column `{repeated}` appears twice. Keep one.")
    columns, is_full = header.cells, all(header.cells)
    for line, cells in rows:
        if any(cells) and cells != columns:
            if is_full and len(cells) == len(columns):
                yield line, dict(zip(columns, cells, strict=True))
            elif cells != ["```"]:  # the end of a code block that the table was copied from
                yield line, _by_column(columns, cells, f"{path}, line {line}")


def _as_header(line: int, cells: list[str], names: Collection[str], separator: str = "") -> Header:
    return Header(line, cells, frozenset(filter(names.__contains__, map(letters, cells))), separator)


def _top_lines(text: str, names: Collection[str]) -> list[Header]:
    """Returns each of the first lines as a header, split at the separator that suits it best."""
    csv.field_size_limit(limits.FILE_BYTES)
    found = []
    for number, line in enumerate(islice(io.StringIO(text), TITLE_LINES), 1):
        splits = []
        for separator in (_NO_SEPARATOR, *_SEPARATORS):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            splits.append(_as_header(number, [cell.strip() for cell in cells], names, separator))
        found.append(max(splits, key=lambda split: (len(split.known), len(split.cells))))
        if len(found[-1].known) > 1:
            break
    return found


def _choose_header(rows: list[Header], key_column: str) -> Header | None:
    """A title is narrower than the header. A row of data may hold one known name, such as `answer`."""
    if sure := next((row for row in rows if len(row.known) > 1), None):
        return sure
    widest = 1
    for row in rows:
        if row.known and (row.width > widest or (row.width > 1 and key_column in row.known)):
            return row
        widest = max(widest, row.width)
    rows = [row for row in rows if row.width]
    if rows and rows[0].known and rows[0].width == 1:
        return rows[0]
    widths = [len(row.cells) if row.separator else row.width for row in rows]
    usual = max(widths, key=lambda width: (widths.count(width), width), default=0)
    return next(
        (row for row in rows if row.width >= max(usual - 1, min(usual, 2))), rows[0] if rows else None
    )


def _csv_rows(text: str, header: Header, path: str) -> Iterator[Cells]:
    lines = islice(io.StringIO(text), header.line, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: the quotes do not pair up ({error}). {_QUOTING}") from None


def _by_column(header: list[str], cells: list[str], place: str) -> dict[str, str]:
    """Pairs a row's cells with the column names. A cell that has no column is an error."""
    if not header[0] and cells[0].isdecimal():  # pandas numbers its rows in a column with no name
        cells[0] = ""
    if any(cell and (index >= len(header) or not header[index]) for index, cell in enumerate(cells)):
        raise InputError(
            f"{place}: a cell has no column ({len(cells)} cells, {sum(map(bool, header))} names). "
            f"Name its column in the header. {_QUOTING if '.xls' not in place.lower() else ''}".rstrip()
        )
    cells += [""] * (len(header) - len(cells))
    return {name: cell for name, cell in zip(header, cells, strict=False) if name}
