"""An answer as a graded sample, and what samples add up to."""

from collections.abc import Sequence

import msgspec

from evalsieve.checks.grader import Grader, all_passed
from evalsieve.checks.text import is_refusal
from evalsieve.errors import CaseError, InputError
from evalsieve.project.cases import Case
from evalsieve.project.config import REFUSALS
from evalsieve.result.model import CaseResult, CaseStatus, Sample, Side
from evalsieve.sampling.comparison import Attempt
from evalsieve.workflows.session import Session


async def graded(grader: Grader, case: Case, attempt: Attempt, draw: object = None) -> Sample:
    if isinstance(attempt, CaseError):
        return Sample(False, error=str(attempt))
    checks = await grader.grade(case, attempt, draw)
    return Sample(all_passed(checks), checks, attempt)


def metric_scores(case: Case, sample: Sample) -> dict[str, bool]:
    """Whether each metric went well. One whose judge was skipped is left out, as nobody measured it."""
    if sample.answer is None:
        return {check.metric: False for check in case.checks if check.metric}
    results: dict[str, list[bool | None]] = {}
    for check in sample.checks:
        if check.metric:
            results.setdefault(check.metric, []).append(check.passed)
    scores = {name: all(seen) for name, seen in results.items() if False in seen or None not in seen}
    scores[REFUSALS] = not is_refusal(sample.answer)
    return scores


def side_of(records: Sequence[Sample]) -> Side:
    return Side(sum(sample.passed for sample in records), len(records), list(records))


def case_result(case: Case, status: CaseStatus, base: Side | None, head: Side) -> CaseResult:
    return CaseResult(
        case.id,
        status,
        base,
        head,
        input=case.input,
        vars=case.vars,
        expected=case.expected,
        tags=case.tags,
        critical=case.critical,
        file=case.file,
        line=case.line,
    )


def in_tier(session: Session, case: Case) -> Case | None:
    """The case without the checks that this tier skips; None if that leaves it none."""
    if session.options.tier == "full" or not any(check.is_judge for check in case.checks):
        return case
    checks = [check for check in case.checks if not check.is_judge]
    if not checks:
        session.note("Cases that only a judge can check did not run.")
    return msgspec.structs.replace(case, checks=checks) if checks else None


def note_lost_holdout(session: Session, suite: str) -> None:
    """It never blocks, and the error's text may quote a case or an answer, so neither goes further."""
    session.note(f"The held-out set of {suite} could not be measured.")


def nothing_in_tier() -> InputError:
    return InputError(
        "Only a judge can check these cases, and `--tier fast` skips it. Run without that option."
    )
