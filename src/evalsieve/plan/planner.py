"""The planner of `check`: one `SuitePlan` for each suite, against a commit or a snapshot."""

import posixpath
from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.errors import InputError, Outage
from evalsieve.plan.accepts import added_accepts
from evalsieve.plan.baseline import Baseline
from evalsieve.plan.choice import NOTHING_FAILED, Choices
from evalsieve.plan.context import PlanContext
from evalsieve.plan.edits import suite_info
from evalsieve.plan.matching import SuiteMatch, match_suites
from evalsieve.plan.model import CodeReach, Compared, ComparedCase, Failed, Skipped, SuitePlan
from evalsieve.plan.requests import CommitRequests, SnapshotRequests, why_base_cannot_run
from evalsieve.plan.selection import CaseSelector
from evalsieve.plan.servers import gateway_caveats
from evalsieve.plan.uncompared import plan_without_base
from evalsieve.plan.unsteady_prompt import why_prompts_differ
from evalsieve.plan.valid_cases import why_cases_are_invalid
from evalsieve.project.cases import question_key
from evalsieve.project.project import Project
from evalsieve.result.model import Accepted, Caveat
from evalsieve.verdict.evidence import SuiteInfo
from evalsieve.verdict.reasons import Cause, Reason

if TYPE_CHECKING:
    from evalsieve.impact.reach import Reach

_TRUSTS_USES = Caveat(
    "is taken to depend only on its uses list",
    "What it reads cannot be traced, and the change touches nothing on that list. Without one, it always runs.",
)


