"""The coverage page: each prompt file, marked line by line."""

from collections import Counter
from collections.abc import Collection
from functools import partial
from posixpath import basename

from evalsieve.report import coverage as words
from evalsieve.report.html.markup import HTML
from evalsieve.report.html.page import render_page
from evalsieve.report.plain import usage
from evalsieve.report.sanitize import printable
from evalsieve.result.coverage import Coverage


def render_coverage_page(coverage: Coverage) -> str:
    is_whole = {found.status for found in coverage.instructions} == {"covered"}
    files = {
        path: [row for line in lines for row in words.rows_of(line, coverage.instructions)]
        for path, lines in coverage.files.items()
    }
    return render_page(
        "coverage.html",
        ("page.css", "coverage.css"),
        ("dom.js", "theme.js"),
        coverage=coverage,
        title=words.headline(coverage),
        tone="error" if coverage.errors else "pass" if is_whole else "estimate",
        files=files,
        links=_short_names(files),
        kind_of=words.kind_of,
        meanings=words.KINDS,
        tally=words.tally(coverage),
        remark=partial(words.remark, fmt=HTML),
        advice=list(words.advice(coverage, HTML)),
        usage=usage(coverage.calls, coverage.spend),
        printable=printable,
    )


def _short_names(paths: Collection[str]) -> list[str]:
    """Files with the same name keep their folders."""
    names = Counter(map(basename, paths))
    return [path if names[basename(path)] > 1 else basename(path) for path in paths]
