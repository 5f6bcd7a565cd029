"""Assembles the page from its templates, styles, scripts and data. Only the case list needs JavaScript."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from evalsieve import __version__
from evalsieve.report import slices
from evalsieve.report.blast_radius import describe_blast_radius
from evalsieve.report.crashes import shared_errors
from evalsieve.report.footer import footer
from evalsieve.report.headline import display_status, headline
from evalsieve.report.html.cases import cases_json
from evalsieve.report.html.graph import graph
from evalsieve.report.html.history import panels
from evalsieve.report.html.lead import edit, example
from evalsieve.report.html.markup import HTML
from evalsieve.report.html.slice_table import slice_tables
from evalsieve.report.notes import all_edits, notes, run_errors
from evalsieve.report.sanitize import without_controls
from evalsieve.report.summary import summary_line
from evalsieve.result.model import Result

_STYLES = ("page.css", "lead.css", "statistics.css", "cases.css", "diff.css")
_SCRIPTS = (
    *("dom.js", "align.js", "diff.js", "lead.js", "files.js", "conversation.js", "requests.js"),
    *("record.js", "filters.js", "cases.js", "theme.js"),
)


def render_html(result: Result) -> str:
    rows = slices.rows(result)
    return render_page(
        "page.html",
        _STYLES,
        _SCRIPTS,
        result=result,
        display_status=display_status(result),
        title=headline(result),
        run_errors=run_errors(result),
        edit=edit(result),
        example=example(result),
        slices=slice_tables(rows, result.command == "check"),
        graph=graph(result),
        history=panels(result.history) if result.history else [],
        markup={
            "headline": headline(result, HTML),
            "summary": summary_line(result, HTML, only_moved=True),
            "shared_errors": [(error.title(HTML), error.message) for error in shared_errors(result)],
            "footer": footer(result, HTML),
            "notes": notes(result, rows, HTML),
            "radius": " ".join(describe_blast_radius(result, HTML, most=20)),
            "edits": all_edits(result, HTML),
        },
        cases=cases_json(result),
    )


def render_page(template: str, styles: Sequence[str], scripts: Sequence[str], **values: object) -> str:
    """Fills a template of `assets`. It also gets the styles and scripts, with their hashes for its policy."""
    style = "".join(map(_asset, styles))
    script = '"use strict";\n' + "".join(map(_asset, scripts))
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template).render(
        version=__version__,
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        **values,
    )
    return without_controls(page)


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
