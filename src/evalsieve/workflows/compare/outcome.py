"""How one suite's part in a check went, on this shard."""

from collections import Counter

from evalsieve.result.model import Breach, CaseResult, Edit, SuiteResult
from evalsieve.stats.model import CaseFinding
from evalsieve.workflows.compare.edits import apart_from_judge
from evalsieve.workflows.compare.plan import Plan
from evalsieve.workflows.compare.probe import Form, Probe
from evalsieve.workflows.compare.shares import SuiteShare, Witnessed
from evalsieve.workflows.judges import judge_models, judges_of
from evalsieve.workflows.polls import critical_breaches
from evalsieve.workflows.samples import case_result, side_of

ProbeFindings = tuple[CaseFinding, CaseFinding]  # on its first form, and on its old form


def suite_share(
    plan: Plan, lines: list[Witnessed] | None, by_probe: dict[Probe, ProbeFindings]
) -> SuiteShare:
    """`lines` is None if the suite never reached the gate."""
    outline = SuiteResult(plan.name, plan.affected, not_compared=plan.not_compared, edits=plan.edits)
    outline.removed = plan.pairing.removed
    share = SuiteShare(outline=outline, planned=plan.planned, lines=lines or [], total=plan.size)
    share.unchecked, share.never_gated = plan.accepts.unchecked, bool(plan.error) and lines is None
    if plan.vote:
        share.poll = plan.vote.poll(
            plan.vote_allowance, None, lambda case: None in plan.accepts.metrics_of(case)
        )
    if not plan.not_compared:
        _add_comparison(plan, share, by_probe)
    outline.error = str(plan.error) if plan.error else outline.error
    return share


def _add_comparison(plan: Plan, share: SuiteShare, by_probe: dict[Probe, ProbeFindings]) -> None:
    cases = [old if plan.pairing.removed else new for new, old in plan.cases]
    sizes = Counter(tag for case in cases if case for tag in (None, *case.tags))
    share.sizes = list({None: 0, **sizes}.items())
    places = {case.id: at for at, pair in enumerate(plan.cases) for case in pair if case}
    for probe in plan.probes:
        if probe in by_probe:
            share.cases += [
                (places[probe.forms[0].case.id], case) for case in _cases(probe, *by_probe[probe])
            ]
    if plan.target_gone:
        share.breaches.append(Breach("crash", old_form=True))
        share.outline.reason = (
            f"It was removed with its target, which needs an `accept` entry. {plan.target_gone}"
        )
    _add_uncompared(plan, share, places)
    judged = [probe.new.case for probe in plan.probes if probe.new]
    share.outline.judges = judges_of(plan.session, judged, [case for _, case in share.cases])
    _add_judge_change(plan, share)


def _cases(probe: Probe, first: CaseFinding, old: CaseFinding) -> list[CaseResult]:
    results = [_case(probe, probe.new, first)] if probe.new else []
    if probe.old and (not probe.new or (old.status == "regressed" and first.status != "regressed")):
        results.append(_case(probe, probe.old, old))
        results[-1].old_form = True
        if results[-1].status == "fixed":  # deleting a case is never an improvement
            results[-1].status = "same"
    return results


def _case(probe: Probe, form: Form, finding: CaseFinding) -> CaseResult:
    base = form.base
    if finding.stale and len(base) > probe.screen_size:
        form.comparison.replace_stale_base()
        base = base[probe.screen_size :]
    result = case_result(form.case, finding.status, side_of(base), side_of(form.head))
    failed = {check.metric for sample in form.head for check in sample.checks if check.passed is False}
    result.accepted = None in probe.waived or (bool(failed) and failed <= probe.waived)
    return result


def _add_uncompared(plan: Plan, share: SuiteShare, places: dict[str, int]) -> None:
    """Cases that base cannot run. Of those, only a critical one can block, by failing its vote."""
    vote = plan.critical_vote
    voted = {case.id: outcome for case, outcome in vote.votes()} if vote else {}
    for probe in plan.uncompared:
        form = probe.forms[0]
        screened = case_result(
            form.case, "passed" if form.head[0].passed else "failed", None, side_of(form.head)
        )
        case = voted.get(form.case.id, screened)
        if case.status == "error":
            share.outline.error = str(vote.error if vote and vote.error else case.note)
        case.note = f"base cannot run it. {form.base[0].error}"
        case.accepted = None in probe.waived
        share.cases.append((len(plan.cases) + places[case.id], case))
        share.lost.append((places[case.id], str(form.base[0].error)))
    share.breaches += critical_breaches(list(voted.values()))


def _add_judge_change(plan: Plan, share: SuiteShare) -> None:
    """The judge's own effect: the same answers of base, graded by the old judge and by the new."""
    pairs = [(new, old) for new, old in plan.cases if new and old and new.checks != old.checks]
    now, before = (judge_models([pair[side] for pair in pairs]) for side in (0, 1))
    replaced = [model for model in before if model not in now]
    arrived = {model.model for model in now if model not in before}
    if not replaced or not arrived:
        return
    plan.edits.append(Edit("edited", "judge", min(arrived), f"was {replaced[0].model}"))
    share.judge_shifts = [
        probe.new.base[0].passed - probe.old.base[0].passed
        for probe in plan.probes
        if probe.screened and probe.new and probe.old
        if probe.new.comparison is probe.old.comparison
        and apart_from_judge(probe.new.case.checks) == apart_from_judge(probe.old.case.checks)
    ]
    for judge in share.outline.judges:
        if judge.model in arrived:
            judge.previous = replaced[0].model
