"""A compared suite while it is being sampled, and its evidence once it is."""

from contextlib import suppress

from msgspec.structs import replace

from evalsieve.errors import BaseUnusable, CaseError, InputError, Unusable
from evalsieve.plan.model import Compared, SuitePlan, VotedCase
from evalsieve.sampling.case_comparison import CaseComparison
from evalsieve.sampling.judges import judges_of
from evalsieve.sampling.session import Session
from evalsieve.sampling.suite_run import SuiteRun
from evalsieve.stats.model import Rule
from evalsieve.verdict.evidence import CaseEvidence, RuleEvidence, SuiteEvidence
from evalsieve.verdict.majority import VOTES, majority_vote
from evalsieve.verdict.means import rules_in_force, without_unscored
from evalsieve.verdict.reasons import Cause, Reason, most_cases_crash
from evalsieve.verdict.rules import Member, crash_rules


class ComparisonRun(SuiteRun):
    """Samples base and head: first the screen, then whatever the gate asks for."""

    plan: Compared

    def __init__(self, session: Session, plan: Compared) -> None:
        super().__init__(session, plan)
        self.cases = [CaseComparison(session, plan.info.name, case) for case in plan.cases]
        self.is_screened = False
        self.rule_evidence: list[RuleEvidence] = []  # the gate fills these two
        self.case_evidence: list[CaseEvidence] = []
        self._uncompared: list[CaseComparison] = []  # base cannot run these
        self._no_base: Reason | None = None
        self._means: set[str] = set()  # the metrics that the screen showed to be graded

    async def preflight(self) -> None:
        plan, answers = self.plan, [answers for case in self.cases for answers in case.answers]
        if all(answer for each in answers for _, answer in each.first_answers()):
            return
        base, head = plan.base.suite, plan.head.suite
        if base.config.prompt and head.config.prompt and base.model.model == head.model.model:
            with suppress(Unusable):  # on OpenRouter, pick a provider that takes both sides' parameters
                if extra := base.model.params.keys() - head.model.params.keys():
                    await self.session.clients[head.model].prepare(extra)
        await self.session.preflight(plan.head, [c.new.case for c in plan.cases if c.new and not c.held_out])
        try:
            if not all(each.requests.identical for each in answers):
                await self.session.preflight(plan.base)
        except (Unusable, InputError) as error:
            # A missing key is the user's to fix, but one that only a release needs may be long gone.
            if isinstance(error, InputError) and not plan.against_snapshot:
                raise
            self._no_base = Reason(Cause.CANNOT_RUN, str(error))

    def end_screen(self) -> None:
        """Sets aside the cases that base cannot run. A crash on head alone is left for the gate to confirm."""
        self.is_screened = True
        if self.jobs.error:
            return
        self._means = {name for case in self._screened() for v in case.versions for name in v.means}
        self._uncompared = [case for case in self._screened() if case.base_error]
        if both := [case.new for case in self._uncompared if case.new and case.new.head[0].error]:
            count, example = f"{len(both)} of {len(self._screened())}", both[0]
            problem = (
                f"{count} cases could not run on either side. `{example.case.id}`: {example.head[0].error}"
            )
            self.jobs.stop(CaseError(problem))
        else:
            errors = [str(case.base_error) for case in self._uncompared]
            self._no_base = most_cases_crash(errors, self.plan.info.size)

    def fallback_plan(self) -> SuitePlan | None:
        base, head, error = self.plan.base.suite, self.plan.head.suite, self.jobs.error
        # A model that head is using is not retired, so its failure on base stays an error.
        in_use = base.config.prompt and head.config.prompt and base.model == head.model
        if isinstance(error, BaseUnusable) and (self.plan.against_snapshot or not in_use):
            return self.plan.fallback(Reason(Cause.CANNOT_RUN, str(error)))
        return self.plan.fallback(self._no_base) if self._no_base else None

    def gated_cases(self) -> list[CaseComparison]:
        """The cases that have a screen on both sides."""
        return [case for case in self._screened() if not case.base_error] + self._held_out()

    def rules(self) -> list[Rule]:
        """Those of the plan's that apply after the screen, and one for each case that has crashed on head."""
        rules = rules_in_force(self.plan.rules, self._means)
        # Another shard may see the number that makes a metric a mean, so a shard gathers evidence for both.
        rules += [
            rule for rule in self.plan.rules if rule.mean and rule.share < 1 and rule.name not in self._means
        ]
        unscored = {(case.planned.position, key) for case in self.gated_cases() for key in case.unscored()}
        rules = [without_unscored(rule, unscored) if rule.mean else rule for rule in rules]
        for case in self._screened():
            if case.new and case.new.head[0].error:
                rules += crash_rules(Member(case.planned.position, case.new.case, waiver=case.planned.waiver))
        return rules

    async def finish(self) -> SuiteEvidence:
        cases = self.case_evidence + ([] if self.jobs.error else await self._vote_on_uncompared())
        planned = {case.position: case.new.case for case in self.plan.cases if case.new}
        judged = [(planned[c.position], c.result) for c in self.case_evidence if not c.result.old_form]
        self._note_new_model()
        return replace(
            self._evidence(),
            rules=self.rule_evidence,
            cases=cases,
            held_out=[case.screen_passes() for case in self._held_out()],
            base_is_saved=self.plan.saved_stands_in,
            judges=judges_of(self.session, judged),
            means=sorted(self._means),
        )

    def _screened(self) -> list[CaseComparison]:
        return [case for case in self.cases if case.screened and not case.planned.held_out]

    def _held_out(self) -> list[CaseComparison]:
        """All of the held-out set, or none of it."""
        return [] if self.held_out_jobs.stopped else [case for case in self.cases if case.planned.held_out]

    async def _vote_on_uncompared(self) -> list[CaseEvidence]:
        """Of the cases that base cannot run, only a critical one can block, by losing a majority vote."""
        evidence = []
        for case in self._uncompared:
            new, position = case.versions[0], case.planned.position
            result = majority_vote(new.case, new.head, 1)
            if new.case.critical:
                (result,) = await self._vote([VotedCase(position, self.plan.head.request(new.case), VOTES)])
            if result.status == "error":
                self.jobs.stop(CaseError(str(result.note)))
            note = f"base cannot run it. {case.base_error}"
            result = replace(result, note=note, accepted=case.planned.waiver.excuses(result.head.records))
            evidence.append(CaseEvidence(position, result, base_error=case.base_error))
        return evidence

    def _note_new_model(self) -> None:
        """Says so if another model answers now than at a snapshot's release."""
        saved = [(v, v.answers.requests.saved) for case in self._screened() for v in case.versions]
        then = {sample.answer.model for _, case in saved if case for sample in case.samples}
        now = {sample.answer.model for new, case in saved if case for sample in new.head if sample.answer}
        if all(now | then) and (others := now - then):
            moved = f"the answers now come from {min(others)}; at the release, from {min(then)}."
            self.session.note(f"In {self.plan.info.name}, {moved}")
