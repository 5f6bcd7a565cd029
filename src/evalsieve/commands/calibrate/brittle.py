"""Finds the checks that fail on wording, and the wordings that the model used instead."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalsieve.checks.base import NearMiss
from evalsieve.project.cases import Case
from evalsieve.result.calibration import BrittleAssertion, Wording
from evalsieve.result.model import Sample

_MOST_WORDINGS = 5


def brittle_assertions(case: Case, samples: Sequence[Sample]) -> Iterator[BrittleAssertion]:
    """Yields the case's phrase checks that pass only sometimes, or that fail on a near miss."""
    for index, check in enumerate(case.checks):
        if check.field or check.transform:
            continue  # the model's wording is not what it reads
        passing: Counter[str] = Counter()
        failing: Counter[str] = Counter()
        for sample in samples:
            assert sample.answer
            (passing if sample.checks[index].passed else failing)[sample.answer.text] += 1
        misses: Counter[NearMiss] = Counter()
        for text, times in failing.items():
            if miss := check.near_miss(text, list(passing)):
                misses[miss] += times
        if misses:
            ranked = sorted(misses, key=lambda miss: (not miss.same_meaning, -misses[miss]))
            shown = [Wording(miss.wording, misses[miss]) for miss in ranked[:_MOST_WORDINGS]]
            near = any(miss.same_meaning for miss in misses)
            yield BrittleAssertion(case.id, check.describe(), failing.total(), len(samples), shown, near)
