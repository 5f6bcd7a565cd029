"""The coverage page: each prompt file, marked line by line."""

from evalsieve.report import coverage as words
from evalsieve.report.html.markup import HTML
from evalsieve.report.html.page import render_page
from evalsieve.report.plain import usage
from evalsieve.report.sanitize import printable
from evalsieve.result.coverage import Coverage


def render_coverage_page(coverage: Coverage) -> str:
    kinds = list(map(words.kind_of, coverage.instructions))
    is_whole = set(kinds) == {"covered"}
    return render_page(
        "coverage.html",
        ("page.css", "coverage.css"),
        ("dom.js", "theme.js"),
        coverage=coverage,
        title=words.headline(coverage),
        tone="error" if coverage.errors else "pass" if is_whole else "estimate",
        kinds=kinds,
        meanings=words.KINDS,
        tally=words.tally(coverage),
        remarks=[words.remark(found, HTML) for found in coverage.instructions],
        advice=list(words.advice(coverage, HTML)),
        usage=usage(coverage.calls, coverage.spend),
        printable=printable,
    )
