"""Streams the rows of a CSV export."""

import csv
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from evalsieve import limits
from evalsieve.spelling import letters
from evalsieve.traces.files.record import Record

_ID_COLUMNS = {"id", "traceid", "runid", "context.traceid"}


class Header(NamedTuple):
    line: int
    separator: str
    columns: list[str]


def find_header(start: str) -> Header | None:
    """Finds the row of column names in a file's first lines. There is none in JSON."""
    for number, line in enumerate(start.split("\n", 20)[:20], 1):
        if line.lstrip().startswith(("{", "[")):
            break
        for separator in ",;\t|":
            row = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            columns = [cell.strip() for cell in row]
            if len(set(columns) - {""}) > 2 and _ID_COLUMNS & set(map(letters, columns)):
                return Header(number, separator, columns)
    return None


def csv_records(stream: TextIO, header: Header) -> Iterator[Record]:
    """Yields each row without its empty cells."""
    csv.field_size_limit(limits.TRACE_VALUE_CHARS)
    lines = islice(stream, header.line, None)
    rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    while True:
        line = header.line + rows.line_num + 1
        try:
            cells = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error as error:
            yield Record(line, {}, f"not valid CSV ({error})")
            continue
        if any(cells[len(header.columns) :]):
            yield Record(line, {}, "more cells than columns")
        elif any(cells) and cells != header.columns:
            yield Record(
                line, {name: cell for name, cell in zip(header.columns, cells, strict=False) if cell}
            )
