"""What a run would cost, for `--dry-run`."""

from collections.abc import Iterable

from evalsieve.answer import Answer, Usage, as_text
from evalsieve.checks.judge import judge_messages
from evalsieve.project.cases import Case
from evalsieve.project.project import Suite
from evalsieve.providers.config import Model
from evalsieve.result.model import Estimate
from evalsieve.workflows.session import Session

_CHARS_PER_TOKEN = 4
_ANSWER_TOKENS = 300  # where no earlier answer and no lower cap says otherwise


class Bill:
    """Calls that are still to be made, with a guess at each one's cost."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.calls = 0
        self.cost: float | None = 0.0

    def add_sample(self, suite: Suite, case: Case, answer: Answer | None, like: Answer | None = None) -> None:
        """The answer, unless it is there already, and its grades. `like` is a similar answer, if any is stored."""
        if answer is None:
            cost = like.cost if like else None
            if cost is None and suite.config.prompt:
                cost = self._guess(suite.model, suite.prompt.messages(case))
            self._add(1 + len(case.turns), cost)
        paid = [check for check in case.checks if check.model]
        for check in paid[: self._session.grader(suite).calls_needed(case, answer)]:
            assert check.model
            self._add(1, self._guess(check.model, judge_messages(check, case, answer or like or Answer(""))))

    def _add(self, calls: int, cost: float | None) -> None:
        self.calls += calls
        self.cost = None if cost is None or self.cost is None else self.cost + cost

    def _guess(self, model: Model, messages: Iterable[object]) -> float | None:
        cap = model.params.get("max_tokens") or model.params.get("max_completion_tokens")
        output = min(cap, _ANSWER_TOKENS) if isinstance(cap, int) else _ANSWER_TOKENS
        return self._session.clients[model].price(Usage(len(as_text(messages)) // _CHARS_PER_TOKEN, output))

    def estimate(self, further_calls: float = 0, further_cost: float | None = 0.0) -> Estimate:
        most = None if self.cost is None or further_cost is None else self.cost + further_cost
        return Estimate(self.calls, self.calls + round(further_calls), self.cost, most)
