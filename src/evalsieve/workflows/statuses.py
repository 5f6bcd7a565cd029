"""From breaches to a verdict. Passed, got worse and could not run stay apart all the way."""

from collections.abc import Sequence
from typing import Literal

from evalsieve.result.model import Breach, SuiteResult, Verdict

Status = Literal["pass", "fail", "accepted", "error"]


def slice_status(breaches: Sequence[Breach], undecided: bool) -> Status:
    if any(not breach.accepted for breach in breaches):
        return "fail"
    return "error" if undecided else "accepted" if breaches else "pass"


def suite_status(suite: SuiteResult) -> Status:
    statuses = {piece.status for piece in (suite.overall, *suite.slices) if piece}
    if suite.error or not statuses:
        return "error"
    order: tuple[Status, ...] = ("fail", "error", "accepted")
    return next((status for status in order if status in statuses), "pass")


def verdict_of(suites: Sequence[SuiteResult]) -> Verdict:
    statuses = {suite.status for suite in suites}
    return "error" if "error" in statuses else "fail" if "fail" in statuses else "pass"
