"""Who judged a suite's answers."""

from collections.abc import Sequence

from evalsieve.project.cases import Case
from evalsieve.project.config import Model
from evalsieve.result.model import CaseResult, JudgeInfo
from evalsieve.workflows.session import Session


def judge_models(cases: Sequence[Case]) -> list[Model]:
    models = (check.model for case in cases for check in case.checks if check.kind == "judge" and check.model)
    return list({id(model): model for model in models}.values())


def judges_of(session: Session, cases: Sequence[Case], results: Sequence[CaseResult]) -> list[JudgeInfo]:
    judges = {id(model): JudgeInfo(model.model) for model in judge_models(cases)}
    by_id = {case.id: case for case in cases} if judges else {}
    for result in results:
        if (case := by_id.get(result.id)) is None or result.old_form:
            continue
        for sample in result.head.records + (result.base.records if result.base else []):
            for check, graded in zip(case.checks, sample.checks, strict=False):
                judge = judges.get(id(check.model))
                if judge and graded.judge and graded.judge not in judge.answered_as:
                    judge.answered_as.append(graded.judge)
    return list(judges.values())
