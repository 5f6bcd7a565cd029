"""The planner: one `SuitePlan` for each suite, against a commit, a snapshot or nothing."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.plan.accepts import added_accepts, waiver_for
from evalsieve.plan.baseline import Baseline, valid_cases
from evalsieve.plan.cases import CaseSelector
from evalsieve.plan.context import PlanContext
from evalsieve.plan.edits import replaced_judges, suite_edits
from evalsieve.plan.matching import SuiteMatch, match_cases, match_suites
from evalsieve.plan.model import Compared, Failed, Skipped, SuitePlan, Uncompared, VotedCase
from evalsieve.plan.requests import CommitRequests, SnapshotRequests
from evalsieve.project.cases import Case, question_key, with_default_vars
from evalsieve.project.config import DEFAULT_FLOOR
from evalsieve.project.project import Project, Suite
from evalsieve.project.thresholds import Thresholds
from evalsieve.result.model import Accepted, Edit
from evalsieve.verdict.evidence import Floors, SuiteInfo
from evalsieve.verdict.majority import VOTES
from evalsieve.verdict.reasons import Cause, Reason
from evalsieve.verdict.rules import Definition, holdout_rule, suite_rules

if TYPE_CHECKING:
    from evalsieve.impact.reach import Reach


def plan_check(
    context: PlanContext, head: Project, baseline: Baseline, everything: bool
) -> tuple[list[SuitePlan], list[Accepted]]:
    """Returns the plans and the `accept` entries in force. With `everything`, unreached cases run too."""
    matches = match_suites(head, baseline)
    accepted = added_accepts(head, baseline, matches)
    kept = {match.saved.name for match in matches if match.saved}
    for saved in baseline.snapshot.suites if baseline.snapshot else ():
        if saved.name not in kept:
            context.note(f"The suite {saved.name} has been removed since the release.")

    @cache
    def reached() -> dict[str, "Reach"]:
        from evalsieve.impact.reach import trace

        base = context.targets.analysis(baseline.project) if baseline.project else None
        return {} if baseline.snapshot else trace(base, context.targets.analysis(head), set(baseline.changed))

    planners = (
        _SuitePlanner(context, head, baseline, match, accepted, everything, reached) for match in matches
    )
    return [planner.plan() for planner in planners], accepted


def plan_run(
    context: PlanContext,
    suite: Suite,
    samples: Callable[[Case], int],
    cases: Sequence[Case] | None = None,
    holdout: Sequence[Case] = (),
    thresholds: Callable[[str | None], Thresholds] | None = None,
) -> Uncompared:
    """Plans a suite with no base. By default it has its own cases and thresholds, and no held-out set."""
    head, limits = context.variant("head", suite), thresholds or suite.thresholds
    main, held_out = (
        [*filter(None, map(context.in_tier, group))] for group in (cases or suite.cases, holdout)
    )
    voted = [
        VotedCase(position, head.request(case), samples(case), held_out=position >= len(main))
        for position, case in enumerate(main + held_out)
    ]
    tag_floors = {tag: limits(tag).min_pass_rate for tag in {tag for case in main for tag in case.tags}}
    floors = Floors(limits(None).min_pass_rate or DEFAULT_FLOOR, tag_floors, len(main), len(held_out))
    return Uncompared(SuiteInfo(name=suite.name, size=len(main)), None, head, voted, floors)


class _SuitePlanner:
    def __init__(
        self,
        context: PlanContext,
        head: Project,
        baseline: Baseline,
        match: SuiteMatch,
        accepted: Sequence[Accepted],
        everything: bool,
        reached: Callable[[], dict[str, "Reach"]],
    ) -> None:
        self._context, self._project, self._baseline, self._match = context, head, baseline, match
        self._accepted = [entry for entry in accepted if entry.suite == match.head.name]
        self._everything, self._reached = everything, reached
        self._new_cases, self._old_cases = (
            [] if match.removed else match.head.cases,
            valid_cases(match.earlier),
        )
        self._pairs = match_cases(self._new_cases, self._old_cases)
        cases, judges = self._new_cases or self._old_cases, replaced_judges(match, self._pairs)
        edits = list(suite_edits(match, self._pairs))
        if judges and not match.saved:
            edits.append(Edit("edited", "judge", min(judges), f"was {judges[min(judges)]}"))
        self._info = SuiteInfo(
            name=match.head.name,
            size=len(cases),
            tag_sizes=dict(Counter(tag for case in cases for tag in case.tags)),
            edits=edits,
            removed=match.removed,
            may_go_unchecked=any(entry.unchecked for entry in self._accepted),
            replaced_judges=judges,
        )

    def plan(self) -> SuitePlan:
        match, info = self._match, self._info
        if match.removed and any(not (e.slice or e.case or e.metric) for e in self._accepted):
            return Skipped(info, "removal_accepted")
        if match.earlier and not self._old_cases:
            self._context.note(
                f"Base's cases of {info.name} are not valid, so edits to them could not be checked."
            )
        try:
            self._context.targets.target(match.head)
        except InputError as error:
            if not match.removed:
                raise
            if self._all_cases_moved():
                return Skipped(info, "cases_moved")
            reason = Reason(Cause.TARGET_REMOVED, str(error))
            return Failed(replace(self._with_blast_radius(info), reached_because=str(reason)), reason)
        if problem := match.problem or self._why_base_cannot_run():
            return self._fallback(problem)
        return self._compare(base_runs=True)

    def _why_base_cannot_run(self) -> Reason | None:
        base, head, targets = self._match.base, self._match.head, self._context.targets
        if base.config.prompt and not base.project.revision.exists(
            path := base.project.locate(base.config.prompt)
        ):
            return Reason(Cause.NO_PROMPT, path)
        try:
            targets.target(base)
        except InputError as error:
            return Reason(Cause.CANNOT_RUN, str(error))
        if (base.config.python or base.config.command) and not base.config.setup:
            from evalsieve.impact.reach import environment_changed

            if files := environment_changed(
                targets.analysis(base.project), targets.analysis(head.project), head
            ):
                return Reason(Cause.PACKAGES_CHANGED, files[0])
        return None

    def _fallback(self, reason: Reason) -> SuitePlan:
        """Where a snapshot's release cannot run, its saved answers stand in. Otherwise head runs alone."""
        if not self._match.saved or reason.cause is Cause.MOST_CASES_CRASH:
            return self._without_base(reason)
        self._context.note(
            f"For {self._info.name}, the saved answers stand in for the release, so a drop may be the provider's "
            "doing or this repository's, and neither latency nor a held-out set is checked. It cannot run again: "
            f"{reason.detail if reason.cause is Cause.CANNOT_RUN else reason}"
        )
        return self._compare(base_runs=False)

    def _compare(self, base_runs: bool) -> SuitePlan:
        context, match, pairs = self._context, self._match, self._pairs
        head = context.variant("head", match.head)
        base = context.variant("base", match.base) if base_runs else head
        requests = (
            SnapshotRequests(base if base_runs else None, head, match.saved, self._baseline.snapshot_id)
            if match.saved
            else CommitRequests(
                context,
                base,
                head,
                self._baseline.changed,
                [case for new, old in pairs if (case := new or old)],
            )
        )
        selector = CaseSelector(context, match, requests, self._accepted, self._new_variables)
        limits = partial(self._thresholds, gate_latency=base_runs)
        everything = self._everything or requests.untraceable
        cases = selector.select(pairs, everything)
        tags = (None, *match.head.config.slices, *match.base.config.slices)
        if cases and not everything and any(limits(tag).min_pass_rate for tag in tags):
            cases = selector.select(
                pairs, True
            )  # a floor is on the whole slice, so every case needs a figure
        held_out = selector.select_held_out(len(pairs), everything) if base_runs and not match.removed else []
        edits = [
            Edit("edited", "suite", match.head.name, f"the code of the check {r}")
            for r in selector.edited_check_code
        ]
        info = replace(self._info, edits=self._info.edits + edits)
        if not (cases or held_out or selector.left_out_by_tier):
            return Skipped(info, "unreached")
        info = self._with_blast_radius(info, requests.opened)
        if not cases and selector.left_out_by_tier:
            return Failed(info, Reason(Cause.JUDGE_ONLY))
        now, before = selector.members(pairs, cases)
        rules = [
            *suite_rules(
                Definition(self._new_cases, now, limits),
                Definition(self._old_cases, before, self._old_thresholds),
            ),
            *([holdout_rule([case.position for case in held_out])] if held_out else []),
        ]
        fallback = self._fallback if base_runs else self._without_base
        return Compared(
            info, base, head, cases + held_out, rules, fallback, against_snapshot=bool(match.saved)
        )

    def _without_base(self, reason: Reason) -> SuitePlan:
        """Gates head by majority vote. If this change is what stops base, the cases that it removes count too."""
        match, cases = self._match, []
        for new, old in self._pairs:
            if new:
                cases.append(replace(new, critical=new.critical or bool(old and old.critical)))
            # Base's code checks would need base's packages.
            elif (
                old
                and reason.cause is Cause.PACKAGES_CHANGED
                and (checks := [c for c in old.checks if not c.code])
            ):
                cases.append(with_default_vars(replace(old, checks=checks), self._new_variables))
        if not cases:
            self._context.note(f"The removed suite {match.head.name} was not compared: {reason}")
            return Skipped(self._info, "nothing_to_compare")
        holdout = [] if match.removed else match.head.holdout
        plan = plan_run(self._context, match.head, lambda _: VOTES, cases, holdout, self._thresholds)
        floor = plan.floors.suite
        if match.earlier and match.earlier.thresholds().min_pass_rate is None:
            floor = max(floor, DEFAULT_FLOOR)  # that was base's floor, which a change cannot lower
        voted = [replace(c, accepted=waiver_for(self._accepted, c.case).everything) for c in plan.cases]
        return Uncompared(
            self._with_blast_radius(self._info), reason, plan.head, voted, replace(plan.floors, suite=floor)
        )

    def _with_blast_radius(self, info: SuiteInfo, opened: str | None = None) -> SuiteInfo:
        """Adds how the change reaches the suite. `opened` is a changed file that only a run showed it to read."""
        if reach := self._reached().get(info.name):
            return replace(info, chain=reach.chain, reached_because=reach.reason)
        if opened:
            chain = [opened, self._match.head.config.python or ""]
            return replace(info, chain=chain, reached_because=f"an earlier run opened {opened}")
        return info

    def _thresholds(self, tag: str | None, gate_latency: bool = True) -> Thresholds:
        """The stricter of base's and head's. Since a release, each edit to them has had a check of its own."""
        limits = self._match.head.thresholds(tag)
        if not self._baseline.snapshot:
            limits = limits.stricter((self._match.earlier or self._match.base).thresholds(tag))
        return limits if gate_latency else replace(limits, max_latency_increase=None)

    def _old_thresholds(self, tag: str | None) -> Thresholds:
        """For the cases as base defined them, which keep base's floor."""
        floor = (self._match.earlier or self._match.base).thresholds(tag).min_pass_rate
        return replace(self._thresholds(tag), min_pass_rate=floor)

    @cached_property
    def _new_variables(self) -> dict[str, Any]:
        """The variables that this change introduces, each with one case's value."""
        suites = self._project.suites.values() if self._match.removed else [self._match.head]
        known = {name for case in self._old_cases for name in case.vars}
        cases = (case for suite in suites for case in reversed(suite.cases))
        return {name: value for case in cases for name, value in case.vars.items() if name not in known}

    def _all_cases_moved(self) -> bool:
        """Whether other suites now hold all of this one's cases, unchanged, as when two are merged."""
        now = {question_key(case): case for suite in self._project.suites.values() for case in suite.cases}
        twins = ((case, now.get(question_key(case))) for case in self._old_cases)
        return all(
            twin and (twin.checks, twin.critical) == (case.checks, case.critical) for case, twin in twins
        )
