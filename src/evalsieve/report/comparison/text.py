"""A comparison for the terminal, and as Markdown."""

from evalsieve.report import plain
from evalsieve.report.comparison import wording
from evalsieve.report.formatter import PLAIN
from evalsieve.report.markdown.syntax import MARKDOWN, bullets, fenced, table
from evalsieve.report.markdown.tables import MARKS
from evalsieve.result.comparison import Comparison


def render_terminal(found: Comparison, width: int) -> str:
    rows, advice = wording.rows(found, PLAIN), wording.advice(found, PLAIN)
    return plain.page(
        [
            plain.wrapped(f"{wording.headline(found, PLAIN)}.", width),
            plain.table([wording.header(found), *rows]) if rows else [],
            [line for text in wording.findings(found, PLAIN) for line in plain.wrapped(text, width, "- ")],
            plain.wrapped(advice, width) if advice else [],
            [f"  {line}" for line in found.edit.yaml.splitlines()] if found.edit else [],
            [] if found.estimate else plain.wrapped(wording.footer(found), width),
        ]
    )


def render_markdown(found: Comparison) -> str:
    rows = wording.rows(found, MARKDOWN)
    mark = f"{MARKS['estimate']} " if found.estimate else ""
    parts = [
        f"### {mark}{wording.headline(found, MARKDOWN)}",
        rows and table(wording.header(found), "|:--|--:|--:|--:|--:|--:|:--|", rows),
        bullets(list(wording.findings(found, MARKDOWN))),
        wording.advice(found, MARKDOWN),
        found.edit and fenced(found.edit.yaml, len(found.edit.yaml), "yaml"),
        not found.estimate and f"<sub>{wording.footer(found)}</sub>",
    ]
    return "\n\n".join(part for part in parts if isinstance(part, str) and part) + "\n"
