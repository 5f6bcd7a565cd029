"""Which judges graded a suite's answers, and how well each is known to agree with the labels."""

from collections.abc import Sequence

from evalsieve.errors import InputError
from evalsieve.project.cases import Case, judge_models
from evalsieve.result.model import CaseResult, JudgeInfo
from evalsieve.sampling.session import Session


def judges_of(session: Session, results: Sequence[tuple[Case, CaseResult]]) -> list[JudgeInfo]:
    judges = []
    for model in judge_models(case for case, _ in results):
        from evalsieve.labels.agreement import current_agreement

        names = (
            graded.judge
            for case, result in results
            for sample in result.head.records + (result.base.records if result.base else [])
            for check, graded in zip(case.checks, sample.checks, strict=False)
            if check.model is model and graded.judge
        )
        judges.append(judge := JudgeInfo(model.model, list(dict.fromkeys(names))))
        criteria = {check.value for case, _ in results for check in case.checks if check.is_judge}
        try:
            measured = current_agreement(session.head, session.clients, model, criteria)
        except InputError as error:  # labels decide nothing here, so they stop nothing
            session.note(f"The judge's labels could not be read. {error}")
            continue
        if measured and set(judge.answered_as) <= set(measured.answered_as):
            judge.agreement, judge.kappa, judge.labels = measured.agreement, measured.kappa, measured.labels
    return judges
