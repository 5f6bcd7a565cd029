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

    def to_case(self, suite: SuiteResult, case: CaseResult) -> list[str]:
        found = []
        # Base's version of a case has base's line number, but `source` points at head.
        if self.source and case.file and not case.old_form and ".." not in case.file.split("/"):
            path = quote(case.file, errors="replace") + (f"#L{case.line}" if case.line else "")
            found.append(f"[case]({_url(self.source.rstrip('/'))}/{path})")
        if self.report:
            found.append(f"[full record]({_url(self.report.partition('#')[0])}#{anchor(suite, case)})")
        return found


def _url(url: str) -> str:
    return quote(url, safe="/:?&=%#@+,;~[]", errors="replace")
