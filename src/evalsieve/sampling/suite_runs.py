"""The samples of one suite while they are being drawn, and its evidence once they are."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.errors import BaseUnusable, CaseError, InputError, Unusable
from evalsieve.plan.model import Compared, Failed, Skipped, SuitePlan, Uncompared, VotedCase
from evalsieve.result.model import CaseResult, Sample, Side
from evalsieve.sampling.case_comparison import CaseComparison
from evalsieve.sampling.judges import judges_of
from evalsieve.sampling.runner import JobGroup, Wanted
from evalsieve.sampling.session import Session
from evalsieve.stats.model import Rule
from evalsieve.verdict.evidence import CaseEvidence, RuleEvidence, SuiteEvidence, case_result, merge_evidence
from evalsieve.verdict.majority import VOTES, majority_vote
from evalsieve.verdict.reasons import Cause, Reason, most_cases_crash
from evalsieve.verdict.rules import Member, crash_rules


class SuiteRun:
    """A suite with nothing to sample. Its subclasses sample."""

    plan: SuitePlan

    def __init__(self, session: Session, plan: SuitePlan) -> None:
        self.session, self.plan = session, plan
        self.jobs = JobGroup()
        self.held_out_jobs = JobGroup(self.jobs)
        self.waits_for: str | None = None
        if isinstance(plan, Failed) and plan.reason.cause is not Cause.TARGET_REMOVED:
            self.jobs.stop(InputError(str(plan.reason)))

    async def preflight(self) -> None:
        """Raises what would fail every call. Where the store has every sample, no key or network is needed."""

    def fallback(self) -> SuitePlan | None:
        """The plan to follow instead, if base has turned out not to run."""
        return None

    async def finish(self) -> SuiteEvidence:
        return self._evidence()

    def _evidence(self) -> SuiteEvidence:
        plan, error = self.plan, self.jobs.error
        if self.held_out_jobs.error:  # it never blocks, and the error's text may quote a held-out case
            self.session.note(f"The held-out set of {plan.info.name} could not be measured.")
        return SuiteEvidence(
            info=plan.info,
            affected=not isinstance(plan, Skipped),
            errors=[str(error)] if error else [],
            waits_for=self.waits_for,
            not_compared=plan.reason if isinstance(plan, Failed | Uncompared) else None,
        )

    async def _vote(self, cases: Sequence[VotedCase]) -> list[CaseResult]:
        wanted = [
            Wanted(c.request, range(c.samples), self.held_out_jobs if c.held_out else self.jobs)
            for c in cases
        ]
        results = []
        for voted, samples in zip(
            cases, await self.session.runner.collect(self.plan.info.name, wanted), strict=True
        ):
            status, note = majority_vote(samples, voted.samples)
            results.append(
                replace(case_result(voted.case, status, samples), note=note, accepted=voted.accepted)
            )
        return results


class VoteRun(SuiteRun):
    """Samples head alone, a fixed number of times."""

    plan: Uncompared

    async def preflight(self) -> None:
        if any(len(self.session.sampler.reusable(c.request)) < c.samples for c in self.plan.cases):
            await self.session.preflight(self.plan.head, [c.case for c in self.plan.cases if not c.held_out])

    async def finish(self) -> SuiteEvidence:
        plan = self.plan
        if not plan.floors.cases:
            self.jobs.stop(InputError(str(Reason(Cause.JUDGE_ONLY))))
        results = list(zip(plan.cases, await self._vote(plan.cases), strict=True))
        votes = [
            CaseEvidence(c.position, _figures_only(result) if c.held_out else result, c.held_out)
            for c, result in results
            if not (c.held_out and self.held_out_jobs.error)
        ]
        judges = judges_of(self.session, [(c.case, result) for c, result in results if not c.held_out])
        return replace(self._evidence(), floors=plan.floors, votes=votes, judges=judges)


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
            if (
                isinstance(error, InputError) and not plan.against_snapshot
            ):  # a release's key may be long gone
                raise
            self._no_base = Reason(Cause.CANNOT_RUN, str(error))

    def end_screen(self) -> None:
        """Sets aside the cases that base cannot run. A crash on head alone is left for the gate to confirm."""
        self.is_screened = True
        if self.jobs.error:
            return
        screened = [case for case in self.cases if case.screened and not case.planned.held_out]
        self._uncompared = [case for case in screened if case.base_error]
        if both := [case.new for case in self._uncompared if case.new and case.new.head[0].error]:
            example = f"`{both[0].case.id}`: {both[0].head[0].error}"
            self.jobs.stop(
                CaseError(f"{len(both)} of {len(screened)} cases could not run on either side. {example}")
            )
        else:
            self._no_base = most_cases_crash(
                [str(c.base_error) for c in self._uncompared], self.plan.info.size
            )

    def fallback(self) -> SuitePlan | None:
        base, head, error = self.plan.base.suite, self.plan.head.suite, self.jobs.error
        # A model that head is using is not retired, so its failure on base stays an error.
        in_use = base.config.prompt and head.config.prompt and base.model == head.model
        if isinstance(error, BaseUnusable) and (self.plan.against_snapshot or not in_use):
            return self.plan.fallback(Reason(Cause.CANNOT_RUN, str(error)))
        return self.plan.fallback(self._no_base) if self._no_base else None

    def gated_cases(self) -> list[CaseComparison]:
        """The cases that have a screen on both sides."""
        return [
            case
            for case in self.cases
            if case.screened
            and (not self.held_out_jobs.error if case.planned.held_out else not case.base_error)
        ]

    def rules(self) -> list[Rule]:
        """The plan's, and one for each case that has crashed on head."""
        rules = list(self.plan.rules)
        for case in self.cases:
            if case.new and case.screened and not case.planned.held_out and case.new.head[0].error:
                rules += crash_rules(Member(case.planned.position, case.new.case, waiver=case.planned.waiver))
        return rules

    async def finish(self) -> SuiteEvidence:
        cases = self.case_evidence + await self._vote_on_uncompared()
        planned = {case.position: case.new.case for case in self.plan.cases if case.new and not case.held_out}
        judged = [(planned[c.position], c.result) for c in self.case_evidence if not c.result.old_form]
        self._note_new_model()
        evidence = replace(
            self._evidence(),
            rules=self.rule_evidence,
            cases=cases,
            held_out=[case.screen_counts() for case in self.gated_cases() if case.planned.held_out],
            base_is_saved=self.plan.base is self.plan.head,
            judges=judges_of(self.session, judged),
        )
        if not evidence.errors and len(self._uncompared) > self.plan.hedge_above * len(planned):
            hedge = await suite_run(self.session, self.plan.fallback(Reason(Cause.MOST_CASES_CRASH))).finish()
            return merge_evidence([evidence, replace(hedge, not_compared=None)])
        return evidence

    def _note_new_model(self) -> None:
        """Says so if another model answers now than at the snapshot's release."""
        saved = [(case.planned.saved, case.new) for case in self.cases if case.planned.saved and case.new]
        then = {sample.answer.model for case, _ in saved for sample in case.samples}
        now = {sample.answer.model for _, new in saved for sample in new.head if sample.answer}
        if all(now | then) and (others := now - then):
            name = self.plan.info.name
            self.session.note(
                f"In {name}, the answers now come from {min(others)}; at the release, from {min(then)}."
            )

    async def _vote_on_uncompared(self) -> list[CaseEvidence]:
        """Of the cases that base cannot run, only a critical one can block, by losing a majority vote."""
        lost = [(case, case.new) for case in self._uncompared if case.new and not self.jobs.error]
        critical = [
            VotedCase(case.planned.position, self.plan.head.request(new.case), VOTES)
            for case, new in lost
            if new.case.critical
        ]
        voted = dict(zip((case.position for case in critical), await self._vote(critical), strict=True))
        evidence = []
        for case, new in lost:
            screened = case_result(new.case, "passed" if new.head[0].passed else "failed", new.head)
            result = voted.get(case.planned.position, screened)
            if result.status == "error":
                self.jobs.stop(CaseError(str(result.note)))
            result.note, result.accepted = (
                f"base cannot run it. {case.base_error}",
                case.planned.waiver.everything,
            )
            evidence.append(CaseEvidence(case.planned.position, result, base_error=case.base_error))
        return evidence


def suite_run(session: Session, plan: SuitePlan) -> SuiteRun:
    if isinstance(plan, Compared):
        return ComparisonRun(session, plan)
    return (VoteRun if isinstance(plan, Uncompared) else SuiteRun)(session, plan)


def _figures_only(result: CaseResult) -> CaseResult:
    """A held-out case's result, without its name, its text or its answers' text."""
    samples = [
        Sample(s.passed, answer=a and Answer("", a.latency_ms, usage=a.usage, cost=a.cost), scores=s.scores)
        for s, a in ((sample, sample.answer) for sample in result.head.records)
    ]
    return CaseResult("", result.status, None, Side.of(samples))
