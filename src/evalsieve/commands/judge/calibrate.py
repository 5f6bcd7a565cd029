"""`judge calibrate`: asks each judge afresh about every labelled answer."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from evalsieve.answer import as_text
from evalsieve.checks.paid import Verdict
from evalsieve.commands.judge.agreement import conclusion, measure_judge
from evalsieve.errors import InputError
from evalsieve.labels.agreement import (
    Agreement,
    agreement_path,
    by_judge,
    fingerprint,
    read_agreements,
    write_agreements,
)
from evalsieve.labels.file import judge_settings, labels_path, read_labels
from evalsieve.labels.matching import JudgeItem, LabelMatcher, judge_checks
from evalsieve.project.project import Project
from evalsieve.project.project_validation import validate_project
from evalsieve.providers.client import ChatClient
from evalsieve.result.judging import JudgeCalibration, JudgeMeasurement, Judgement
from evalsieve.sampling.session import Options, Session, open_session


async def calibrate_judges(
    project: Project, min_agreement: float | None, options: Options
) -> JudgeCalibration:
    validate_project(project)
    labels = read_labels(project)
    if not (items := LabelMatcher(project).items(labels)):
        raise InputError(f"{labels_path(project)} has no labels. Run `evalsieve judge label` first.")
    least = judge_settings(project).min_agreement if min_agreement is None else min_agreement
    async with open_session(project, replace(options, fresh=True)) as session:
        groups = by_judge(session.clients, items)
        for client in groups:
            await client.prepare()
        judges = [await _measure(session, client, own, least) for client, own in groups.items()]
        found = replace(conclusion(judges, least), calls=session.budget.calls(), spend=session.budget.spend())
        found.notes += [*session.notes(), *_notes_on_labels(project, len(labels), items)]
    found.notes += _save_agreements(project, judges, [fingerprint(*judge) for judge in groups.items()])
    return found


async def _measure(
    session: Session, client: ChatClient, items: Sequence[JudgeItem], least: float
) -> JudgeMeasurement:
    grader = session.runner.grader(next(iter(session.head.suites.values())))
    verdicts: dict[int, Verdict] = {}

    async def ask(index: int) -> None:
        item = items[index]
        # Under a name of its own, so that it replaces no grade that a rerun of `check` replays.
        verdicts[index] = await grader.verdict(item.check, item.case, item.answer, "calibration")

    await session.runner.run_jobs(client.model.model, ((None, i) for i in range(len(items))), len(items), ask)
    rows = [_judgement(item, verdicts[index]) for index, item in enumerate(items)]
    judge = measure_judge(client.model.model, rows, least)
    judge.answered_as = sorted({verdict.model for verdict in verdicts.values() if verdict.model})
    return judge


def _judgement(item: JudgeItem, verdict: Verdict) -> Judgement:
    check = item.check
    return Judgement(
        id=item.case.id,
        label=item.label,
        verdict="pass" if check.passes(verdict.score) else "fail",
        score=verdict.score,
        min_score=check.min_score,
        scale=check.scale,
        negated=check.negated,
        slice=check.metric or check.value,
        criteria=check.value,
        input=as_text(item.case.input),
        files=[file.path for file in item.case.files],
        answer=item.answer.text,
        reason=verdict.reason,
    )


def _notes_on_labels(project: Project, labels: int, items: Sequence[JudgeItem]) -> Iterator[str]:
    if labels > len(items):
        yield f"Labels left out, as repeats or as held-out cases: {labels - len(items):,}."
    if reworded := sum(item.reworded for item in items):
        yield f"Labels made for an earlier wording of their criteria: {reworded:,}. Redo them if the meaning changed."
    measured = {item.check.model.model for item in items if item.check.model}
    checks = (
        check for suite in project.suites.values() for case in suite.cases for check in judge_checks(case)
    )
    for name in sorted({check.model.model for check in checks if check.model} - measured):
        yield f"{name} has no labels, so it was not measured."


def _save_agreements(
    project: Project, judges: Sequence[JudgeMeasurement], fingerprints: Sequence[str]
) -> Iterator[str]:
    """Writes the agreement file if it has changed, and yields notes on what did."""
    before = read_agreements(project)
    now = [
        Agreement(
            j.name, j.answered_as, round(j.agreement.rate, 4), j.kappa and round(j.kappa, 4), j.labels, mark
        )
        for j, mark in zip(judges, fingerprints, strict=True)
    ]
    for new, old in ((new, old) for new in now for old in before if old.fingerprint == new.fingerprint):
        if new.answered_as != old.answered_as:
            yield f"{new.judge} now answers as {', '.join(new.answered_as)}, not {', '.join(old.answered_as)}."
        if new.agreement != old.agreement:
            yield f"{new.judge} was last measured at {old.agreement:.0%}, with the same settings and labels."
    if now != before:
        try:
            write_agreements(project, now)
            yield f"Wrote {agreement_path(project)}. Commit it, and the comment shows this agreement."
        except OSError as error:
            yield f"Could not write {agreement_path(project)}: {error.strerror}."
