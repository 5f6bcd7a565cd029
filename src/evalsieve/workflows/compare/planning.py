"""Which of a suite's cases a change can have moved. Planning makes no call."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.project.cases import Case, question_key
from evalsieve.result.model import Edit
from evalsieve.sampling.comparison import Comparison
from evalsieve.sampling.sampler import Request
from evalsieve.targets.failing import FailingTarget
from evalsieve.workflows.compare.accepts import Accepts
from evalsieve.workflows.compare.edits import apart_from_judge, case_edits, suite_edits
from evalsieve.workflows.compare.matching import Pairing, earlier_cases, pair_cases
from evalsieve.workflows.compare.plan import Plan
from evalsieve.workflows.compare.probe import Form, Probe
from evalsieve.workflows.compare.sameness import Sameness, why_environments_differ, why_not_comparable
from evalsieve.workflows.revisions import Revisions
from evalsieve.workflows.samples import in_tier, nothing_in_tier
from evalsieve.workflows.session import Session


def plan_suite(
    session: Session, revisions: Revisions, pairing: Pairing, accepts: Accepts, everything: bool
) -> Plan:
    plan = Plan(session, pairing, accepts)
    old_cases = earlier_cases(pairing.earlier)
    plan.cases = pair_cases([] if pairing.removed else pairing.head.cases, old_cases)
    if pairing.removed or pairing.earlier is None:
        plan.edits = [Edit("removed" if pairing.removed else "added", "suite", plan.name)]
    else:
        plan.edits = [
            *suite_edits(pairing.head, pairing.earlier, {tag for case in old_cases for tag in case.tags})
        ]
        plan.edits += [edit for new, old in plan.cases if new != old for edit in case_edits(new, old)]
    if pairing.removed and accepts.everything:
        return plan
    if pairing.earlier and not old_cases:
        session.note(f"Base's cases of {plan.name} are not valid, so edits to them could not be checked.")
    try:
        session.target(pairing.head)
    except InputError as error:
        if not pairing.removed:
            raise
        if not _all_moved(old_cases, revisions):
            plan.target_gone = str(error)
        return plan
    if reason := why_not_comparable(session, revisions, pairing):
        plan.give_up_comparing(reason)
        return plan
    if reason := why_environments_differ(session, pairing):
        plan.give_up_comparing(reason, avoidable=True)
        return plan
    sameness = Sameness(session, revisions, pairing, [new or old for new, old in plan.cases])
    plan.opened = sameness.opened
    _Planner(plan, sameness).fill(everything)
    return plan


def _all_moved(cases: list[Case], revisions: Revisions) -> bool:
    """Into other suites, unchanged, as when two are merged."""
    now = {question_key(case): case for suite in revisions.head.suites.values() for case in suite.cases}
    twins = ((case, now.get(question_key(case))) for case in cases)
    return all(twin and (twin.checks, twin.critical) == (case.checks, case.critical) for case, twin in twins)


class _Planner:
    def __init__(self, plan: Plan, sameness: Sameness) -> None:
        self._plan, self._session, self._pairing, self._sameness = plan, plan.session, plan.pairing, sameness
        self._graders = [self._session.grader(suite) for suite in (plan.pairing.head, plan.pairing.base)]
        self._code_state = cache(self._compare_check_code)
        self._out_of_tier = False

    def fill(self, everything: bool) -> None:
        plan = self._plan
        everything = everything or self._sameness.always_runs
        probes = [self._probe(new, old, everything) for new, old in plan.cases]
        if any(probes) and any(plan.thresholds(tag).min_pass_rate for tag in (None, *self._slices())):
            # A floor is on the whole slice, so the cases that cannot have moved need a figure too.
            probes = [
                probe or self._probe(*case, True) for probe, case in zip(probes, plan.cases, strict=True)
            ]
        if self._out_of_tier and not any(probes):
            plan.error = nothing_in_tier()
        holdout = []
        if not self._pairing.removed:
            pairs = pair_cases(plan.suite.holdout, earlier_cases(self._pairing.earlier, held_out=True))
            held_out = [(kept, old) for new, old in pairs if new and (kept := in_tier(self._session, new))]
            forms = [Form(case, self._comparison(case, old), self._graders[0]) for case, old in held_out]
            if everything or not all(form.comparison.identical for form in forms):
                holdout = [Probe(form, None, None, set()) for form in forms]
        plan.take([probe for probe in probes if probe], holdout)

    def _slices(self) -> list[str]:
        return [tag for suite in (self._pairing.head, self._pairing.base) for tag in suite.config.slices]

    def _probe(self, new: Case | None, old: Case | None, forced: bool) -> Probe | None:
        """None if the case cannot have moved."""
        rescored, maybe_rescored = self._scoring(new, old)
        comparison = self._comparison(new, old) if new else None
        old_comparison = self._old_comparison(new, old, comparison) if old and maybe_rescored else None
        judge_changed = (
            new and old and rescored and apart_from_judge(new.checks) == apart_from_judge(old.checks)
        )
        if old_comparison and old_comparison.identical and not judge_changed:
            old_comparison = None  # the same answers on both sides cannot hide a regression
        edited = bool(new) and (rescored or old is None or any(case_edits(new, old)))
        if not (forced or edited or old_comparison or (comparison and not comparison.identical)):
            return None
        forms = [
            Form(kept, compared, grader)
            if case and compared and (kept := in_tier(self._session, case))
            else None
            for case, compared, grader in zip(
                (new, old), (comparison, old_comparison), self._graders, strict=True
            )
        ]
        if not any(forms):
            self._out_of_tier |= bool(comparison or old_comparison)
            return None
        earlier = old if forms[1] or not maybe_rescored else None
        return Probe(forms[0], forms[1], earlier, self._plan.accepts.metrics_of(new, old))

    def _scoring(self, new: Case | None, old: Case | None) -> tuple[bool, bool]:
        """Whether base scored the case differently, and whether it may have."""
        if old is None:
            return False, False
        if new is None or (new.checks, new.question, new.expected) != (
            old.checks,
            old.question,
            old.expected,
        ):
            return True, True
        states = [self._code_state(check.code) for check in new.checks if check.code]
        return any(differs for differs, _ in states), any(may_differ for _, may_differ in states)

    def _compare_check_code(self, reference: str) -> tuple[bool, bool]:
        (now, now_whole), (before, before_whole) = (
            self._session.code_digests(suite.project, reference)
            for suite in (self._pairing.head, self._pairing.base)
        )
        if now != before:
            self._plan.edits.append(
                Edit("edited", "suite", self._plan.name, f"the code of the check {reference}")
            )
        return now != before, now != before or not (now_whole and before_whole)

    def _comparison(self, case: Case, old: Case | None) -> Comparison:
        """Base may need a variable that this change has renamed, so it gets its own too."""
        return self._between(
            self._request(0, _with_vars(case, old.vars if old else {})), self._request(1, case)
        )

    def _old_comparison(self, new: Case | None, old: Case, known: Comparison | None) -> Comparison:
        base = self._request(0, old)
        head = self._request(1, _with_vars(old, new.vars if new else self._plan.new_variables))
        if known and (known.base.key, known.head.key) == (base.key, head.key):
            return known
        return self._between(base, head)

    def _request(self, side: int, case: Case) -> Request:
        try:
            return Request(self._session.target((self._pairing.base, self._pairing.head)[side]), case)
        except InputError as error:
            return Request(FailingTarget(str(error)), case)

    def _between(self, base: Request, head: Request) -> Comparison:
        name = (self._plan.name, head.case.id)
        return Comparison(self._session.sampler, name, base, head, self._sameness.identical(base, head))


def _with_vars(case: Case, others: Mapping[str, Any]) -> Case:
    return replace(case, vars={**others, **case.vars}) if others.keys() - case.vars.keys() else case
