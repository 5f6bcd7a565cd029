"""From plans to a result: screen, confirm, and join what was found."""

from collections.abc import Sequence

from evalsieve.errors import InputError
from evalsieve.result.model import NOT_STARTED, Result
from evalsieve.stats.model import PASSED
from evalsieve.workflows.compare.confirming import confirm
from evalsieve.workflows.compare.lines import watch_suite
from evalsieve.workflows.compare.outcome import ProbeFindings, suite_share
from evalsieve.workflows.compare.plan import Plan
from evalsieve.workflows.compare.probe import OLD, Probe
from evalsieve.workflows.compare.screening import preflight, screen, vote_if_base_is_gone
from evalsieve.workflows.compare.shares import SuiteShare, Witnessed, join_shares
from evalsieve.workflows.session import Session
from evalsieve.workflows.shards.parts import as_part
from evalsieve.workflows.statuses import verdict_of


async def decide(session: Session, plans: Sequence[Plan]) -> list[SuiteShare]:
    active = [plan for plan in plans if plan.affected and not plan.error]
    for plan in active:
        await preflight(plan)
    if stopper := next((plan for plan in plans if plan.error and not plan.accepts.unchecked), None):
        for plan in active:  # the run cannot pass, so nothing is worth paying for
            plan.error = plan.error or InputError(f"{NOT_STARTED} {stopper.name} cannot run.")
    await screen(session, [plan for plan in active if not plan.error])
    gated = [plan for plan in active if not plan.error]
    lines, by_probe = await _gate(session, gated)
    for plan in gated:  # base's stored samples may have outlived its model
        await vote_if_base_is_gone(plan)
    return [suite_share(plan, lines.get(plan), by_probe) for plan in plans]


def add_verdict(session: Session, result: Result, shares: Sequence[SuiteShare], arguments: object) -> Result:
    """A shard leaves the verdict to `merge`, which also checks that all had the same `arguments`."""
    if session.options.shard:
        errors = [
            f"{share.outline.name}: {error}"
            for share in shares
            if not share.unchecked and (error := share.outline.error or (share.poll and share.poll.error))
        ]
        return as_part(session, result, shares, errors, arguments)
    result.suites = [join_shares([share]) for share in shares]
    result.verdict = verdict_of(result.suites)
    return result


async def _gate(
    session: Session, plans: Sequence[Plan]
) -> tuple[dict[Plan, list[Witnessed]], dict[Probe, ProbeFindings]]:
    """One gate for all suites, since they share one allowance of false blocks."""
    cases: list[tuple[Plan, Probe]] = []
    watched = {}
    for plan in plans:
        watched[plan] = list(watch_suite(plan, len(cases)))
        cases += [(plan, probe) for probe in plan.probes + plan.holdout]
    if not cases:
        return {plan: [(line, None) for line, _ in lines] for plan, lines in watched.items()}, {}
    from evalsieve.stats.gate import Gate

    probes = [probe for _, probe in cases]
    watches = [watch for lines in watched.values() for _, watch in lines if watch]
    gate = Gate([probe.screened for probe in probes if probe.screened], watches, session.shards)
    await confirm(session, gate, cases)
    evidence = iter(gate.evidence().watches)
    witnessed = {
        plan: [(line, next(evidence) if watch else None) for line, watch in lines]
        for plan, lines in watched.items()
    }
    first = old = gate.case_findings()
    if any(probe.old for probe in probes):
        old = gate.case_findings([OLD + PASSED if probe.old else PASSED for probe in probes])
    return witnessed, dict(zip(probes, zip(first, old, strict=True), strict=True))
