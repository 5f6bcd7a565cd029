"""The planner of `check`: one `SuitePlan` for each suite, against a commit or a snapshot."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.plan.accepts import added_accepts
from evalsieve.plan.baseline import Baseline
from evalsieve.plan.context import PlanContext
from evalsieve.plan.edits import suite_info
from evalsieve.plan.matching import SuiteMatch, match_suites
from evalsieve.plan.model import Compared, Failed, Skipped, SuitePlan
from evalsieve.plan.requests import CommitRequests, SnapshotRequests, why_base_cannot_run
from evalsieve.plan.selection import CaseSelector
from evalsieve.plan.uncompared import plan_without_base
from evalsieve.project.cases import question_key
from evalsieve.project.project import Project
from evalsieve.result.model import Accepted
from evalsieve.verdict.evidence import SuiteInfo
from evalsieve.verdict.reasons import Cause, Reason

if TYPE_CHECKING:
    from evalsieve.impact.reach import Reach


class Planner(Struct, dict=True):
    context: PlanContext
    head: Project
    baseline: Baseline
    everything: bool  # also run the cases that the change cannot reach

    def plan(self) -> tuple[list[SuitePlan], list[Accepted]]:
        """Returns the plans, and the `accept` entries in force."""
        matches = match_suites(self.head, self.baseline, self.context.note)
        accepted = added_accepts(self.head, self.baseline, matches)
        matches = [replace(m, accepted=[e for e in accepted if e.suite == m.head.name]) for m in matches]
        return [self._plan_suite(match) for match in matches], accepted

    def _plan_suite(self, match: SuiteMatch) -> SuitePlan:
        """Compares the suite if both sides can run, and otherwise finds out what can be done instead."""
        if match.removed and any(not (e.slice or e.case or e.metric) for e in match.accepted):
            return Skipped(suite_info(match), "removal_accepted")
        if match.earlier and not match.old_cases:
            name = match.head.name
            self.context.note(f"Base's cases of {name} are not valid, so edits to them could not be checked.")
        try:
            self.context.targets.target(match.head)
        except InputError as error:
            if not match.removed:
                raise
            return self._removed_with_target(match, Reason(Cause.TARGET_REMOVED, str(error)))
        if problem := match.problem or why_base_cannot_run(self.context, match):
            return self._fallback(match, self._with_blast_radius(suite_info(match)), problem)
        return self._compare(match)

    def _compare(self, match: SuiteMatch) -> SuitePlan:
        requests = (SnapshotRequests if match.saved else CommitRequests)(self.context, match, self.baseline)
        selector = CaseSelector(self.context, match, requests)
        cases = selector.select(self.everything or requests.always_runs)
        info = suite_info(match, selector.edited_check_code)
        if not cases and not selector.left_out_by_tier:
            return Skipped(info, "unreached")
        info = self._with_blast_radius(info, requests.opened_chain)
        if selector.left_out_by_tier and all(case.held_out for case in cases):
            return Failed(info, Reason(Cause.JUDGE_ONLY))
        fallback, rules = partial(self._fallback, match, info), selector.rules(cases)
        base, head = requests.base, requests.head
        return Compared(info, base, head, cases, rules, fallback, bool(match.saved), match.saved_stands_in)

    def _fallback(self, match: SuiteMatch, info: SuiteInfo, reason: Reason) -> SuitePlan:
        """Where a snapshot's release cannot run, its saved answers stand in. Otherwise head runs alone."""
        if match.saved and not match.saved_stands_in and reason.cause is not Cause.MOST_CASES_CRASH:
            self.context.note(
                f"For {match.head.name}, the saved answers stand in for the release, so a drop may be the "
                "provider's doing or this repository's, and neither latency nor a held-out set is checked. "
                f"It cannot run again: {reason.detail if reason.cause is Cause.CANNOT_RUN else reason}"
            )
            return self._compare(replace(match, saved_stands_in=True))
        if plan := plan_without_base(self.context, match, reason):
            return replace(plan, info=info, reason=reason)
        self.context.note(f"The removed suite {match.head.name} was not compared: {reason}")
        return Skipped(info, reason)

    def _removed_with_target(self, match: SuiteMatch, reason: Reason) -> SuitePlan:
        """Removing a suite with its prompt or code blocks, unless other suites now hold its cases unchanged."""
        now = {question_key(case): case for suite in self.head.suites.values() for case in suite.cases}
        twins = ((case, now.get(question_key(case))) for case in match.old_cases)
        if all(twin and (twin.checks, twin.critical) == (old.checks, old.critical) for old, twin in twins):
            return Skipped(suite_info(match), "cases_moved")
        info = self._with_blast_radius(suite_info(match))
        return Failed(replace(info, reached_because=str(reason)), reason)

    def _with_blast_radius(self, info: SuiteInfo, opened_chain: list[str] | None = None) -> SuiteInfo:
        """Adds how the change reaches the suite: by static analysis, or else as an earlier run showed."""
        if reach := self._reached.get(info.name):
            return replace(info, chain=reach.chain, reached_because=reach.reason)
        if opened_chain:
            return replace(
                info, chain=opened_chain, reached_because=f"an earlier run opened {opened_chain[0]}"
            )
        return info

    @cached_property
    def _reached(self) -> dict[str, "Reach"]:
        from evalsieve.impact.reach import trace

        if self.baseline.snapshot:
            return {}
        analysis, base = self.context.targets.analysis, self.baseline.project
        return trace(analysis(base) if base else None, analysis(self.head), set(self.baseline.changed))
