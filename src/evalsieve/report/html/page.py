"""Joins the template, styles, scripts and data. All but the cases is readable without scripts."""

import base64
import hashlib
from html import escape
from importlib.resources import files

import jinja2

from evalsieve import __version__
from evalsieve.report import figures, slices
from evalsieve.report.blast import blast_radius
from evalsieve.report.html.cases import cases_json
from evalsieve.report.html.graph import graph
from evalsieve.report.html.history import panels
from evalsieve.report.html.intervals import Scale
from evalsieve.report.inert import printable
from evalsieve.report.remarks import every_edit, footer, problems, remarks
from evalsieve.report.summary import figures_of, headline, movement_in_words, summary_line, tone
from evalsieve.report.words import PLAIN, Voice
from evalsieve.result.model import Result

_VOICE = Voice(lambda text: f"<code>{escape(PLAIN.name(text))}</code>", lambda text: escape(printable(text)))
_STYLES = ("page.css", "cases.css")
_SCRIPTS = ("dom.js", "diff.js", "record.js", "cases.js", "theme.js")


def render_html(result: Result) -> str:
    style = "".join(map(_asset, _STYLES))
    script = '"use strict";\n' + "".join(map(_asset, _SCRIPTS))
    table = slices.rows(result)
    compared = result.command == "check"
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(_asset("page.html")).render(
        result=result,
        version=__version__,
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        tone=tone(result),
        title=headline(result),
        problems=problems(result),
        rows=table,
        compared=compared,
        columns=slices.columns(compared, "Now"),
        scale=Scale.of(table),
        points=figures.points,
        graph=graph(result),
        history=panels(result.history, _VOICE) if result.history else [],
        # These are HTML already: the voice has escaped what is untrusted in them.
        said={
            "headline": headline(result, _VOICE),
            "summary": summary_line(result, _VOICE),
            "footer": footer(result, _VOICE),
            "remarks": remarks(result, table, _VOICE),
            "radius": " ".join(blast_radius(result, _VOICE, most=20)),
            "figures": [_figures(row) for row in table],
            "edits": every_edit(result, _VOICE),
        },
        cases=cases_json(result),
    )
    return printable(page)


def _figures(row: slices.Row) -> str:
    return " · ".join(
        movement_in_words(kind, _VOICE.prose(name), movement)
        for (kind, name), movement in figures_of(row.slice)
        if movement.head is not None
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
