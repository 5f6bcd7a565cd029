"""Reads CSV as spreadsheets save it: with any usual separator, a title above the header, or empty rows."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from evalsieve import limits
from evalsieve.errors import InputError
from evalsieve.spelling import letters

_SEPARATORS = ",;\t|"
_TITLE_LINES = 100
_QUOTING = (
    'Put a cell that holds the separator or a line break in double quotes, and write a " inside it as "".'
)


def read_rows(text: str, path: str, key_column: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Yields each row's line number and its cells by column. The header is the first row with `key_column`."""
    csv.field_size_limit(limits.FILE_BYTES)
    lines = io.StringIO(text)
    header_line, separator, header = _find_header(lines, path, key_column)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and cells != header:
                yield line, _by_column(header, cells, f"{path}, line {line}")
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: the quotes do not pair up ({error}). {_QUOTING}") from None


def _find_header(lines: io.StringIO, path: str, key_column: str) -> tuple[int, str, list[str]]:
    """Reads up to the header, and returns its line number, its separator and its column names."""
    for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
        for separator in _SEPARATORS:
            cells = [
                cell.strip()
                for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            ]
            names = [letters(cell) for cell in cells if cell]
            if key_column in names and len(names) > 1:
                if repeated := [cell for cell in cells if names.count(letters(cell)) > 1]:
                    raise InputError(
                        f"{path}, line {number}: the column `{repeated[0]}` appears twice. Keep one."
                    )
                return number, separator, cells
    raise InputError(
        f"{path}: found no header row. It needs a column named `{key_column}`, and at least one more."
    )


def _by_column(header: list[str], cells: list[str], place: str) -> dict[str, str]:
    """Pairs a row's cells with the column names. A cell that has no column is an error."""
    if any(cell and (index >= len(header) or not header[index]) for index, cell in enumerate(cells)):
        raise InputError(
            f"{place}: a cell has no column ({len(cells)} cells, {sum(map(bool, header))} names). " + _QUOTING
        )
    cells += [""] * (len(header) - len(cells))
    return {name: cell for name, cell in zip(header, cells, strict=False) if name}
