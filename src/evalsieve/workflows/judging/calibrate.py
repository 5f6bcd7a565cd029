"""`judge calibrate`: asks each judge afresh about every labelled answer."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from evalsieve.answer import as_text
from evalsieve.checks.base import Verdict
from evalsieve.errors import InputError
from evalsieve.project.project import Project
from evalsieve.providers.client import ChatClient
from evalsieve.result.judging import JudgeCalibration, JudgeMeasurement, Judgement
from evalsieve.result.model import Result
from evalsieve.sampling.jobs import for_each
from evalsieve.workflows.judging.labels import labels_path, read_labels, settings
from evalsieve.workflows.judging.measuring import conclusion, measure_judge
from evalsieve.workflows.judging.record import (
    Measured,
    by_judge,
    fingerprint,
    read_record,
    record_path,
    write_record,
)
from evalsieve.workflows.judging.trials import Matcher, Trial, judge_checks
from evalsieve.workflows.run import validate
from evalsieve.workflows.session import Options, Session, open_session


async def calibrate_judges(
    project: Project, min_agreement: float | None, options: Options
) -> JudgeCalibration:
    validate(project)
    labels = read_labels(project)
    if not (trials := Matcher(project).trials(labels)):
        raise InputError(f"{labels_path(project)} has no labels. Run `evalsieve judge label` first.")
    least = settings(project).min_agreement if min_agreement is None else min_agreement
    async with open_session(project, replace(options, fresh=True)) as session:
        groups = by_judge(session.clients, trials)
        for client in groups:
            await client.prepare()
        judges = [await _measure(session, client, own, least) for client, own in groups.items()]
        found, stamped = conclusion(judges, least), session.stamp(Result(verdict="pass"))
    found.calls, found.spend = stamped.calls, stamped.spend
    found.notes += [*stamped.notes, *_left_out(project, len(labels), trials)]
    found.notes += _record(project, judges, [fingerprint(*judge) for judge in groups.items()])
    return found


async def _measure(
    session: Session, client: ChatClient, trials: Sequence[Trial], least: float
) -> JudgeMeasurement:
    grader = session.grader(next(iter(session.head.suites.values())))
    verdicts: dict[int, Verdict] = {}

    async def ask(index: int) -> None:
        trial = trials[index]
        # Under a name of its own, so that it replaces no grade that a rerun of `check` replays.
        verdicts[index] = await grader.verdict(trial.check, trial.case, trial.answer, "calibration")
        session.progress.advance()

    session.progress.begin(client.model.model, len(trials))
    await for_each(range(len(trials)), ask, session.options.concurrency)
    rows = [_judgement(trial, verdicts[index]) for index, trial in enumerate(trials)]
    judge = measure_judge(client.model.model, rows, least)
    judge.answered_as = sorted({verdict.model for verdict in verdicts.values() if verdict.model})
    return judge


def _judgement(trial: Trial, verdict: Verdict) -> Judgement:
    check = trial.check
    return Judgement(
        id=trial.case.id,
        label=trial.label,
        verdict="pass" if (verdict.score >= (check.min_score or 0)) != check.negated else "fail",
        score=verdict.score,
        min_score=check.min_score,
        negated=check.negated,
        slice=check.metric or check.value,
        criteria=check.value,
        input=as_text(trial.case.input),
        answer=trial.answer.text,
        reason=verdict.reason,
    )


def _left_out(project: Project, labels: int, trials: Sequence[Trial]) -> Iterator[str]:
    if labels > len(trials):
        yield f"Labels left out, as repeats or as held-out cases: {labels - len(trials):,}."
    if reworded := sum(trial.reworded for trial in trials):
        yield f"Labels made for an earlier wording of their criteria: {reworded:,}. Redo them if the meaning changed."
    measured = {trial.check.model.model for trial in trials if trial.check.model}
    checks = (
        check for suite in project.suites.values() for case in suite.cases for check in judge_checks(case)
    )
    for name in sorted({check.model.model for check in checks if check.model} - measured):
        yield f"{name} has no labels, so it was not measured."


def _record(
    project: Project, judges: Sequence[JudgeMeasurement], fingerprints: Sequence[str]
) -> Iterator[str]:
    before = read_record(project)
    now = [
        Measured(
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
            write_record(project, now)
            yield f"Wrote {record_path(project)}. Commit it, and the comment shows this agreement."
        except OSError as error:
            yield f"Could not write {record_path(project)}: {error.strerror}."
