"""A comparison as one self-contained page. It needs JavaScript only to switch the theme."""

import re
from functools import partial

from evalsieve.report.comparison import wording
from evalsieve.report.comparison.plot import plot
from evalsieve.report.formatter import PLAIN
from evalsieve.report.html.markup import HTML
from evalsieve.report.html.page import render_page
from evalsieve.report.sanitize import printable
from evalsieve.result.comparison import CandidateResult, Comparison

# Notes and errors put names between backticks.
_WITH_CODE = HTML._replace(prose=lambda text: re.sub(r"`([^`]+)`", r"<code>\1</code>", HTML.prose(text)))


def render_html(found: Comparison) -> str:
    return render_page(
        "comparison.html",
        ("page.css", "statistics.css", "comparison.css"),
        ("dom.js", "theme.js"),
        found=found,
        status="estimate" if found.estimate else "error" if found.errors else "pass",
        title=wording.headline(found, PLAIN),
        headline=wording.headline(found, HTML),
        findings=list(wording.findings(found, _WITH_CODE)),
        advice=wording.advice(found, HTML),
        header=wording.header(found),
        rows=wording.rows(found, HTML),
        plot=plot(found),
        footer=wording.footer(found),
        score=partial(wording.score, found),
        tone=partial(_tone, found),
        printable=printable,
    )


def _tone(found: Comparison, candidate: CandidateResult) -> str:
    """The class that colours a candidate."""
    if wording.is_blocked(candidate):
        return "fail"
    if candidate.name in (found.best, found.cheapest_as_good):
        return "pass"
    return {"tied": "changed", "behind": "plain", "same": "plain"}.get(candidate.status, "error")
