"""Renders the slice table, and the table that shows one example case."""

from evalsieve.report import examples
from evalsieve.report.markdown.links import Links
from evalsieve.report.markdown.syntax import MARKDOWN, code, table
from evalsieve.report.means import with_mean_rows
from evalsieve.report.slices import Row, columns
from evalsieve.result.model import CaseResult, SuiteResult

MARKS = {
    "fail": "❌",
    "error": "⚠️",
    "accepted": "☑️",
    "close": "❔",
    "unfinished": "⏸️",
    "low": "🔸",
    "pass": "✅",
    "ungated": "➖",
    "holdout": "➖",
    "estimate": "🧮",
}


def slice_table(rows: list[Row], compared: bool) -> str:
    if not rows:
        return ""
    rows = with_mean_rows(rows)
    header = columns(compared, "This PR", rows)
    body = [[MARKS[row.state], row.label(MARKDOWN), *_figures(row, compared)] for row in rows]
    if compared and not any(cells[-1] for cells in body):  # no row has anything ruled out
        header, body = header[:-1], [cells[:-1] for cells in body]
    return table(["", "Slice", *header], "|---|:--|" + "--:|" * len(header), body)


def _figures(row: Row, compared: bool) -> list[str]:
    """Returns the row's figures, with the one that blocks in bold."""
    cells = row.cells(compared)
    own = (b for b in row.slice.breaches if row.metric or not (b.name or b.old_form))
    kinds = {"drop" if breach.kind == "metric" else breach.kind for breach in own if not breach.accepted}
    for kind, column in (("drop", 3), ("floor", 2)) if compared else (("floor", 1),):
        if kind in kinds:
            cells[column] = f"**{cells[column]}**"
    return cells


def example(suite: SuiteResult, case: CaseResult, links: Links, width: int) -> str:
    about = [examples.subtitle(suite, case, MARKDOWN, "this PR"), *links.to_case(suite, case)]
    first, *rest = (_cells(line, width) for line in examples.example_lines(case, width))
    return f"**{examples.title(case, MARKDOWN)}** {' · '.join(about)}\n\n{table(first, '|:--|:--|', rest)}"


def _cells(line: examples.ExampleLine, width: int) -> list[str]:
    mark = "" if line.passed is None else MARKS["pass" if line.passed else "fail"] + " "
    annotation = line.annotation or ("" if line.text.strip() else "empty")
    text = [code(line.text, width) if line.text.strip() else "", f"*({annotation})*" if annotation else ""]
    return [(mark + line.label).replace(" ", "&nbsp;"), " ".join(filter(None, text))]
