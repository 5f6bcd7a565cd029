"""The slice table, and the table of one example."""

from evalsieve.report import examples
from evalsieve.report.markdown.links import Links
from evalsieve.report.markdown.syntax import VOICE, code, table
from evalsieve.report.slices import Row, columns
from evalsieve.result.model import CaseResult, SuiteResult

MARKS = {
    "fail": "❌",
    "error": "⚠️",
    "accepted": "☑️",
    "close": "❔",
    "low": "🔸",
    "pass": "✅",
    "ungated": "➖",
    "holdout": "➖",
    "estimate": "🧮",
}


def slice_table(rows: list[Row], compared: bool) -> str:
    if not rows:
        return ""
    header = columns(compared, "This PR")
    body = [[MARKS[row.state], row.label(VOICE), *_figures(row, compared)] for row in rows]
    return table(["", "Slice", *header], "|---|:--|" + "--:|" * len(header), body)


def _figures(row: Row, compared: bool) -> list[str]:
    """The figure that blocks is bold."""
    cells = row.cells(compared)
    kinds = {breach.kind for breach in row.slice.breaches if not breach.accepted and not breach.old_form}
    for kind, column in (("drop", 3), ("floor", 2)) if compared else (("floor", 1),):
        if kind in kinds:
            cells[column] = f"**{cells[column]}**"
    return cells


def example(suite: SuiteResult, case: CaseResult, links: Links, width: int) -> str:
    about = [examples.circumstances(suite, case, VOICE, "this PR"), *links.to_case(suite, case)]
    first, *rest = (_cells(line, width) for line in examples.example_lines(case, width))
    return f"**{examples.title(case, VOICE)}** {' · '.join(about)}\n\n{table(first, '|:--|:--|', rest)}"


def _cells(line: examples.Line, width: int) -> list[str]:
    mark = "" if line.passed is None else MARKS["pass" if line.passed else "fail"] + " "
    aside = line.aside or ("" if line.text.strip() else "empty")
    text = [code(line.text, width) if line.text.strip() else "", f"*({aside})*" if aside else ""]
    return [(mark + line.label).replace(" ", "&nbsp;"), " ".join(filter(None, text))]
