"""How one suite's part in a check went, as a result."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from evalsieve.gate.model import CaseFinding, Finding
from evalsieve.result.model import Breach, CaseResult, Edit, SliceResult, SuiteResult
from evalsieve.workflows.compare.edits import apart_from_judge
from evalsieve.workflows.compare.figures import add_slices
from evalsieve.workflows.compare.lines import Line
from evalsieve.workflows.compare.plan import Plan
from evalsieve.workflows.compare.probe import Form, Probe
from evalsieve.workflows.judges import judge_models, judges_of
from evalsieve.workflows.samples import case_result, side_of
from evalsieve.workflows.statuses import slice_status, suite_status
from evalsieve.workflows.voting import critical_breaches

ProbeFindings = tuple[CaseFinding, CaseFinding]  # on its first form, and on its old form


def suite_result(
    plan: Plan, findings: Sequence[tuple[Line, Finding]], by_probe: dict[Probe, ProbeFindings]
) -> SuiteResult:
    if plan.not_compared and plan.vote:
        result = plan.vote.result(plan.allowance, None, lambda case: None in plan.accepts.metrics_of(case))
    else:
        result = _compared(plan, findings, by_probe)
    result.not_compared, result.removed, result.edits = plan.not_compared, plan.pairing.removed, plan.edits
    result.error = str(plan.error) if plan.error else result.error
    result.status = suite_status(result) if plan.affected else "skipped"
    if result.status == "error" and plan.accepts.unchecked:
        result.status = "unchecked"
    return result


def _compared(
    plan: Plan, findings: Sequence[tuple[Line, Finding]], by_probe: dict[Probe, ProbeFindings]
) -> SuiteResult:
    result = SuiteResult(plan.name, plan.affected)
    cases = [old if plan.pairing.removed else new for new, old in plan.cases]
    sizes = Counter(tag for case in cases if case for tag in (None, *case.tags))
    add_slices(result, {None: 0, **sizes}, findings)
    assert result.overall
    for probe in plan.probes:
        if probe in by_probe:
            result.cases += _cases(probe, *by_probe[probe])
    if plan.error and not by_probe.keys() & set(plan.probes):
        for piece in (result.overall, *result.slices):
            piece.status = "error"
    if plan.target_gone:
        result.overall.breaches.append(Breach("crash", old_form=True))
        result.reason = f"It was removed with its target, which needs an `accept` entry. {plan.target_gone}"
    _add_uncompared(plan, result, result.overall)
    result.overall.status = slice_status(result.overall.breaches, result.overall.status == "error")
    result.judges = judges_of(
        plan.session, [probe.new.case for probe in plan.probes if probe.new], result.cases
    )
    _add_judge_change(plan, result)
    return result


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


def _add_uncompared(plan: Plan, result: SuiteResult, overall: SliceResult) -> None:
    """Cases that base cannot run. Of those, only a critical one can block, by failing its vote."""
    votes = plan.vote.votes() if plan.vote else []
    voted = {case.id: outcome for case, outcome in votes}
    for probe in plan.uncompared:
        form = probe.forms[0]
        screened = case_result(
            form.case, "passed" if form.head[0].passed else "failed", None, side_of(form.head)
        )
        case = voted.get(form.case.id, screened)
        if case.status == "error":
            result.error = str(plan.vote.error if plan.vote and plan.vote.error else case.note)
        case.note, case.accepted = (
            f"Not compared, as base cannot run it. {form.base[0].error}",
            None in probe.waived,
        )
        result.cases.append(case)
    overall.breaches += critical_breaches(votes)


def _add_judge_change(plan: Plan, result: SuiteResult) -> None:
    """The judge's own effect: the same answers of base, graded by the old judge and by the new."""
    pairs = [(new, old) for new, old in plan.cases if new and old and new.checks != old.checks]
    now, before = (judge_models([pair[side] for pair in pairs]) for side in (0, 1))
    replaced = [model for model in before if model not in now]
    arrived = {model.model for model in now if model not in before}
    if not replaced or not arrived:
        return
    plan.edits.append(Edit("edited", "judge", min(arrived), f"was {replaced[0].model}"))
    shifts = [
        probe.new.base[0].passed - probe.old.base[0].passed
        for probe in plan.probes
        if probe.screened and probe.new and probe.old
        if probe.new.comparison is probe.old.comparison
        and apart_from_judge(probe.new.case.checks) == apart_from_judge(probe.old.case.checks)
    ]
    for judge in result.judges:
        if judge.model in arrived:
            judge.previous, judge.effect = replaced[0].model, fmean(shifts) if shifts else None
