"""The evals of a test run as one result, so that the usual renderers apply."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import msgspec

from evalsieve.answer import total_cost
from evalsieve.api.evals import Evals
from evalsieve.result.model import Breach, Calls, CaseResult, Result, Side, SliceResult, Spend, SuiteResult
from evalsieve.workflows.statuses import slice_status, suite_status, verdict_of

Ending = Literal["passed", "failed", "error"]


class Record(msgspec.Struct):
    """One test. It travels as JSON, since the test may have run in another process."""

    case: CaseResult
    totals: Result  # of its process's run so far
    process: int


def record_test(
    evals: Evals, name: str, place: tuple[str, int], ending: Ending, message: str, process: int
) -> str:
    """Shows the test's last question, which is the one that failed if any did."""
    case = evals.asked[-1].result() if evals.asked else CaseResult(name, ending, None, Side(0, 0))
    evals.asked.clear()
    if case.status != ending or not case.head.samples:
        case.note = evals.engine.session.redact(message) or None
    case.id, case.status, (case.file, case.line) = name, ending, place

    async def totals() -> Result:
        return evals.engine.session.stamp(Result(verdict="pass", command="run"))

    return msgspec.json.encode(Record(case, evals.engine.wait(totals()), process)).decode()


def summarise(encoded: Sequence[str]) -> Result:
    """A suite for each test file. Every test must pass."""
    records = [msgspec.json.decode(text, type=Record) for text in encoded]
    if not records:
        return Result(verdict="error", command="run", errors=["No eval ran."])
    by_file: dict[str, list[CaseResult]] = defaultdict(list)
    for record in records:
        by_file[record.case.file or ""].append(record.case)
    totals = list({record.process: record.totals for record in records}.values())
    result = totals[0]
    result.calls = Calls(*map(sum, zip(*(msgspec.structs.astuple(t.calls) for t in totals), strict=True)))
    spent = (total_cost(t.spend.target for t in totals), total_cost(t.spend.judge for t in totals))
    result.spend = Spend(*spent, sum(t.spend.tokens for t in totals))
    result.suites = [_suite(name, cases) for name, cases in sorted(by_file.items())]
    result.verdict = verdict_of(result.suites)
    return result


def _suite(name: str, cases: list[CaseResult]) -> SuiteResult:
    statuses = [case.status for case in cases]
    breaches = [Breach("floor", limit=1.0)] if "failed" in statuses else []
    rate, size = statuses.count("passed") / len(cases), len(cases)
    overall = SliceResult(
        name, None, rate, slice_status(breaches, "error" in statuses), size, size, floor=1.0
    )
    overall.breaches, overall.below_floor = breaches, bool(breaches)
    suite = SuiteResult(name, True, overall=overall, cases=cases)
    suite.error = next((f"`{case.id}`: {case.note}" for case in cases if case.status == "error"), None)
    suite.status = suite_status(suite)
    return suite
