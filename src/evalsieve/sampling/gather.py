"""From plans to evidence: preflight, screen, confirm, and then the majority votes."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from evalsieve.errors import CaseError, EvalsieveError
from evalsieve.plan.model import Compared, Skipped, SuitePlan, Uncompared
from evalsieve.sampling.case_comparison import CaseComparison
from evalsieve.sampling.case_evidence import case_evidence
from evalsieve.sampling.comparison_run import ComparisonRun
from evalsieve.sampling.service_versions import ask_versions
from evalsieve.sampling.session import Session
from evalsieve.sampling.suite_run import SuiteRun, VoteRun
from evalsieve.sampling.version_samples import SamplePair
from evalsieve.stats.model import PASSED, DrawRequest
from evalsieve.verdict.evidence import RuleEvidence, SuiteEvidence
from evalsieve.verdict.remedies import accept_cases

if TYPE_CHECKING:
    from evalsieve.stats.gate import Gate

GatedCases = Sequence[tuple[ComparisonRun, CaseComparison]]  # in the gate's order


async def gather_evidence(session: Session, plans: Sequence[SuitePlan]) -> list[SuiteEvidence]:
    """Where base turns out not to run, its suite goes on under the plan's fallback, from the first stage."""
    runs = [await _start(session, plan) for plan in plans]
    _hold_back_if_one_cannot_run(runs)
    while True:
        await _screen(session, [run for run in _comparisons(runs) if not run.is_screened])
        if await _replace_by_fallbacks(session, runs):
            continue
        await _confirm(session, _comparisons(runs))
        await _replace_by_fallbacks(session, runs)
        # A suite that now compares with saved answers must share the gate, which therefore starts again.
        if all(run.is_screened for run in _comparisons(runs)):
            return [await run.finish() for run in runs]


async def preflight(session: Session, plans: Sequence[SuitePlan]) -> None:
    """Raises what `gather_evidence` would report as a suite's error before any call, such as a missing key."""
    for plan in plans:
        await _run_of(session, plan).preflight()


def _run_of(session: Session, plan: SuitePlan) -> SuiteRun:
    if isinstance(plan, Compared):
        return ComparisonRun(session, plan)
    return (VoteRun if isinstance(plan, Uncompared) else SuiteRun)(session, plan)


def _comparisons(runs: Sequence[SuiteRun]) -> list[ComparisonRun]:
    return [run for run in runs if isinstance(run, ComparisonRun) and not run.jobs.error]


async def _replace_by_fallbacks(session: Session, runs: list[SuiteRun]) -> bool:
    """Restarts each suite whose base cannot run, and returns whether there was any."""
    fallbacks = {index: plan for index, run in enumerate(runs) if (plan := run.fallback_plan())}
    for index, plan in fallbacks.items():
        runs[index] = await _start(session, plan)
    return bool(fallbacks)


async def _start(session: Session, plan: SuitePlan) -> SuiteRun:
    """A suite's run, after its preflight."""
    run = _run_of(session, plan)
    try:
        await run.preflight()
        if not run.fallback_plan() and await ask_versions(session, plan):
            run = _run_of(session, plan)  # which now finds the stored answers of those versions
    except EvalsieveError as error:
        run.jobs.stop(error)
    return await _start(session, fallback) if (fallback := run.fallback_plan()) else run


def _hold_back_if_one_cannot_run(runs: Sequence[SuiteRun]) -> None:
    """The command can no longer pass, so nothing is worth paying for."""
    if stuck := [run.plan.info.name for run in runs if run.jobs.error and not run.plan.info.may_go_unchecked]:
        for run in runs:
            if not run.jobs.error and not isinstance(run.plan, Skipped):
                run.waits_for = stuck[0]
                run.jobs.stop(EvalsieveError(f"Not started, since {stuck[0]} cannot run."))


async def _screen(session: Session, runs: Sequence[ComparisonRun]) -> None:
    """One sample of each side of every case, the held-out ones last. It says where to look, and proves nothing."""
    jobs = [(run.jobs_for(case.planned.held_out), case) for run in runs for case in run.cases]
    jobs.sort(key=lambda job: job[1].planned.held_out)
    await session.runner.run_jobs("Screening", jobs, len(jobs), CaseComparison.screen)
    for run in runs:
        run.end_screen()


async def _confirm(session: Session, runs: Sequence[ComparisonRun]) -> None:
    """Draws what the gate asks for, and leaves the evidence on each rule and case in its suite's run.

    One gate serves all suites, since they share the allowed false blocks. It numbers the cases across
    suites, so each rule's members are renumbered for it.
    """
    cases: list[tuple[ComparisonRun, CaseComparison]] = []
    rules = []
    for run in runs:
        gated, run.rule_evidence, run.case_evidence = run.gated_cases(), [], []
        indices = {case.planned.position: index for index, case in enumerate(gated, len(cases))}
        rules += [(run, kept) for rule in run.rules() if (kept := rule.restricted_to(indices)).members]
        cases += [(run, case) for case in gated]
    if not cases:
        return
    from evalsieve.stats.gate import Gate  # loads numpy, which a change that reaches nothing never needs

    # A suite that may go unchecked can still lose its block to an error, and then the others decide.
    to_end = any(run.plan.info.may_go_unchecked for run in runs)
    gate = Gate(
        [c.screened for _, c in cases if c.screened],
        [rule for _, rule in rules],
        session.options.share,
        to_end,
    )
    await _draw_until_decided(session, gate, cases)
    stored = [bool(case.screened and case.screened.base_is_old) for _, case in cases]
    for (run, rule), found in zip(rules, gate.evidence(), strict=True):
        stored_base = any(stored[index] for index in rule.cases)
        run.rule_evidence.append(
            RuleEvidence(replace(rule, members=()), len(rule.members), stored_base, found)
        )
    on_new = on_old = gate.case_findings()
    if any(case.old for _, case in cases):
        on_old = gate.case_findings([replace(PASSED, old_version=bool(case.old)) for _, case in cases])
    for (run, case), *findings in zip(cases, on_new, on_old, strict=True):
        if case.planned.held_out:
            continue
        run.case_evidence += case_evidence(case, *findings)
        if not run.jobs.error and (problem := case.why_unconfirmable()):
            advice = accept_cases(run.plan.info, [case.versions[0].case.id])
            run.jobs.stop(CaseError(f"{problem}\n{advice}"))


async def _draw_until_decided(session: Session, gate: "Gate", cases: GatedCases) -> None:
    asked: Counter[DrawRequest] = Counter()  # a rerun asks in the same order, so these numbers name the draws
    drawn: dict[tuple[DrawRequest, int], list[SamplePair] | None] = {}

    async def draw(job: tuple[DrawRequest, int]) -> None:
        request, number = job
        drawn[job] = await cases[request.case][1].draw(request.sides, number)

    groups = [run.jobs_for(case.planned.held_out) for run, case in cases]
    for _, case in cases:
        case.forget_draws()  # of a gate that ran before another suite fell back
    while requests := gate.next_round():
        jobs = []
        for request in requests:
            asked[request] += 1
            jobs.append((request, asked[request]))
        await session.runner.run_jobs("Confirming", ((groups[j[0].case], j) for j in jobs), len(jobs), draw)
        made = ((request, drawn.pop((request, number), None)) for request, number in jobs)
        gate.record([(request, cases[request.case][1].record(pairs)) for request, pairs in made if pairs])
        if any(groups[request.case].stopped for request in requests):
            gate.abandon(index for index, group in enumerate(groups) if group.stopped)
