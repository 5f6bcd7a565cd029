"""What plans would cost, for `--dry-run`. It makes no call."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from evalsieve.answer import Answer, Usage, as_text, total_cost
from evalsieve.attachment import Attachment
from evalsieve.checks.base import Check
from evalsieve.checks.judge import judge_messages
from evalsieve.checks.paid import ComparingCheck, Contest
from evalsieve.plan.model import CaseVersion, Compared, Request, SuitePlan, Uncompared
from evalsieve.providers.config import Model
from evalsieve.providers.media import PDF
from evalsieve.result.model import Estimate, Forecast
from evalsieve.sampling.case_comparison import CaseComparison
from evalsieve.sampling.preferences import task_of
from evalsieve.sampling.sampler import most_at_once
from evalsieve.sampling.session import Session
from evalsieve.stats.budget import FLAKY_VARIANCE, likely_calls, most_calls, with_finer_resolution
from evalsieve.stats.model import Rule
from evalsieve.verdict.means import rules_in_force

_CHARS_PER_TOKEN = 4
_ANSWER_TOKENS = 300  # where no earlier answer and no lower cap says otherwise
_IMAGE_TOKENS = 1500  # about what providers scale a large image down to
_PAGE_TOKENS = 2500  # a PDF's page goes in as text and as an image
_PAGE_BYTES = 50_000
_CALL_SECONDS = 2.0  # where no earlier answer says otherwise
_FLAKY_ROUNDS = 5  # of confirming; each ends by waiting for its last call


class CostEstimate:
    """Calls that are still to be made, with a guess at their cost. The cost is None if any price is unknown."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.calls = 0.0
        self.seconds = 0.0  # of all the calls, one after another
        self.unknown_calls = False  # whether a sample may take more calls than were counted
        self.cost: float | None = 0.0

    def add_sample(self, request: Request, answer: Answer | None, similar: Answer | None = None) -> None:
        """Adds the answer, unless it is given, and its grades. A `similar` answer improves the guess."""
        suite, case = request.variant.suite, request.case
        if request.error:
            return
        if answer is None:
            self._add_answer(request, similar)
        shown = replace(answer or similar or Answer(""), lost_fields={})
        seconds = shown.latency_ms / 1000 / (shown.calls or 1) or _CALL_SECONDS
        paid = [(check.model, check) for check in case.checks if check.model and not check.compares]
        for model, check in paid[: self._session.runner.grader(suite).calls_needed(case, answer)]:
            files = case.files if check.is_judge else ()
            self.add(1, self._guess(model, judge_messages(check, case, shown), files), seconds=seconds)

    def add_comparisons(
        self, version: CaseVersion, base: Answer | None, head: Answer | None, times: float = 1
    ) -> None:
        """Adds the judge's calls to compare two answers. One that is not given is taken to differ."""
        case, grader = version.case, self._session.runner.grader(version.suite)
        for check in () if version.requests.identical else case.checks:
            if isinstance(check, ComparingCheck) and check.model:
                task = task_of(version.requests) if check.needs_task else None
                if not (base and head) or grader.needs_call(check, case, base, head, task):
                    guess = base or head or Answer(" " * _ANSWER_TOKENS * _CHARS_PER_TOKEN)
                    messages = check.request(case, Contest(base or guess, head or guess, task))
                    self.add(1, self._guess(check.model, messages, case.files), times, _CALL_SECONDS)

    def _add_answer(self, request: Request, similar: Answer | None) -> None:
        suite, case = request.variant.suite, request.case
        calls = similar.calls if similar else 0
        if not calls:
            has_loop = bool(
                suite.config.prompt
                and suite.prompt.tools
                and (suite.config.tool_results or case.tool_results)
            )
            self.unknown_calls |= has_loop or not suite.config.prompt
            # In a tool loop, most turns call a tool and then answer.
            calls = (1 + len(case.turns)) * (2 if has_loop else 1) if suite.config.prompt else 1
        cost = similar.cost if similar else None
        if cost is None and suite.config.prompt:
            each = self._guess(suite.model, suite.prompt.messages(case), case.files)
            cost = each and calls * each
        self.add(calls, cost, seconds=similar.latency_ms / 1000 if similar else calls * _CALL_SECONDS)

    def add_call(self, model: Model, messages: Iterable[object]) -> None:
        self.add(1, self._guess(model, messages, ()), seconds=_CALL_SECONDS)

    def add_all(self, other: "CostEstimate", times: float = 1) -> None:
        self.add(other.calls, other.cost, times, other.seconds)
        self.unknown_calls |= other.unknown_calls

    def add(self, calls: float, cost: float | None, times: float = 1, seconds: float = 0) -> None:
        self.calls += times * calls
        self.seconds += times * seconds
        self.cost = total_cost([self.cost, cost and times * cost])

    def _guess(self, model: Model, messages: Iterable[object], files: Iterable[Attachment]) -> float | None:
        cap = model.params.get("max_tokens") or model.params.get("max_completion_tokens")
        output = min(cap, _ANSWER_TOKENS) if isinstance(cap, int) else _ANSWER_TOKENS
        tokens = len(as_text(messages)) // _CHARS_PER_TOKEN + sum(map(_tokens_of, files))
        return self._session.clients[model].price(Usage(tokens, output))


