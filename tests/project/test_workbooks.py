"""An Excel workbook works like a CSV file."""

import datetime
import io
import zipfile

import openpyxl
import pytest

from evalsieve.errors import InputError
from evalsieve.project.project import open_project
from tests.support.projects import config

HEADER = ["Question", "Answer"]


def workbook(edit=lambda sheet: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    edit(sheet)
    book.save(data := io.BytesIO())
    return data.getvalue()


def with_result(data, result):
    """openpyxl saves a formula with an empty value, where a spreadsheet program saves its result."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<v />", result).replace(b"<v></v>", result))
    return saved.getvalue()


@pytest.fixture
def load(repo, server):
    def cases(data, entry="d.xlsx"):
        repo.write({"evalsieve.yaml": config(server, {"cases": entry}), "d.xlsx": data, "prompt.md": "Hi"})
        return open_project(repo.path).suites["bot"].cases

    return cases


def test_titles_empty_rows_and_merged_cells(load):
    rows = [
        ["Support cases"],
        [],
        [*HEADER, "Tags"],
        ["Refunds"],
        ["One", "a", "x"],
        ["Two", "b"],
        [],
        [" Three ", "c"],
    ]

    def merge(sheet):
        for area in ("A1:C1", "A4:C4", "C5:C6"):
            sheet.merge_cells(area)

    cases = load(workbook(merge, Notes=[["Read me", "first"]], Cases=rows))
    assert [(c.line, c.input, c.expected, c.tags) for c in cases] == [
        (5, "One", "a", ["x"]),
        (6, "Two", "b", ["x"]),
        (8, "Three", "c", []),
    ]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (14.0, "General", "14"),
        (0.1 + 0.2, "General", "0.3"),
        (0.00001, "General", "0.00001"),
        (0.15, "0%", "15%"),
        (7, "000", "007"),
        (-49.9, '#,##0.00" %"', "-49.90"),
        (1.255, "0.0", "1.255"),
        (True, "General", "TRUE"),
        (datetime.date(2025, 3, 4), "d/m/yy", "2025-03-04"),
        (datetime.datetime(2025, 3, 4, 9, 30), "d/m/yy h:mm", "2025-03-04 09:30:00"),
    ],
)
def test_a_cell_is_read_as_text(load, value, number_format, text):
    data = workbook(
        lambda sheet: setattr(sheet["B2"], "number_format", number_format), S=[HEADER, ["Q", value]]
    )
    assert load(data)[0].expected == text


def test_a_formula_counts_by_its_saved_result(load):
    data = workbook(S=[HEADER, ["Q", "=7*2"]])
    assert load(with_result(data, b"<v>14</v>"))[0].expected == "14"
    for unsaved in (data, with_result(data, b"<v>0</v>")):
        with pytest.raises(InputError, match="line 2, cell B2: its formula has no saved result"):
            load(unsaved)
    with pytest.raises(InputError, match="cell B2: it shows the error #N/A"):
        load(workbook(S=[HEADER, ["Q", "#N/A"]]))


def test_of_several_sheets_none_is_left_out_unasked(load):
    sheets = {"Easy": [HEADER, ["One", "a"]], "Hard": [HEADER, ["Two", "b"]]}
    with pytest.raises(InputError, match=r"write `cases: {file: d\.xlsx, sheet: Easy}`"):
        load(data := workbook(**sheets))
    both = [{"file": "d.xlsx", "sheet": title} for title in ("hard", "Easy")]
    assert [case.input for case in load(data, both)] == ["Two", "One"]
    with pytest.raises(InputError, match="Did you mean `Hard`"):
        load(data, {"file": "d.xlsx", "sheet": "Hrad"})
    assert len(load(workbook(lambda sheet: setattr(sheet, "sheet_state", "hidden"), **sheets))) == 1


def test_bases_workbook_is_read_from_git(repo, server):
    def cases(answer):
        return workbook(S=[[*HEADER, "critical"], ["Capital?", answer, True]])

    suite = {"cases": "*.xlsx"}
    repo.commit(
        {"evalsieve.yaml": config(server, suite), "d.xlsx": cases("Paris"), "prompt.md": "Paris, Lyon"}
    )
    repo.write({"d.xlsx": cases("Lyon"), "~$d.xlsx": b"Excel's lock", "prompt.md": "Lyon"})
    ran = repo.check()
    assert (ran.code, ran.suite()["edits"][0]["detail"]) == (1, "checks, expected")
