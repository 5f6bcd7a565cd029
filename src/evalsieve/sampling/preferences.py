"""Scores head's sample against base's, by the checks that compare two answers.

Base is the yardstick, and scores ½. Head scores 1 if it is preferred, ½ for a tie and 0 if base is, so its mean is
a win rate. No pair then drops by more than ½, and the gate takes no case for broken: a judge prefers one of two
good answers just as steadily.
"""

from contextlib import suppress

from msgspec.structs import replace

from evalsieve.answer import TIE, CheckResult
from evalsieve.checks.grader import Grader
from evalsieve.checks.paid import ComparingCheck
from evalsieve.errors import InputError
from evalsieve.plan.model import RequestPair
from evalsieve.project.cases import Case
from evalsieve.result.model import Sample
from evalsieve.sampling.scoring import scored


def task_of(requests: RequestPair) -> object:
    """Returns base's prompt for the case, if it has one. By head's, an answer to a harmful edit would win."""
    suite, case = requests.base.variant.suite, requests.base.case
    if requests.spare is None and not requests.base.error:
        with suppress(InputError):
            if case.filled:
                return case.filled.prompt
            return suite.prompt.messages(case) if suite.config.prompt else None
    return None


def as_yardstick(case: Case, sample: Sample) -> Sample:
    """Returns the sample with the score of base, or of an answer that there is nothing to hold against."""
    checks = [replace(each, score=TIE, free=True) if each.is_unscored else each for each in sample.checks]
    return sample if checks == sample.checks else scored(case, replace(sample, checks=checks))


async def held_against(
    grader: Grader, case: Case, requests: RequestPair, base: Sample, head: Sample, draw: object = None
) -> Sample:
    """Returns head's sample with the judge's preferences. A side with no answer has scored 0 without the judge."""
    if not (case.compares and base.answer and head.answer):
        return as_yardstick(case, head)
    checks: list[CheckResult] = []
    for check, on_base, result in zip(case.checks, base.checks, head.checks, strict=True):
        if isinstance(check, ComparingCheck) and on_base.passed and result.passed:
            verdict = await grader.prefer(check, case, base.answer, head.answer, task_of(requests), draw)
            judged = {"judge": verdict.model or None, "reason": verdict.reason} if verdict else {"free": True}
            result = replace(result, score=verdict.score if verdict else TIE, **judged)
        checks.append(result)
    return as_yardstick(case, scored(case, replace(head, checks=checks)))
