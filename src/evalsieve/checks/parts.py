"""The checks under another's `of`, which stand just before it in a case's list of checks."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from evalsieve.answer import CheckResult
from evalsieve.checks.base import Check
from evalsieve.checks.metrics import score_after_not


def part_scores(
    checks: Sequence[Check], results: Sequence[CheckResult], at: int
) -> list[dict[str, Any]] | None:
    """Returns how each part of the check at position `at` did, or None while one has not been graded."""
    start, scores = at - checks[at].member_count, []
    for count, weight in checks[at].parts:
        members = list(zip(checks[start : start + count], results[start : start + count], strict=True))
        if any(result.passed is None for _, result in members):
            return None
        check, result = min(members, key=lambda member: score_after_not(*member))
        scores.append(
            {"name": result.name, "metric": check.metric, "weight": weight, "pass": result.passed}
            | {"score": score_after_not(check, result), "reason": result.reason}
        )
        start += count
    return scores


def as_part(check: Check, result: CheckResult) -> CheckResult:
    """Returns a part's result as it is kept: it fails no sample, and still counts towards its metric."""
    if result.passed is None:
        return result
    if result.score is None and check.metric:
        result = replace(result, score=float(result.passed != check.negated), free=True)
    return replace(result, passed=True, score_only=True)


def keeping(checks: Sequence[Check], wanted: Callable[[Check], object]) -> list[Check]:
    """Returns the wanted checks. One that combines others stays only together with all of them."""
    kept: list[Check] = []
    for at, check in enumerate(checks):
        whole = checks[at - check.member_count : at + 1]
        if not check.is_part and all(map(wanted, whole)):
            kept += whole
    return kept
