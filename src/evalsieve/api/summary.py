"""The evals of a test run as one result, so that the usual renderers apply."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from evalsieve import limits
from evalsieve.api.evals import Evals
from evalsieve.result.attached import contents_to_keep
from evalsieve.result.model import (
    Breach,
    CaseResult,
    Result,
    Side,
    SliceResult,
    SuiteResult,
    add_up_runs,
    slice_status,
)
from evalsieve.verdict.means import slice_means
from evalsieve.verdict.statuses import overall_verdict, suite_status

Ending = Literal["passed", "failed", "error"]


class Record(msgspec.Struct):
    """One test. It travels as JSON, since the test may have run in another process."""

    case: CaseResult
    totals: Result  # of its process's run so far
    process: int


def record_test(
    evals: Evals, name: str, place: tuple[str, int], ending: Ending, message: str, process: int
) -> str:
    """Returns a test's `Record` as JSON. It holds the last question asked, which is the one that failed if any did."""
    case = evals.asked[-1].result() if evals.asked else CaseResult(name, ending, None, Side(0, 0))
    evals.asked.clear()
    if case.status != ending or not case.head.samples:
        case.note = evals.engine.session.redact.error(message) or None
    case.id = name
    case.status = ending
    case.file, case.line = place

    async def totals() -> Result:
        files = {} if ending == "passed" else _unreported_files(evals, case)
        return evals.engine.session.result("error", command="run", files=files)  # `summarise` decides

    return msgspec.json.encode(Record(case, evals.engine.wait(totals()), process)).decode()


def _unreported_files(evals: Evals, case: CaseResult) -> dict[str, bytes]:
    """Returns the content that no earlier record holds, while there is room: pytest keeps every record."""
    sizes = evals.reported_files
    if sum(sizes.values()) >= limits.REPORTED_BYTES:
        return {}
    new = {digest: content for digest, content in contents_to_keep([case]).items() if digest not in sizes}
    sizes |= {digest: len(content) for digest, content in new.items()}
    return new


def summarise(encoded: Sequence[str]) -> Result:
    """Returns the records as a result, with a suite for each test file. Every test must pass."""
    records = [msgspec.json.decode(text, type=Record) for text in encoded]
    if not records:
        return Result(verdict="error", command="run", errors=["No eval ran."])
    by_file: dict[str, list[CaseResult]] = defaultdict(list)
    for record in records:
        by_file[record.case.file or ""].append(record.case)
    totals = add_up_runs(list({record.process: record.totals for record in records}.values()))
    suites = [_suite(name, cases) for name, cases in sorted(by_file.items())]
    known = {digest: content for record in records for digest, content in record.totals.files.items()}
    files = contents_to_keep((record.case for record in records), known)
    return replace(totals, suites=suites, files=files, verdict=overall_verdict(suites))


def _suite(name: str, cases: list[CaseResult]) -> SuiteResult:
    statuses = [case.status for case in cases]
    breaches = [Breach("floor", limit=1.0)] if "failed" in statuses else []
    rate, size = statuses.count("passed") / len(cases), len(cases)
    overall = SliceResult(
        name, None, rate, slice_status(breaches, "error" in statuses), size, size, floor=1.0
    )
    overall.breaches, overall.below_floor = breaches, bool(breaches)
    overall.metrics = slice_means(cases)
    error = next((f"`{case.id}`: {case.note}" for case in cases if case.status == "error"), None)
    return SuiteResult(name, True, suite_status([overall], error), overall, cases=cases, error=error)
