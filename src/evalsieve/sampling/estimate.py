"""What plans would cost, for `--dry-run`. It makes no call."""

from collections.abc import Iterable, Sequence

from evalsieve.answer import Answer, Usage, as_text, total_cost
from evalsieve.checks.judge import judge_messages
from evalsieve.plan.model import Compared, Request, SuitePlan, Uncompared
from evalsieve.providers.config import Model
from evalsieve.result.model import Estimate
from evalsieve.sampling.case_comparison import CaseComparison
from evalsieve.sampling.session import Session
from evalsieve.stats.budget import most_calls

_CHARS_PER_TOKEN = 4
_ANSWER_TOKENS = 300  # where no earlier answer and no lower cap says otherwise


class CostEstimate:
    """Calls that are still to be made, with a guess at their cost. The cost is None if any price is unknown."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.calls = 0.0
        self.cost: float | None = 0.0

    def add_sample(self, request: Request, answer: Answer | None, similar: Answer | None = None) -> None:
        """Adds the answer, unless it is given, and its grades. A `similar` answer improves the guess."""
        suite, case = request.variant.suite, request.case
        if request.error:
            return
        if answer is None:
            cost = similar.cost if similar else None
            if cost is None and suite.config.prompt:
                cost = self._guess(suite.model, suite.prompt.messages(case))
            self.add(1 + len(case.turns), cost)
        paid = [(check.model, check) for check in case.checks if check.model]
        for model, check in paid[: self._session.runner.grader(suite).calls_needed(case, answer)]:
            self.add(1, self._guess(model, judge_messages(check, case, answer or similar or Answer(""))))

    def add(self, calls: float, cost: float | None, times: float = 1) -> None:
        self.calls += times * calls
        self.cost = total_cost([self.cost, cost and times * cost])

    def _guess(self, model: Model, messages: Iterable[object]) -> float | None:
        cap = model.params.get("max_tokens") or model.params.get("max_completion_tokens")
        output = min(cap, _ANSWER_TOKENS) if isinstance(cap, int) else _ANSWER_TOKENS
        return self._session.clients[model].price(Usage(len(as_text(messages)) // _CHARS_PER_TOKEN, output))


def estimate(session: Session, plans: Sequence[SuitePlan]) -> Estimate:
    """The calls that are certain, and the most that confirming could bring them to."""
    certain, most = CostEstimate(session), CostEstimate(session)
    for plan in plans:
        if isinstance(plan, Compared):
            _add_comparison(session, plan, certain, most)
        for voted in plan.cases if isinstance(plan, Uncompared) else ():
            stored = session.sampler.reusable(voted.request)
            for number in range(voted.samples):
                certain.add_sample(
                    voted.request, stored[number] if number < len(stored) else None, *stored[:1]
                )
    most.add(certain.calls, certain.cost)
    return Estimate(round(certain.calls), round(most.calls), certain.cost, most.cost)


def _add_comparison(session: Session, plan: Compared, certain: CostEstimate, further: CostEstimate) -> None:
    one_of_each, movable = CostEstimate(session), 0
    for case in plan.cases:
        for answers in CaseComparison(session, plan.info.name, case).answers:
            first = answers.first_answers()
            similar = next((answer for _, answer in first if answer), None)
            for request, answer in first:
                certain.add_sample(request, answer, similar)
            if not answers.requests.identical:
                one_of_each.add_sample(answers.requests.head, None, similar)
                movable += 1
    if movable:
        gated = sum(not case.held_out for case in plan.cases)
        further.add(one_of_each.calls, one_of_each.cost, most_calls(gated, plan.rules) / movable)
