"""From a suite's evidence to its result."""

from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from evalsieve.result.model import JudgeInfo, SuiteResult
from evalsieve.verdict.comparison import decide_by_comparison
from evalsieve.verdict.evidence import SuiteEvidence, SuiteInfo
from evalsieve.verdict.majority import decide_by_majority
from evalsieve.verdict.means import only_gives_scores
from evalsieve.verdict.reasons import Cause, most_cases_crash


def decide(evidence: SuiteEvidence) -> SuiteResult:
    info = evidence.info
    base_errors = sorted((case.position, case.base_error) for case in evidence.cases if case.base_error)
    reason = evidence.not_compared or most_cases_crash([error for _, error in base_errors], info.size)
    # A shard may both compare and vote, since only the whole shows whether base can run enough of the cases.
    only_voted = not evidence.cases
    if evidence.floors and (reason or only_voted):
        result = decide_by_majority(evidence, evidence.floors)
        result.not_compared = str(reason) if reason else None
    elif info.removed and reason and reason.cause is Cause.CANNOT_RUN:  # whatever some shard had stored
        result = decide_by_comparison(SuiteEvidence(info=info, affected=False, errors=evidence.errors))
    else:
        result = decide_by_comparison(evidence)
    result.scores_only = only_gives_scores(result.cases)
    if result.status == "error" and info.may_go_unchecked:
        result.status = "unchecked"
    return replace(with_info(result, info), judges=_judges(evidence), waits_for=evidence.waits_for)


def with_info(result: SuiteResult, info: SuiteInfo) -> SuiteResult:
    return replace(
        result, edits=info.edits, removed=info.removed, chain=info.chain, reason=info.reached_because
    )


def _judges(evidence: SuiteEvidence) -> list[JudgeInfo]:
    """Each judge once. One that replaces base's comes with the change in pass rate that it alone causes."""
    judges: dict[str, JudgeInfo] = {}
    effects: Sequence[int] = [case.judge_effect for case in evidence.cases if case.judge_effect is not None]
    for judge in evidence.judges:
        known = judges.get(judge.model, judge)
        previous = evidence.info.replaced_judges.get(judge.model)
        judges[judge.model] = replace(
            known,
            answered_as=list(dict.fromkeys(known.answered_as + judge.answered_as)),
            previous=previous,
            effect=fmean(effects) if previous and effects else None,
        )
    return list(judges.values())
