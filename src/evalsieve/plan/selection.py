"""Chooses the cases of a suite to compare, and in which versions."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

from msgspec.structs import replace

from evalsieve.plan.accepts import waiver_for
from evalsieve.plan.context import PlanContext
from evalsieve.plan.edits import case_edits
from evalsieve.plan.matching import SuiteMatch, match_cases
from evalsieve.plan.model import CaseVersion, CodeReach, ComparedCase, RequestPair
from evalsieve.plan.requests import CommitRequests, SnapshotRequests
from evalsieve.plan.valid_cases import valid_cases
from evalsieve.project.cases import Case, with_default_vars, without_models
from evalsieve.project.project import Suite
from evalsieve.stats.model import Rule
from evalsieve.verdict.rules import Definition, Member, holdout_rules, suite_rules

Difference = Literal["yes", "no", "maybe"]  # maybe: a check could read a changed file unseen


class CaseSelector:
    def __init__(
        self,
        context: PlanContext,
        match: SuiteMatch,
        requests: CommitRequests | SnapshotRequests,
        reach: CodeReach,
    ) -> None:
        self._context, self._match, self._requests, self._reach = context, match, requests, reach
        self._compare_code = cache(self._compare_check_code)
        # What `select` comes across on its way.
        self.edited_check_code: list[str] = []
        self.left_out_by_tier = False

    def select(self, everything: bool) -> list[ComparedCase]:
        """The cases that can have moved or were edited, then the held-out set. With `everything`, all of them."""
        match = self._match
        cases = [
            self._plan_case(position, *pair, everything or any(map(self._is_named, pair)))
            for position, pair in enumerate(match.pairs)
        ]
        if any(cases) and any(match.thresholds(tag).has_floor for tag in (None, *match.configured_tags)):
            # A floor is on the whole slice, so the cases that cannot have moved need a figure too.
            cases = [
                case or self._plan_case(at, *match.pairs[at], force=True) for at, case in enumerate(cases)
            ]
        return [*filter(None, cases), *self._held_out(everything)]

    def rules(self, cases: Sequence[ComparedCase]) -> list[Rule]:
        match, now, before = self._match, [], []
        for case in (case for case in cases if not case.held_out):
            can_move = not all(version.requests.identical for version in case.versions)
            new, old = match.pairs[case.position]
            if case.new:
                now.append(Member(case.position, self._as_gated(case.new.case), False, can_move, case.waiver))
            if case.new and case.new.requests.saved:
                before.append(now[-1])
            elif case.old:
                before.append(
                    Member(case.position, self._as_gated(case.old.case), True, can_move, case.waiver)
                )
            elif old and self._regraded(new, old) == "no":  # head's scores count in base's slices too
                before.append(Member(case.position, old, False, can_move, case.waiver))
        head = Definition(match.new_cases, now, match.thresholds, match.resolutions)
        old_cases = [member.case for member in before] if match.saved else match.old_cases
        base = Definition(old_cases, before, match.old_thresholds, match.resolutions)
        held_out = [Member(case.position, case.new.case) for case in cases if case.held_out and case.new]
        if match.choice:
            return list(match.choice.rules(suite_rules(head, base)))
        return [*suite_rules(head, base), *holdout_rules(held_out)]

    def _is_named(self, case: Case | None) -> bool:
        return bool(case and self._match.choice and case.id in self._match.choice.ids)

    def _as_gated(self, case: Case) -> Case:
        """A case that was asked for by name blocks on its own, as a critical one does."""
        return replace(case, critical=True) if self._is_named(case) else case

    def _held_out(self, everything: bool) -> list[ComparedCase]:
        """All of it if the change reaches any of it, since it is reported as one rate."""
        match = self._match
        holdout = [] if match.removed or match.saved_stands_in or match.choice else match.head.holdout
        pairs = match_cases(holdout, valid_cases(match.earlier, held_out=True))
        versions = (self._version(new, match.head, self._new_requests(new, old)) for new, old in pairs if new)
        kept = list(filter(None, versions))
        if not everything and all(version.requests.identical for version in kept):
            return []
        return [ComparedCase(at, version, held_out=True) for at, version in enumerate(kept, len(match.pairs))]

    def _plan_case(
        self, position: int, new: Case | None, old: Case | None, force: bool
    ) -> ComparedCase | None:
        """Returns what to run of one case, or None if there is nothing to learn from it.

        The case runs if its requests differ between the sides, if it is new or edited, or with `force`.
        Its old version runs too if head may grade it differently, and either the answers can differ or
        only the judge is new, whose own effect equal answers then show.
        """
        regraded = self._regraded(new, old) if old else "no"
        requests = self._new_requests(new, old) if new else None
        old_requests = self._old_requests(new, old, requests) if old and regraded != "no" else None
        new_judge = (
            new and old and regraded == "yes" and without_models(new.checks) == without_models(old.checks)
        )
        if old_requests and old_requests.identical and not new_judge:
            old_requests = None
        edited = new and (regraded == "yes" or any(case_edits(new, old)))
        if not (force or edited or old_requests or (requests and not requests.identical)):
            return None
        new_version = self._version(new, self._match.head, requests)
        old_version = self._version(old, self._match.base, old_requests)
        if not (new_version or old_version):
            self.left_out_by_tier |= bool(requests or old_requests)
            return None
        return ComparedCase(position, new_version, old_version, waiver_for(self._match.accepted, new, old))

    def _version(self, case: Case | None, suite: Suite, requests: RequestPair | None) -> CaseVersion | None:
        if case and requests and (kept := self._context.in_tier(case)):
            return CaseVersion(kept, suite, requests)
        return None

    def _new_requests(self, new: Case, old: Case | None) -> RequestPair:
        """Base may need a variable that this change has renamed, so it gets the old ones too."""
        return self._requests.pair(with_default_vars(new, old.vars if old else {}), new)

    def _old_requests(self, new: Case | None, old: Case, known: RequestPair | None) -> RequestPair:
        """Versions that send the same requests share one pair, and so their answers."""
        pair = self._requests.pair(
            old, with_default_vars(old, new.vars if new else self._match.new_variables)
        )
        return known if known and (known.base.key, known.head.key) == (pair.base.key, pair.head.key) else pair

    def _regraded(self, new: Case | None, old: Case) -> Difference:
        """Whether head grades the case differently."""
        if (
            not new
            or new.checks != old.checks
            or (new.question, new.expected) != (old.question, old.expected)
        ):
            return "yes"
        code = {self._compare_code(function) for check in new.checks for function in check.functions}
        return "yes" if "yes" in code else "maybe" if "maybe" in code else "no"

    def _compare_check_code(self, reference: str) -> Difference:
        now, now_traced = self._context.targets.code_digests(self._match.head.project, reference)
        before, before_traced = self._context.targets.code_digests(self._match.base.project, reference)
        reach = self._reach.checks.get(reference)
        if now != before or (reach and (reach.is_seen or reach.packages_differ)):
            self.edited_check_code.append(reference)
        if now != before or reach:
            return "yes"
        is_certain = now_traced and before_traced and reference not in self._reach.doubted_checks
        return "no" if is_certain else "maybe"
