"""What a check of one suite is expected to cost."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from msgspec.structs import replace

from evalsieve.answer import total_cost
from evalsieve.project.cases import Case
from evalsieve.project.project import Suite
from evalsieve.result.calibration import CheckCost
from evalsieve.result.model import Sample
from evalsieve.stats.model import PASSED, QualityWatch, ResourceWatch, Watch
from evalsieve.stats.prior import Ints
from evalsieve.workflows.calibration.rehearsal import Rehearsal
from evalsieve.workflows.estimate import Bill
from evalsieve.workflows.session import Session


def check_cost(
    session: Session,
    suite: Suite,
    samples: Sequence[Sequence[Sample]],
    slices: Mapping[str | None, Ints],
    rehearsal: Rehearsal,
) -> CheckCost:
    """A held-out case was not sampled, so it counts as one average sample a side."""
    drawn = rehearsal.samples_per_case(list(_watches(suite, slices))).tolist()
    each = [_one_sample(session, suite, case, seen) for case, seen in zip(suite.cases, samples, strict=True)]
    held_out = len(suite.holdout) / len(each)

    def total(extra: int) -> tuple[float, float | None]:
        counts = [count + extra + 2 * held_out for count in drawn]
        rows = list(zip(counts, each, strict=True))
        cost = total_cost(None if price is None else count * price for count, (_, price) in rows)
        return round(sum(count * calls for count, (calls, _) in rows), 1), cost

    return CheckCost(*total(0), *total(1))


def _watches(suite: Suite, slices: Mapping[str | None, Ints]) -> Iterator[Watch]:
    for tag, members in slices.items():
        allowance, cases = suite.thresholds(tag), members.tolist()
        yield QualityWatch(
            [(at, PASSED) for at in cases], len(cases), allowance.max_drop, allowance.min_pass_rate
        )
        yield ResourceWatch("cost", cases, allowance.max_cost_increase)
        yield ResourceWatch("latency", cases, allowance.max_latency_increase)
    for at, case in enumerate(suite.cases):
        if case.critical:
            yield QualityWatch([(at, PASSED)], 1, 0.0, critical=True)


def _one_sample(
    session: Session, suite: Suite, case: Case, seen: Sequence[Sample]
) -> tuple[float, float | None]:
    """The calls and the cost of one more sample. The judge sees only those that pass the free checks."""
    answers = [sample.answer for sample in seen if sample.answer]
    answering = total_cost(answer.cost for answer in answers)
    grades = fmean(sum(check.score is not None for check in sample.checks) for sample in seen)
    price = _grade_price(session, suite, case, seen[0]) if grades else 0.0
    return 1 + grades, None if answering is None or price is None else answering / len(
        answers
    ) + grades * price


def _grade_price(session: Session, suite: Suite, case: Case, sample: Sample) -> float | None:
    """As paid in this run; where the store had every grade, as `--dry-run` would guess."""
    meter = session.meter
    if meter.made["judge"]:
        return None if (spent := meter.spent("judge")) is None else spent / meter.made["judge"]
    assert sample.answer
    bill = Bill(session)
    bill.add_sample(suite, case, None, replace(sample.answer, cost=0.0))
    return None if bill.cost is None else bill.cost / sum(1 for check in case.checks if check.model)
