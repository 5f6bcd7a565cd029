"""The candidates of one `compare`, ready to run, and the gate's rules for going from one to another."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NoReturn

from evalsieve.digest import digest
from evalsieve.errors import EvalsieveError, InputError, Unusable
from evalsieve.plan.compare.candidates import Candidate
from evalsieve.plan.context import PlanContext
from evalsieve.plan.model import (
    CaseVersion,
    Compared,
    ComparedCase,
    Request,
    RequestPair,
    Uncompared,
    Variant,
)
from evalsieve.plan.prompt_model import refuse_unseen_settings
from evalsieve.plan.uncompared import plan_run
from evalsieve.project.project import Suite
from evalsieve.project.project_validation import validate_files
from evalsieve.stats.model import Rule
from evalsieve.verdict.evidence import SuiteInfo
from evalsieve.verdict.majority import VOTES
from evalsieve.verdict.means import rules_in_force, without_members
from evalsieve.verdict.reasons import Cause, Reason
from evalsieve.verdict.rules import Definition, Member, suite_rules


class Contest:
    """Candidates and cases go by their index. The held-out set takes no part: choosing on it would spend it."""

    def __init__(self, context: PlanContext, suite: Suite, candidates: Sequence[Candidate]) -> None:
        self._context, self.suite, self.candidates = context, suite, candidates
        # An order that is random, and the same in every run, so that a rerun finds its samples in the store.
        self.cases = sorted(filter(None, map(context.in_tier, suite.cases)), key=lambda case: digest(case.id))
        if not self.cases:
            raise InputError(str(Reason(Cause.JUDGE_ONLY)))
        members = [Member(position, case) for position, case in enumerate(self.cases)]
        self._rules = list(suite_rules(Definition(self.cases, members, suite.thresholds)))
        self.variants: dict[int, Variant] = {}  # of those that are still in
        self.errors: dict[int, str] = {}
        self.twins: dict[int, tuple[int, str]] = {}  # the candidate that one repeats, and how that is known
        self.request = cache(self._request)
        for index, candidate in enumerate(candidates):
            try:
                self._add(index, context.variant(candidate.name, candidate.suite(suite)))
            except EvalsieveError as error:
                self.rule_out(index, error)

    @property
    def is_pairwise(self) -> bool:
        return any(case.compares for case in self.cases)

    def rule_out(self, candidate: int, error: object) -> None:
        self.variants.pop(candidate, None)
        self.errors[candidate] = str(error)

    def mark_twin(self, candidate: int, original: int, because: str) -> None:
        del self.variants[candidate]
        self.twins[candidate] = original, because

    def rules(self, means: Collection[str]) -> list[Rule]:
        """Those that block on quality. `means` are the metrics that have turned out to be graded."""
        return [rule for rule in rules_in_force(self._rules, means) if rule.blocks and not rule.is_resource]

    def pair(self, base: int, head: int, case: int) -> RequestPair:
        requests = self.request(base, case), self.request(head, case)
        return RequestPair(*requests, identical=requests[0].key == requests[1].key)

    def comparison(self, base: int, head: int, rules: Sequence[Rule], cases: Sequence[int]) -> Compared:
        """What `check` would run for the edit from one candidate to another, on these rules and cases alone."""
        compared = [
            ComparedCase(at, CaseVersion(self.cases[at], self.suite, self.pair(base, head, at)))
            for at in cases
        ]
        kept, variant = set(cases), self.variants[head]
        rules = [without_members(rule, {m for m in rule.members if m[0] not in kept}) for rule in rules]
        info = SuiteInfo(name=self.suite.name, size=len(self.cases), is_partial=True)
        alone = cache(lambda: plan_run(self._context, variant.suite, lambda _: VOTES, cases=self.cases))
        return Compared(info, self.variants[base], variant, compared, rules, _give_up, alone)

    def vote(self, candidate: int, drawn: Collection[int]) -> Uncompared:
        """What `check` would run with no base, cut down to the critical cases and the draws that it has."""
        size = len(self.cases)
        votes = {
            case.id: VOTES if case.critical or at + (VOTES - 1) * size in drawn else 1
            for at, case in enumerate(self.cases)
            if case.critical or at in drawn
        }
        cases = [case for case in self.cases if case.id in votes]
        return plan_run(
            self._context, self.variants[candidate].suite, lambda case: votes[case.id], cases=cases
        )

    def _request(self, candidate: int, case: int) -> Request:
        return self.variants[candidate].request(self.cases[case])

    def _add(self, index: int, variant: Variant) -> None:
        """Raises if some case cannot be put to it, before anything is paid for."""
        self.variants[index], cases = variant, range(len(self.cases))
        refuse_unseen_settings(self.suite, variant.suite)
        has_own_prompt = not self.candidates[index].settings.keys().isdisjoint(("prompt", "input"))
        for case in cases:
            validate_files(variant.suite, self.cases[case])
            if has_own_prompt and (error := self.request(index, case).error):
                raise InputError(error)
        for other in list(self.variants)[:-1]:
            if all(self.pair(other, index, case).identical for case in cases):
                self.mark_twin(index, other, "It sends the same requests.")
                return


def _give_up(reason: Reason) -> NoReturn:
    raise Unusable(reason.detail)
