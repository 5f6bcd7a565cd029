"""`check`: plan, screen, confirm, report."""

from collections.abc import Sequence

from evalsieve.errors import InputError
from evalsieve.gate.model import PASSED, Finding
from evalsieve.project.project import Project
from evalsieve.result.model import Result, SuiteResult
from evalsieve.workflows.compare.accepts import Accepts, added_entries
from evalsieve.workflows.compare.confirming import confirm
from evalsieve.workflows.compare.forecast import forecast
from evalsieve.workflows.compare.lines import Line, watch_suite
from evalsieve.workflows.compare.matching import pair_suites
from evalsieve.workflows.compare.outcome import ProbeFindings, suite_result
from evalsieve.workflows.compare.plan import Plan, plan_suite
from evalsieve.workflows.compare.probe import OLD, Probe
from evalsieve.workflows.compare.screening import preflight, screen
from evalsieve.workflows.revisions import open_comparison
from evalsieve.workflows.run import validate
from evalsieve.workflows.session import Options, Session, open_session
from evalsieve.workflows.statuses import verdict_of


async def check(project: Project, ref: str | None, everything: bool, options: Options) -> Result:
    validate(project)
    with open_comparison(project, ref) as revisions:
        async with open_session(project, options, revisions.base) as session:
            pairings = pair_suites(revisions)
            entries = added_entries(revisions, pairings)
            plans = [
                plan_suite(
                    session,
                    revisions,
                    pairing,
                    Accepts([e for e in entries if e.suite == pairing.head.name]),
                    everything,
                )
                for pairing in pairings
            ]
            result = Result(verdict="pass", base=revisions.base_revision.commit, accepted=entries)
            if any(side and side.config.gate.review == "required" for side in (revisions.base, project)):
                result.review = "required"
            if options.dry_run:
                result.estimate = forecast(session, plans)
                result.suites = [SuiteResult(plan.name, plan.affected, edits=plan.edits) for plan in plans]
            else:
                result.suites = await _decide(session, plans)
                result.verdict = verdict_of(result.suites)
            if any(plan.affected for plan in plans):
                from evalsieve.workflows.compare.blast_radius import add_blast_radius

                add_blast_radius(session, revisions, plans, result)
            return session.stamp(result)


async def _decide(session: Session, plans: list[Plan]) -> list[SuiteResult]:
    active = [plan for plan in plans if plan.affected and not plan.error]
    for plan in active:
        await preflight(plan)
    if stopper := next((plan for plan in plans if plan.error and not plan.accepts.unchecked), None):
        for plan in active:  # the run cannot pass, so nothing is worth paying for
            plan.error = plan.error or InputError(f"Not started, since {stopper.name} cannot run.")
    await screen(session, [plan for plan in active if not plan.error])
    findings, by_probe = await _gate(session, [plan for plan in active if not plan.error])
    return [suite_result(plan, findings.get(plan, []), by_probe) for plan in plans]


async def _gate(
    session: Session, plans: Sequence[Plan]
) -> tuple[dict[Plan, list[tuple[Line, Finding]]], dict[Probe, ProbeFindings]]:
    """One gate for all suites, since they share one allowance of false blocks."""
    cases: list[tuple[Plan, Probe]] = []
    watched = []
    for plan in plans:
        watched += [(plan, line, watch) for line, watch in watch_suite(plan, len(cases))]
        cases += [(plan, probe) for probe in plan.probes + plan.holdout]
    if not cases:
        return {}, {}
    from evalsieve.gate.gate import Gate

    probes = [probe for _, probe in cases]
    gate = Gate([probe.screened for probe in probes if probe.screened], [watch for *_, watch in watched])
    await confirm(session, gate, cases)
    findings: dict[Plan, list[tuple[Line, Finding]]] = {}
    for (plan, line, _), finding in zip(watched, gate.findings(), strict=True):
        findings.setdefault(plan, []).append((line, finding))
    first = old = gate.case_findings()
    if any(probe.old for probe in probes):
        old = gate.case_findings([OLD + PASSED if probe.old else PASSED for probe in probes])
    return findings, dict(zip(probes, zip(first, old, strict=True), strict=True))