@cache
def _tokens_of(file: Attachment) -> int:
    """Guesses a file's input tokens. A PDF whose list of pages is compressed is judged by its size."""
    if file.media_type != PDF:
        return _IMAGE_TOKENS
    pages = len(re.findall(rb"/Type\s*/Page\b", file.read())) or math.ceil(file.size / _PAGE_BYTES)
    return pages * _PAGE_TOKENS


class _Comparison(NamedTuple):
    """What a compared suite's forecast rests on."""

    rules: Sequence[Rule]  # on the cases that can move
    sample: CostEstimate  # one more sample of an average such case
    checks: Sequence[Check]
    most_at_once: int

    def resolution(self, functions_score: bool) -> float:
        """The drop that a pass will rule out, if the `python` checks that may return scores do, or do not."""
        graded = [c for c in self.checks if (c.may_be_graded if functions_score else c.is_graded)]
        scores_only = len(graded) == len(self.checks) and all(check.min_score is None for check in graded)
        rules = rules_in_force(self.rules, {str(check.metric_name) for check in graded})
        shown = {  # head's rules come first, and are the ones that a report shows
            rule.name: rule.resolution_in_force
            for rule in reversed(rules)
            if rule.is_suite_quality and not (scores_only and rule.kind == "drop")
        }
        return max(shown.values(), default=0.0)


def estimate(session: Session, plans: Sequence[SuitePlan]) -> Estimate:
    """Returns the calls that are certain, their likely range with confirming, and the most there can be."""
    certain, most = CostEstimate(session), CostEstimate(session)
    comparisons = [_add_screen(session, plan, certain) for plan in plans if isinstance(plan, Compared)]
    for plan in plans:
        for voted in plan.cases if isinstance(plan, Uncompared) else ():
            stored = session.sampler.reusable(voted.request)
            for number in range(voted.samples):
                certain.add_sample(
                    voted.request, stored[number] if number < len(stored) else None, *stored[:1]
                )
    most.add_all(certain)
    comparisons = [each for each in comparisons if each.sample.calls]
    for rules, sample, *_ in comparisons:
        most.add_all(sample, most_calls(len({c for rule in rules for c in rule.cases}), rules))
    result = Estimate(round(certain.calls), round(most.calls), certain.cost, most.cost)
    result.unknown_calls = most.unknown_calls
    if comparisons:
        result.likely = _forecast(session, certain, comparisons)
        finer = [each._replace(rules=with_finer_resolution(each.rules)) for each in comparisons]
        result.finer = _forecast(session, certain, finer)
    return result


def _add_screen(session: Session, plan: Compared, certain: CostEstimate) -> _Comparison:
    one_of_each, movable = CostEstimate(session), {}
    for case in plan.cases:
        for answers in CaseComparison(session, plan.info, case).answers:
            first = answers.first_answers()
            similar = next((answer for _, answer in first if answer), None)
            for request, answer in first:
                certain.add_sample(request, answer, similar)
            if not answers.requests.identical:
                one_of_each.add_sample(answers.requests.head, None, similar)
                movable[case.position] = case.position
                for version in (each for each in case.versions if each.requests is answers.requests):
                    certain.add_comparisons(version, first[1][1], first[0][1])
                    one_of_each.add_comparisons(version, None, similar, 0.5)  # two samples share one
    sample = CostEstimate(session)
    sample.add_all(one_of_each, 1 / max(len(movable), 1))
    versions = (version for case in plan.cases if not case.held_out for version in case.versions)
    checks = [check for version in versions for check in version.case.checks]
    rules = [rule.restricted_to(movable) for rule in plan.rules]
    return _Comparison(rules, sample, checks, most_at_once(plan.head.suite))


def _forecast(session: Session, certain: CostEstimate, comparisons: Sequence[_Comparison]) -> Forecast:
    low, high = CostEstimate(session), CostEstimate(session)
    for total, variance in ((low, 0.0), (high, FLAKY_VARIANCE)):
        total.add_all(certain)
        for rules, sample, *_ in comparisons:
            total.add_all(sample, likely_calls(rules, variance))
    concurrency, wait = session.budget.concurrency, high.seconds / high.calls if high.calls else 0.0
    most = concurrency.within(min(each.most_at_once for each in comparisons))
    batches = (
        _batches(low.calls, concurrency.least, most),
        _batches(high.calls, concurrency.least, concurrency.least),
    )
    drops = [
        max(each.resolution(functions_score) for each in comparisons) for functions_score in (False, True)
    ]
    return Forecast(
        max(drops) or None,
        (round(low.calls), round(high.calls)),
        None if low.cost is None or high.cost is None else (low.cost, high.cost),
        (wait * batches[0], wait * (batches[1] + _FLAKY_ROUNDS)),
        min(drops) if 0 < min(drops) < max(drops) else None,
    )


def _batches(calls: float, least: int, most: int) -> int:
    """Returns how many calls' time all take, if the concurrency doubles from `least` to `most` without a hitch."""
    if least >= most or calls <= least:
        return math.ceil(calls / least)
    return 1 + _batches(calls - least, min(2 * least, most), most)
