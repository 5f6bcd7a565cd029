"""Picks and orders the cases that a report shows as examples."""

from evalsieve.report.crashes import shared_errors
from evalsieve.result.model import (
    CaseResult,
    Result,
    SuiteResult,
)

SuiteCase = tuple[SuiteResult, CaseResult]


def flipped(result: Result) -> list[SuiteCase]:
    """Returns the cases that regressed, then those that were fixed.

    Within each, critical cases come first, then those that block, then the largest changes.
    """
    return _ranked(result, ("regressed", "fixed"))


def failures_and_fixes(result: Result) -> list[SuiteCase]:
    """Like `flipped`, but also with the failing cases that have no base to compare with."""
    return _ranked(result, ("regressed", "failed", "fixed"))


def example_cases(result: Result) -> list[SuiteCase]:
    """Like `failures_and_fixes`, without the cases that would only repeat a shared error."""
    in_shared_error = {id(case) for error in shared_errors(result) for _, case in error.cases}
    return [(suite, case) for suite, case in failures_and_fixes(result) if id(case) not in in_shared_error]


def _ranked(result: Result, statuses: tuple[str, ...]) -> list[SuiteCase]:
    ranked = []
    for suite in result.suites:
        failing = {slice_.name for slice_ in suite.slices if slice_.status == "fail"}
        for case in suite.cases:
            # Editing or removing a case is never an improvement.
            if (case.status in statuses or case.pulls_down) and not (
                case.old_form and case.status == "fixed"
            ):
                before = case.base.passed / max(case.base.samples, 1) if case.base else 1.0
                move = abs(case.head.passed / max(case.head.samples, 1) - before)
                if own := case.scores.get(case.pulls_down or ""):
                    move = max(move * (case.status == "regressed"), -(own.change or (own.head or 0) - 1))
                blocks = (case.accepted, suite.status != "fail", failing.isdisjoint(case.tags))
                ranked.append(((case.status == "fixed", not case.critical, *blocks, -move), (suite, case)))
    return [found for _, found in sorted(ranked, key=lambda pair: pair[0])]
