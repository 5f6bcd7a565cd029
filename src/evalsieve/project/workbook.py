"""Reads the sheets of an Excel workbook as rows of text, as a CSV file would hold them."""

import datetime
import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from evalsieve import limits
from evalsieve.errors import InputError
from evalsieve.project.spreadsheet import TITLE_LINES, Cells

_FORMULA = re.compile(rb"<(?:\w+:)?f[ />]")
_RECALCULATES = re.compile(rb'fullCalcOnLoad="(?:1|true)"')  # scripts that write formulas ask for that
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')  # in a number format


class Workbook:
    def __init__(self, data: bytes, path: str) -> None:
        self._data, self._path = data, path
        self._book = self._open(data_only=True)
        self.sheets = [sheet.title for sheet in self._book.worksheets]
        self.visible_sheets = [title for title in self.sheets if self._book[title].sheet_state == "visible"]

    def top(self, title: str) -> Iterator[Cells]:
        """Yields the rows among which the header is."""
        for line, cells in list(self._grid(title).items())[:TITLE_LINES]:
            yield line, _as_row({column: _text(cell) for column, cell in cells.items()})

    def rows(self, title: str, header_line: int, header: list[str]) -> Iterator[Cells]:
        """Yields the rows below the header. A cell that is merged over several rows counts in each."""
        sheet, grid = self._book[title], self._grid(title)
        named = [column for column, name in enumerate(header, 1) if name]
        for area in sheet.merged_cells.ranges:
            first = grid.get(area.min_row, {}).get(area.min_col)
            if first and area.min_row > header_line:
                if len(named) > 1 and area.min_col <= named[0] and area.max_col >= named[-1]:
                    del grid[area.min_row][area.min_col]  # a heading across the table
                    continue
                for line in range(area.min_row + 1, area.max_row + 1):
                    grid.setdefault(line, {})[area.min_col] = first
        self._refuse_missing_results(title, header_line)
        for line in sorted(line for line in grid if line > header_line):
            for cell in grid[line].values():
                if cell.data_type == "e":
                    raise InputError(f"{self._place(cell)}: it shows the error {cell.value}. Correct it.")
            yield line, _as_row({column: _text(cell) for column, cell in grid[line].items()}, len(header))

    def _grid(self, title: str) -> dict[int, dict[int, Any]]:
        """The cells that have a value, by row and column. `iter_rows` would create every empty one too."""
        grid: dict[int, dict[int, Any]] = defaultdict(dict)
        for (line, column), cell in self._book[title]._cells.items():
            if cell.value is not None:
                grid[line][column] = cell
        return dict(sorted(grid.items()))

    def _refuse_missing_results(self, title: str, header_line: int) -> None:
        """A formula that was never calculated would read as an empty cell, or as 0."""
        if not self._has_formulas:
            return
        for (line, column), written in self._open(data_only=False)[title]._cells.items():
            if written.data_type == "f" and line > header_line:
                cell = self._book[title].cell(line, column)
                if cell.data_type == "n" and (cell.value is None or (cell.value == 0 and self._is_stale)):
                    raise InputError(
                        f"{self._place(cell)}: its formula has no saved result. "
                        "Open the file in a spreadsheet program, and save it."
                    )

    @cached_property
    def _has_formulas(self) -> bool:
        with zipfile.ZipFile(io.BytesIO(self._data)) as archive:
            return any(_FORMULA.search(archive.read(n)) for n in archive.namelist() if "worksheets/" in n)

    @cached_property
    def _is_stale(self) -> bool:
        with zipfile.ZipFile(io.BytesIO(self._data)) as archive:
            parts = (name for name in archive.namelist() if name.endswith("workbook.xml"))
            return any(_RECALCULATES.search(archive.read(name)) for name in parts)

    def _open(self, data_only: bool) -> Any:
        try:
            with zipfile.ZipFile(io.BytesIO(self._data)) as archive:
                if sum(part.file_size for part in archive.infolist()) > limits.FILE_BYTES:
                    raise InputError(
                        f"{self._path} unpacks to over {limits.FILE_BYTES // 2**20} MB. Split it, or save it as .csv."
                    )
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of styles and extensions, which do not matter here
                return openpyxl.load_workbook(io.BytesIO(self._data), data_only=data_only, keep_links=False)
        except InputError:
            raise
        except Exception as error:  # a damaged file raises errors of many kinds
            raise InputError(
                f"{self._path} cannot be read as a workbook ({type(error).__name__}). "
                "Save it again as .xlsx with no password, or as .csv."
            ) from None

    def _place(self, cell: Any) -> str:
        return f"{self._path}, line {cell.row}, cell {cell.coordinate}"


def _as_row(texts: dict[int, str], width: int = 0) -> list[str]:
    last = max((column for column, text in texts.items() if text), default=0)
    return [texts.get(column, "") for column in range(1, max(last, width) + 1)]


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(unescape(str(value))).replace("\r\n", "\n").replace("\r", "\n").strip()


def _number(value: float, number_format: str) -> str:
    """Returns a number with its format's percent sign and its leading and trailing zeros, but never rounded."""
    digits = _LITERALS.sub("", number_format).split(";")[0]
    number = (
        Decimal(f"{value:.15g}") if isinstance(value, float) else Decimal(value)
    )  # as many as Excel keeps
    percent = "%" * ("%" in digits)
    whole, _, fraction = f"{abs(number.scaleb(2) if percent else number):f}".partition(".")
    if "E" not in digits.upper():
        before, _, after = digits.partition(".")
        whole, fraction = whole.zfill(before.count("0")), fraction.ljust(after.count("0"), "0")
    return f"{'-' * (value < 0)}{whole}{'.' * bool(fraction)}{fraction}{percent}"
