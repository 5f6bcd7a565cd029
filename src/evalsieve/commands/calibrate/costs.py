"""What a check of one suite is expected to cost."""

from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from evalsieve.answer import total_cost
from evalsieve.commands.calibrate.simulation import GateSimulation
from evalsieve.plan.model import Request, Uncompared
from evalsieve.result.calibration import CheckCost
from evalsieve.result.model import Sample
from evalsieve.sampling.estimate import CostEstimate
from evalsieve.sampling.session import Session
from evalsieve.stats.budget import with_finer_resolution
from evalsieve.stats.model import Rule
from evalsieve.verdict.means import rules_in_force
from evalsieve.verdict.rules import Definition, Member, suite_rules


def check_costs(
    session: Session,
    plan: Uncompared,
    samples: Sequence[Sequence[Sample]],
    simulation: GateSimulation,
    graded: set[str],
) -> tuple[CheckCost, CheckCost]:
    """Returns what a harmless change costs at the resolution in force, and at a finer one.

    `graded` are the metrics that are mean scores.
    """
    suite = plan.head.suite
    members = [Member(voted.position, voted.case) for voted in plan.cases]
    planned = list(suite_rules(Definition(suite.cases, members, suite.thresholds)))
    rules = [rule for rule in rules_in_force(planned, graded) if rule.mean or rule.kind != "metric"]
    scores_only = all(check.score_only for seen in samples for sample in seen for check in sample.checks)
    each = [
        _one_sample(session, voted.request, seen) for voted, seen in zip(plan.cases, samples, strict=True)
    ]
    held_out = 2 * len(suite.holdout) / len(each)  # not sampled, so each counts as an average sample a side

    def cost_of(rules: Sequence[Rule]) -> CheckCost:
        warm, cold = CostEstimate(session), CostEstimate(session)
        for count, (calls, cost) in zip(simulation.samples_per_case(rules).tolist(), each, strict=True):
            warm.add(calls, cost, count + held_out)
            cold.add(calls, cost, count + held_out + 1)
        shown = (rule for rule in rules if rule.is_suite_quality and (rule.mean or not scores_only))
        resolution = max((rule.resolution_in_force for rule in shown), default=None)
        return CheckCost(round(warm.calls, 1), warm.cost, round(cold.calls, 1), cold.cost, resolution)

    return cost_of(rules), cost_of(with_finer_resolution(rules))


def _one_sample(session: Session, request: Request, seen: Sequence[Sample]) -> tuple[float, float | None]:
    """The calls and the cost of one more sample. The judge sees only those that pass the free checks."""
    answering = total_cost(sample.answer.cost for sample in seen if sample.answer)
    grades = fmean(sum(check.is_paid_verdict for check in sample.checks) for sample in seen)
    price = _grade_price(session, request, seen[0]) if grades else 0.0
    calls = fmean((sample.answer and sample.answer.calls) or 1 for sample in seen)
    if answering is None or price is None:
        return calls + grades, None
    return calls + grades, answering / len(seen) + grades * price


def _grade_price(session: Session, request: Request, sample: Sample) -> float | None:
    """Returns the mean price of this run's judge calls, or the dry run's guess if it made none."""
    cost, calls = session.budget.spend().judge, session.budget.calls().judge
    if not calls:
        assert sample.answer
        guess = CostEstimate(session)
        guess.add_sample(request, None, replace(sample.answer, cost=0.0))
        cost, calls = guess.cost, sum(1 for check in request.case.checks if check.model)
    return None if cost is None else cost / calls
