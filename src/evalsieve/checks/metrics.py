"""From the results of an answer's checks to its score for each metric."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from evalsieve.answer import CheckResult
from evalsieve.checks.base import Check


def graded_checks(checks: Sequence[Check], results: Sequence[Sequence[CheckResult]]) -> set[int]:
    """Returns the positions of a case's graded checks, given the results of some of its samples.

    A function is graded once it has returned a number for the case. Other cases have no say, so that
    every split into shards comes to the same means.
    """
    declared = {at for at, check in enumerate(checks) if check.is_graded}
    return declared | {at for each in results for at, result in enumerate(each) if result.score is not None}


def metric_scores(
    checks: Sequence[Check], results: Sequence[CheckResult], graded: Collection[int]
) -> dict[str, float]:
    """Returns each metric's score. `results` is empty for a sample that crashed, which scores 0.

    A metric with a graded check scores the mean of its checks. Any other scores 1 if they all passed.
    """
    members: dict[str, list[int]] = defaultdict(list)
    for at, check in enumerate(checks):
        name = check.metric_name if at in graded else check.metric
        if name and not (results and results[at].is_unscored):
            members[name].append(at)
    if not results:
        return dict.fromkeys(members, 0.0)
    scores = {}
    for name, own in members.items():
        outcomes = [results[at].passed for at in own]
        if None in outcomes and False not in outcomes:
            continue  # its judge was skipped for another metric's failure, so any score would be invented
        values = [score_after_not(checks[at], results[at]) for at in own]
        scores[name] = sum(values) / len(values) if any(at in graded for at in own) else min(values)
    return scores


def score_after_not(check: Check, result: CheckResult) -> float:
    """Returns a result as a score from 0 to 1, in which higher is better even under `not`."""
    if result.score is None:
        return float(bool(result.passed))
    score = max(result.score, 0.0)  # a stored cosine may be negative
    return 1 - score if check.negated else score
