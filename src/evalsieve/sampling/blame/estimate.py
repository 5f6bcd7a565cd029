"""What blame may cost after a block, for `--dry-run`. It makes no call."""

from collections.abc import Sequence

from msgspec.structs import replace

from evalsieve.plan.model import Compared, SuitePlan
from evalsieve.report.figures import count
from evalsieve.report.plain import cost
from evalsieve.result.model import Result
from evalsieve.sampling.estimate import CostEstimate
from evalsieve.sampling.session import Session
from evalsieve.stats.blame.model import LEAST_CALLS

_CASES_TO_PRICE = 20


def with_blame_estimate(
    session: Session, plans: Sequence[SuitePlan], result: Result, max_calls: int | None
) -> Result:
    """Returns the dry run's result with blame's limit. With `max_calls`, which `blame` gives, a note says it too."""
    assert result.estimate
    sample = CostEstimate(session)
    for plan in plans:
        for case in plan.cases[:_CASES_TO_PRICE] if isinstance(plan, Compared) else ():
            head = case.versions[0].requests.head
            sample.add_sample(head, None, *session.sampler.reusable(head)[:1])
    if not sample.calls:
        return result
    calls = max_calls or max(LEAST_CALLS, result.estimate.most_calls)
    usd = sample.cost and sample.cost / sample.calls * calls
    note = f"If the check blocks, the search for the line makes at most {count(calls, 'more call')} ({cost(usd)})."
    estimate = replace(result.estimate, blame_calls=calls, blame_cost=usd)
    return replace(result, estimate=estimate, notes=[*result.notes, note] if max_calls else result.notes)