class Planner(Struct, dict=True):
    context: PlanContext
    head: Project
    baseline: Baseline
    everything: bool  # also run the cases that the change cannot reach
    choices: Choices | None = None  # None: all the evals

    async def plan(self) -> tuple[list[SuitePlan], list[Accepted]]:
        """Returns the plans, and the `accept` entries in force."""
        matches = match_suites(self.head, self.baseline, self.context.note)
        accepted = added_accepts(self.head, self.baseline, matches)
        matches = [replace(m, accepted=[e for e in accepted if e.suite == m.head.name]) for m in matches]
        if (choices := self.choices) is not None:
            chosen = (replace(m, choice=choices[m.head.name]) for m in matches if m.head.name in choices)
            if not (matches := [match for match in chosen if match.pairs]):
                raise InputError(NOTHING_FAILED)
            accepted = [entry for entry in accepted if entry.suite in choices]
        return [await self._plan_suite(match) for match in matches], accepted

    async def _plan_suite(self, match: SuiteMatch) -> SuitePlan:
        """Compares the suite if both sides can run, and otherwise finds out what can be done instead."""
        if match.removed and any(entry.covers_suite for entry in match.accepted):
            return Skipped(suite_info(match), "removal_accepted")
        try:
            self.context.targets.target(match.head)
        except InputError as error:
            if not match.removed:
                raise
            return self._removed(match, Reason(Cause.TARGET_REMOVED, str(error)))
        if match.head.config.env and not match.problem:
            from evalsieve.plan.ci_values import with_bases_own_values

            match = with_bases_own_values(match, self.baseline.changed, self.context.targets.environ)
        if problem := match.problem or why_base_cannot_run(self.context, match):
            return self._fallback(match, self._with_blast_radius(suite_info(match)), problem)
        try:
            reach = await self._code_reach(match.whole)
        except (InputError, Outage) as error:
            return Failed(
                self._with_blast_radius(suite_info(match)), Reason(Cause.NOT_COMPARABLE, str(error))
            )
        if match.saved and reach.missing_runtime:  # the saved answers are from that runtime
            missing = Reason(Cause.CANNOT_RUN, f"{reach.missing_runtime} could not be used here.")
            return self._fallback(match, suite_info(match), missing)
        if match.earlier and (invalid := why_cases_are_invalid(match.earlier)):
            return self._compare_without_old_cases(match, reach, Reason(Cause.INVALID_CASES, invalid))
        return self._compare(match, reach)

    async def _code_reach(self, match: SuiteMatch) -> CodeReach:
        head, changed, reach = match.head, self.baseline.changed, CodeReach()
        if not (head.config.prompt or match.base.config.prompt or match.saved_stands_in):
            from evalsieve.plan.code_reach import CodeReachFinder

            reach = await CodeReachFinder(self.context, match, changed).find()
        checks = sorted(
            {
                name
                for new, old in match.pairs
                if new and old
                for check in new.checks
                for name in check.functions
            }
        )
        has_code = isinstance(head.config.tool_results, str) or (
            head.config.prompt and head.prompt.is_computed
        )
        if changed and (checks or has_code) and not match.saved:
            from evalsieve.plan.function_reach import FunctionReachFinder

            reach = await FunctionReachFinder(self.context, match, changed).add_to(reach, checks)
        return reach

    def _compare(self, match: SuiteMatch, reach: CodeReach) -> SuitePlan:
        requests = (
            SnapshotRequests(self.context, match, self.baseline)
            if match.saved
            else CommitRequests(self.context, match, reach, self.everything)
        )
        selector = CaseSelector(self.context, match, requests, reach)
        cases = selector.select(self.everything or requests.always_runs)
        caveats = [*reach.caveats, *([_TRUSTS_USES] if reach.rests_on_uses and not self.everything else [])]
        caveats += gateway_caveats(match.head, self.baseline.changed)
        info = suite_info(match, selector.edited_check_code)
        info = replace(info, caveats=caveats, missing_runtime=reach.missing_runtime)
        if not cases and not selector.left_out_by_tier:
            return Skipped(info, "unreached")
        info = self._with_traced_reach(self._with_blast_radius(info), match, reach)
        if not (info.chain or match.saved) and (why := why_prompts_differ(cases)):
            info = replace(info, reached_because=", and ".join(filter(None, [info.reached_because, why])))
        if selector.left_out_by_tier and all(case.held_out for case in cases):
            return Failed(info, Reason(Cause.JUDGE_ONLY))
        if problem := self._ignored_include(cases):
            return self._fallback(match, info, problem)
        fallback, rules = partial(self._fallback, match, info), selector.rules(cases)
        return Compared(
            info,
            requests.base,
            requests.head,
            cases,
            rules,
            fallback,
            head_alone=cache(partial(plan_without_base, self.context, match)),
            added=frozenset(position for position, (_, old) in enumerate(match.pairs) if not old),
            against_snapshot=bool(match.saved),
            saved_stands_in=match.saved_stands_in,
        )

    def _ignored_include(self, cases: Sequence[ComparedCase]) -> Reason | None:
        """Set if base cannot build some request for want of a file that git ignores."""
        errors = {version.requests.base.error for case in cases for version in case.versions}
        reason = self._blaming_ignored_file(Reason(Cause.CANNOT_RUN, "\n".join(filter(None, errors))))
        return reason if reason.cause is Cause.IGNORED_FILE else None

    def _compare_without_old_cases(self, match: SuiteMatch, reach: CodeReach, reason: Reason) -> SuitePlan:
        """An edit to cases that cannot be read could hide a regression, but only if the target changes too."""
        info = suite_info(match)
        if match.removed:
            return self._removed(match, reason)
        plan = self._compare(match, reach)
        if not info.may_go_uncompared and self._moves_answers(match, plan):
            return Failed(self._with_blast_radius(info), self._blaming_ignored_file(reason))
        self.context.note(f"Base's cases of {info.name} are not valid, so it was compared on head's alone.")
        return plan

    def _moves_answers(self, match: SuiteMatch, plan: SuitePlan) -> bool:
        cases = plan.cases if isinstance(plan, Compared) else ()
        if not all(version.requests.identical for case in cases for version in case.versions):
            return True
        files = self.context.targets.analysis(self.head).target_dependencies(match.head).files
        return not self.baseline.changed.isdisjoint(files)

    def _fallback(self, match: SuiteMatch, info: SuiteInfo, reason: Reason) -> SuitePlan:
        """Plans a suite whose base cannot run. Unless it is new or its model is retired, that is no pass."""
        if match.saved and not match.saved_stands_in:
            self.context.note(
                f"For {match.head.name}, the saved answers stand in for the release, so a drop may be the "
                "provider's doing or this repository's, and neither latency nor a held-out set is checked. "
                f"It cannot run again: {reason.detail if reason.cause is Cause.CANNOT_RUN else reason}"
            )
            return self._compare(replace(match, saved_stands_in=True), CodeReach())
        if match.removed:
            return self._removed(match, reason)
        retired = reason.cause is Cause.MODEL_RETIRED
        if (retired or info.may_go_uncompared) and (plan := plan_without_base(self.context, match, retired)):
            return replace(plan, info=info, reason=reason)
        return Failed(info, self._blaming_ignored_file(reason))

    def _blaming_ignored_file(self, reason: Reason) -> Reason:
        """The reason, or a better one if base merely lacks a file that git ignores."""
        if path := self.baseline.ignored_file_in(self.head, reason.detail):
            return Reason(Cause.IGNORED_FILE, posixpath.relpath(path, self.head.folder or "."))
        return reason

    def _removed(self, match: SuiteMatch, reason: Reason) -> SuitePlan:
        """A removed suite that one side cannot run is no pass, unless other suites now hold its cases unchanged."""
        now = {question_key(case): case for suite in self.head.suites.values() for case in suite.cases}
        twins = ((case, now.get(question_key(case))) for case in match.old_cases)
        kept = (twin and (twin.checks, twin.critical) == (old.checks, old.critical) for old, twin in twins)
        if match.old_cases and all(kept):
            return Skipped(suite_info(match), "cases_moved")
        info = self._with_blast_radius(suite_info(match))
        return Failed(replace(info, reached_because=info.reached_because or str(reason)), reason)

    def _with_blast_radius(self, info: SuiteInfo) -> SuiteInfo:
        """Adds how the change reaches the suite, as far as analysis shows."""
        if reach := self._reached.get(info.name):
            return replace(info, chain=reach.chain, reached_because=reach.reason)
        return info

    def _with_traced_reach(self, info: SuiteInfo, match: SuiteMatch, reach: CodeReach) -> SuiteInfo:
        if not (reach.because or info.chain or info.reached_because):
            return replace(info, reached_because=next((each.because for each in reach.checks.values()), None))
        if not reach.because or (reach.packages_differ and info.chain):
            return info
        entry = next(iter(self.context.targets.analysis(self.head).target_walk(match.head).came_from), None)
        chain = list(dict.fromkeys(filter(None, (reach.changed_file, entry)))) if reach.changed_file else []
        return replace(info, chain=chain, reached_because=reach.because)

    @cached_property
    def _reached(self) -> dict[str, "Reach"]:
        from evalsieve.impact.reach import trace

        if self.baseline.snapshot:
            return {}
        analysis, base = self.context.targets.analysis, self.baseline.project
        return trace(analysis(base) if base else None, analysis(self.head), set(self.baseline.changed))
