"""Builds the comment's links to case files and to the HTML report."""

from urllib.parse import quote

from msgspec import Struct

from evalsieve.report.examples import anchor
from evalsieve.result.model import CaseResult, SuiteResult


class Links(Struct, frozen=True):
    source: str | None = None  # URL of head's files; `/<path>#L<line>` is added
    report: str | None = None  # the HTML report; a case's anchor is added

    def to_report(self) -> list[str]:
        return [f"[full report]({_url(self.report)})"] if self.report else []

    def to_line(self, label: str, path: str, line: int | None) -> list[str]:
        if not self.source or ".." in path.split("/"):
            return []
        place = quote(path, errors="replace") + (f"#L{line}" if line else "")
        return [f"[{label}]({_url(self.source.rstrip('/'))}/{place})"]

    def to_case(self, suite: SuiteResult, case: CaseResult) -> list[str]:
        # Base's version of a case has base's line number, but `source` points at head.
        found = self.to_line("case", case.file, case.line) if case.file and not case.old_form else []
        if self.report:
            found.append(f"[full record]({_url(self.report.partition('#')[0])}#{anchor(suite, case)})")
        return found


def _url(url: str) -> str:
    return quote(url, safe="/:?&=%#@+,;~[]", errors="replace")
