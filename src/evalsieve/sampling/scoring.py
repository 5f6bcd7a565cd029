"""Gives samples their scores by metric."""

from collections.abc import Sequence
from functools import lru_cache

from evalsieve.answer import REFUSALS
from evalsieve.checks.metrics import graded_checks, metric_scores
from evalsieve.checks.refusals import is_refusal
from evalsieve.project.cases import Case
from evalsieve.result.model import Sample


def scored(case: Case, sample: Sample) -> Sample:
    """Returns the sample with its scores, as far as it shows alone which checks are graded."""
    scores = metric_scores(case.checks, sample.checks, graded_checks(case.checks, [sample.checks]))
    if sample.answer:
        scores[REFUSALS] = float(is_refusal(sample.answer))
    sample.scores = _shared(tuple(scores.items()))
    return sample


@lru_cache(maxsize=256)
def _shared(scores: tuple[tuple[str, float], ...]) -> dict[str, float]:
    """Most samples have equal scores, so they share one dict, which nothing may change."""
    return dict(scores)


def score_together(case: Case, samples: Sequence[Sample]) -> None:
    """Rescores a case's samples: where a function gave one a number, its bools and crashes count as 1 or 0."""
    if any(check.code and not check.is_graded for check in case.checks):
        graded = graded_checks(case.checks, [sample.checks for sample in samples])
        for sample in samples:
            refusals = {REFUSALS: sample.scores[REFUSALS]} if REFUSALS in sample.scores else {}
            sample.scores = metric_scores(case.checks, sample.checks, graded) | refusals


def means_of(case: Case, samples: Sequence[Sample]) -> set[str]:
    """Returns the case's metrics that are mean scores, and not pass rates."""
    graded = graded_checks(case.checks, [sample.checks for sample in samples])
    scored = {name for sample in samples for name in sample.scores}
    checks = (case.checks[at] for at in graded)
    return {str(check.metric_name) for check in checks if not check.compares or check.metric_name in scored}


def without_preferences(case: Case, samples: Sequence[Sample]) -> None:
    """With no base, not even a crash or an empty reply has lost a comparison."""
    if pairwise := {check.metric_name for check in case.checks if check.compares}:
        for sample in samples:
            sample.scores = {name: score for name, score in sample.scores.items() if name not in pairwise}
