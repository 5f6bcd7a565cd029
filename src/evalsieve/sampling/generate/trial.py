"""Tries a draft on fresh pairs of samples, with its line and without it."""

from typing import NamedTuple

from evalsieve.answer import Answer
from evalsieve.errors import CaseError, InputError, JudgeRetired, Ungradable
from evalsieve.plan.coverage.variants import Removals
from evalsieve.plan.model import Request
from evalsieve.project.cases import Case, graded_alone
from evalsieve.result.generation import Draft
from evalsieve.result.model import Sample
from evalsieve.sampling.session import Session
from evalsieve.stats.blame.confirmation import Confirmation
from evalsieve.stats.coverage.model import WHOLE

# The pass rates of a good case, with its line and without it. Four clean pairs confirm them, or six with one lapse.
_RATES = (0.95, 0.05)
_MOST_LAPSES = 1
LEAST_PAIRS, MOST_PAIRS = 4, 6


class Trial(NamedTuple):
    draft: Draft
    answer: Answer | None = None  # the one that ended it


async def try_draft(session: Session, removals: Removals, case: Case, line: int) -> Trial:
    """One failure with the line ends it: a flaky case would cost every later `check` calls."""
    case = graded_alone(case)
    whole, without = (removals.request(case, removed) for removed in (WHOLE, frozenset([line])))
    if problem := whole.error or without.error:
        return Trial(Draft("unrunnable", session.redact.error(problem)))
    if removals.is_unchanged(without, case):
        return Trial(Draft("unsent"))
    # These samples choose the case, so the gate must never reuse them.
    whole, without = map(removals.with_own_key, (whole, without))

    async def sample(request: Request, number: int) -> Sample:
        if number >= len(session.sampler.reusable(request)):
            await session.budget.in_time(lambda: session.preflight(request.variant, [case]))
        answer = await session.sampler.answer(request, number)
        return await session.runner.grade(removals.whole.suite, case, answer, (request.key, number))

    confirmation, lapses = Confirmation(), 0
    try:
        for number in range(MOST_PAIRS):
            # The side that is likelier to end the trial goes first.
            if lapses == _MOST_LAPSES and (removed := await sample(without, number)).passed:
                break
            if not (kept := await sample(whole, number)).passed:
                return Trial(Draft("fails_with"), kept.answer)
            if lapses < _MOST_LAPSES:
                removed = await sample(without, number)
            confirmation.add((True, removed.passed), _RATES)
            if confirmation.is_passed:
                return Trial(Draft("kept"))
            lapses += removed.passed
    except JudgeRetired:
        raise
    except (CaseError, InputError, Ungradable) as error:  # an error is no evidence that the line matters
        return Trial(Draft("unrunnable", session.redact.error(str(error))))
    return Trial(Draft("passes_without"), removed.answer)
