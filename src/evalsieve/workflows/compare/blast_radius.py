"""Why each suite ran, and who else uses what changed."""

from collections.abc import Sequence

from evalsieve.impact.consumers import notable_consumers
from evalsieve.impact.reach import trace
from evalsieve.result.model import Consumer, Result
from evalsieve.workflows.compare.plan import Plan
from evalsieve.workflows.revisions import Revisions
from evalsieve.workflows.session import Session


def add_blast_radius(session: Session, revisions: Revisions, plans: Sequence[Plan], result: Result) -> None:
    head = session.analysis(revisions.head)
    base = session.analysis(revisions.base) if revisions.base else None
    reached = trace(base, head, revisions.changed)
    for plan, suite in zip(plans, result.suites, strict=True):
        if not suite.affected:
            continue
        if reach := reached.get(suite.name):
            suite.chain, suite.reason = reach.chain, suite.reason or reach.reason
        elif plan.opened:
            suite.chain = [plan.opened, plan.suite.config.python or ""]
            suite.reason = f"an earlier run opened {plan.opened}"
    found = notable_consumers(base, head, revisions.changed)
    result.consumers = [Consumer(user.path, user.chain, user.suites) for user in found]
