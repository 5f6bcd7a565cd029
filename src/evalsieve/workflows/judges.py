"""Who judged a suite's answers."""

from collections.abc import Sequence

from evalsieve.errors import InputError
from evalsieve.project.cases import Case
from evalsieve.providers.config import Model
from evalsieve.result.model import CaseResult, JudgeInfo
from evalsieve.workflows.session import Session


def judge_models(cases: Sequence[Case]) -> list[Model]:
    models = (check.model for case in cases for check in case.checks if check.is_judge and check.model)
    return list({id(model): model for model in models}.values())


def judges_of(session: Session, cases: Sequence[Case], results: Sequence[CaseResult]) -> list[JudgeInfo]:
    models = judge_models(cases)
    judges = {id(model): JudgeInfo(model.model) for model in models}
    by_id = {case.id: case for case in cases} if judges else {}
    for result in results:
        if (case := by_id.get(result.id)) is None or result.old_form:
            continue
        for sample in result.head.records + (result.base.records if result.base else []):
            for check, graded in zip(case.checks, sample.checks, strict=False):
                judge = judges.get(id(check.model))
                if judge and graded.judge and graded.judge not in judge.answered_as:
                    judge.answered_as.append(graded.judge)
    for model in models:
        _add_agreement(session, model, cases, judges[id(model)])
    return list(judges.values())


def _add_agreement(session: Session, model: Model, cases: Sequence[Case], judge: JudgeInfo) -> None:
    """Only a measurement of this very judge, on today's labels, some of which are for a rubric that ran."""
    from evalsieve.workflows.judging.record import current_measurement

    criteria = {check.value for case in cases for check in case.checks if check.is_judge}
    try:
        measured = current_measurement(session.head, session.clients, model, criteria)
    except InputError as error:  # labels decide nothing here, so they stop nothing
        session.note(f"The judge's labels could not be read. {error}")
        return
    if measured and set(judge.answered_as) <= set(measured.answered_as):
        judge.agreement, judge.kappa, judge.labels = measured.agreement, measured.kappa, measured.labels
