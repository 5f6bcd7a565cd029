"""Chooses the cases of a suite to compare, and in which versions."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from evalsieve.plan.accepts import waiver_for
from evalsieve.plan.baseline import valid_cases
from evalsieve.plan.context import PlanContext
from evalsieve.plan.edits import CasePairs, case_edits
from evalsieve.plan.matching import SuiteMatch, match_cases
from evalsieve.plan.model import CaseVersion, ComparedCase, RequestPair
from evalsieve.plan.requests import CommitRequests, SnapshotRequests
from evalsieve.project.cases import Case, with_default_vars, without_models
from evalsieve.project.project import Suite
from evalsieve.result.model import Accepted
from evalsieve.verdict.rules import Member


class CaseSelector:
    def __init__(
        self,
        context: PlanContext,
        match: SuiteMatch,
        requests: CommitRequests | SnapshotRequests,
        accepted: Sequence[Accepted],
        new_variables: Mapping[str, Any],
    ) -> None:
        """`new_variables` are lent to a removed case, since head's prompt may need them."""
        self._context, self._match, self._requests = context, match, requests
        self._accepted, self._new_variables = accepted, new_variables
        self._compare_code = cache(self._compare_check_code)
        self.edited_check_code: list[str] = []
        self.left_out_by_tier = False

    def select(self, pairs: CasePairs, everything: bool) -> list[ComparedCase]:
        """The cases that can have moved or were edited; with `everything`, the others too."""
        cases = (self._plan_case(position, *pair, everything) for position, pair in enumerate(pairs))
        return [case for case in cases if case]

    def select_held_out(self, first_position: int, everything: bool) -> list[ComparedCase]:
        """All of the held-out set if the change reaches any of it, since it is reported as one rate."""
        pairs = match_cases(self._match.head.holdout, valid_cases(self._match.earlier, held_out=True))
        versions = [
            self._version(new, self._match.head, self._new_requests(new, old)) for new, old in pairs if new
        ]
        kept = [version for version in versions if version]
        if not everything and all(version.requests.identical for version in kept):
            return []
        return [ComparedCase(at, version, held_out=True) for at, version in enumerate(kept, first_position)]

    def members(self, pairs: CasePairs, cases: Sequence[ComparedCase]) -> tuple[list[Member], list[Member]]:
        """The cases as head's rules see them, and as base's do."""
        now, before = [], []
        for case in cases:
            can_move = not all(version.requests.identical for version in case.versions)
            new, old = pairs[case.position]
            if case.new:
                now.append(Member(case.position, case.new.case, False, can_move, case.waiver))
            if case.old:
                before.append(Member(case.position, case.old.case, True, can_move, case.waiver))
            elif old and not self._is_regraded(new, old)[1]:
                before.append(Member(case.position, old, False, can_move, case.waiver))
        return now, before

    def _plan_case(
        self, position: int, new: Case | None, old: Case | None, forced: bool
    ) -> ComparedCase | None:
        regraded, maybe_regraded = self._is_regraded(new, old) if old else (False, False)
        requests = self._new_requests(new, old) if new else None
        old_requests = self._old_requests(new, old, requests) if old and maybe_regraded else None
        new_judge = new and old and regraded and without_models(new.checks) == without_models(old.checks)
        if old_requests and old_requests.identical and not new_judge:
            old_requests = None  # the same answers on both sides cannot hide a regression
        edited = new and (regraded or any(case_edits(new, old)))
        if not (forced or edited or old_requests or (requests and not requests.identical)):
            return None
        new_version = self._version(new, self._match.head, requests)
        old_version = self._version(old, self._match.base, old_requests)
        if not (new_version or old_version):
            self.left_out_by_tier |= bool(requests or old_requests)
            return None
        waiver, saved = waiver_for(self._accepted, new, old), self._requests.saved_case(new) if new else None
        return ComparedCase(position, new_version, old_version, waiver, saved=saved)

    def _version(self, case: Case | None, suite: Suite, requests: RequestPair | None) -> CaseVersion | None:
        if case and requests and (kept := self._context.in_tier(case)):
            return CaseVersion(kept, suite, requests)
        return None

    def _new_requests(self, new: Case, old: Case | None) -> RequestPair:
        """Base may need a variable that this change has renamed, so it gets the old ones too."""
        return self._requests.pair(with_default_vars(new, old.vars if old else {}), new)

    def _old_requests(self, new: Case | None, old: Case, known: RequestPair | None) -> RequestPair:
        """Versions that send the same requests share one pair, and so their answers."""
        pair = self._requests.pair(old, with_default_vars(old, new.vars if new else self._new_variables))
        return known if known and (known.base.key, known.head.key) == (pair.base.key, pair.head.key) else pair

    def _is_regraded(self, new: Case | None, old: Case) -> tuple[bool, bool]:
        """Whether head grades the case differently, and whether it may, given code that cannot be traced."""
        if new is None or (new.checks, new.question, new.expected) != (
            old.checks,
            old.question,
            old.expected,
        ):
            return True, True
        code = [self._compare_code(check.code) for check in new.checks if check.code]
        return any(differs for differs, _ in code), any(may_differ for _, may_differ in code)

    def _compare_check_code(self, reference: str) -> tuple[bool, bool]:
        now, now_traced = self._context.targets.code_digests(self._match.head.project, reference)
        before, before_traced = self._context.targets.code_digests(self._match.base.project, reference)
        if now != before:
            self.edited_check_code.append(reference)
        return now != before, now != before or not (now_traced and before_traced)
