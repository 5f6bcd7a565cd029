"""From breaches to a verdict. Passed, got worse and could not run stay apart all the way."""

from collections.abc import Sequence

from evalsieve.result.model import Breach, CaseResult, RunVerdict, SliceResult, SliceStatus, SuiteResult


def critical_breaches(cases: Sequence[CaseResult]) -> list[Breach]:
    """One for each critical case that lost its majority vote."""
    failed = (case for case in cases if case.critical and case.status == "failed")
    return [Breach("critical", case.id, accepted=case.accepted) for case in failed]


def suite_status(slices: Sequence[SliceResult], error: str | None) -> SliceStatus:
    """That of the worst slice; `slices` includes the suite as a whole."""
    statuses = {piece.status for piece in slices}
    worst_first: tuple[SliceStatus, ...] = ("fail", "error", "accepted", "pass")
    return "error" if error else next((status for status in worst_first if status in statuses), "error")


def overall_verdict(suites: Sequence[SuiteResult]) -> RunVerdict:
    statuses = {suite.status for suite in suites}
    if "error" in statuses or not suites:
        return "error"
    pieces = (piece for suite in suites for piece in (suite.overall, *suite.slices) if piece)
    return "fail" if "fail" in statuses else "error" if any(p.unfinished for p in pieces) else "pass"
