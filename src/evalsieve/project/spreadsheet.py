"""CSV as spreadsheets save it: any usual separator, a title above the header, empty rows."""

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
    """Each row's first line and its cells by column. The header is the first row that has `key_column`."""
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
    if any(cell and (index >= len(header) or not header[index]) for index, cell in enumerate(cells)):
        raise InputError(
            f"{place}: a cell has no column ({len(cells)} cells, {sum(map(bool, header))} names). " + _QUOTING
        )
    cells += [""] * (len(header) - len(cells))
    return {name: cell for name, cell in zip(header, cells, strict=False) if name}
