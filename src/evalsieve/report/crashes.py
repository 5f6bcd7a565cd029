"""Errors that several cases share, such as a broken import. A report says each once, not once for each case."""

from typing import NamedTuple

from evalsieve.report.formatter import Formatter
from evalsieve.result.model import CaseResult, Result, SuiteResult


class SharedError(NamedTuple):
    message: str  # untrusted
    cases: list[tuple[SuiteResult, CaseResult]]

    def title(self, fmt: Formatter) -> str:
        suites = list(dict.fromkeys(suite.name for suite, _ in self.cases))
        ids = [case.id for _, case in self.cases]
        return f"{fmt.names(ids, 3)} in {fmt.names(suites, 3)} end in the same error"


def shared_errors(result: Result) -> list[SharedError]:
    """Returns the errors that now fail every sample of several cases, the most common first."""
    found: dict[str, SharedError] = {}
    for suite in result.suites:
        for case in (case for case in suite.cases if case.status in ("regressed", "failed")):
            errors = {sample.error for sample in case.head.records}
            if len(errors) == 1 and (message := errors.pop()):
                found.setdefault(message, SharedError(message, [])).cases.append((suite, case))
    return sorted((each for each in found.values() if each.cases[1:]), key=lambda each: -len(each.cases))
