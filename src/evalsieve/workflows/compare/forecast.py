"""`check --dry-run`."""

from collections.abc import Sequence

from evalsieve.result.model import Estimate
from evalsieve.stats.budget import most_calls
from evalsieve.targets.failing import FailingTarget
from evalsieve.workflows.compare.lines import watch_suite
from evalsieve.workflows.compare.plan import Plan
from evalsieve.workflows.estimate import Bill
from evalsieve.workflows.session import Session


def forecast(session: Session, plans: Sequence[Plan]) -> Estimate:
    screen = Bill(session)
    further_calls, further_cost = 0.0, Bill(session).cost
    for plan in plans:
        if plan.vote:
            plan.vote.add_to(screen)
        one_of_each = Bill(session)  # a fresh sample of every case that confirmation could ask for
        movable = 0
        for probe in plan.probes + plan.holdout:
            for form in probe.forms:
                known = form.comparison.known()
                like = next((answer for _, answer in known if answer), None)
                shared = form is probe.old and len(probe.comparisons) == 1 and probe.new is not None
                for (request, answer), suite in zip(
                    known, (plan.pairing.head, plan.pairing.base), strict=False
                ):
                    if not isinstance(request.target, FailingTarget) and not shared:
                        screen.add_sample(suite, request.case, answer, like)
                if not form.comparison.identical and not shared:
                    one_of_each.add_sample(plan.pairing.head, form.comparison.head.case, None, like)
                    movable += 1
        if movable:
            rounds = (
                most_calls(len(plan.probes), [watch for _, watch in watch_suite(plan, 0) if watch]) / movable
            )
            further_calls += rounds * one_of_each.calls
            known_cost = further_cost is not None and one_of_each.cost is not None
            further_cost = (further_cost or 0) + rounds * (one_of_each.cost or 0) if known_cost else None
    return screen.estimate(further_calls, further_cost)
