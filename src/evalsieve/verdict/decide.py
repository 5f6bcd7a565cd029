"""From a suite's evidence to its result."""

from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from evalsieve.result.model import JudgeInfo, SuiteResult
from evalsieve.verdict.caveats import caveats_of, why_runtime_is_suspect
from evalsieve.verdict.comparison import decide_by_comparison
from evalsieve.verdict.evidence import CaseEvidence, SuiteEvidence, SuiteInfo
from evalsieve.verdict.majority import decide_by_majority
from evalsieve.verdict.means import ever_succeeds, only_gives_scores
from evalsieve.verdict.remedies import accept_lines
from evalsieve.verdict.uncompared import why_base_is_missing, why_undecided

_NOTHING_PASSES = (
    "No case passes on base or on head, so no regression could show. Read the answers with `evalsieve run`: "
    "the target may print more than its answer, a check may be wrong, or a model may have changed.\n"
    "If the failures are known, add this to the config:\n"
)


def decide(evidence: SuiteEvidence) -> SuiteResult:
    info, evidence = evidence.info, _as_votes(evidence) or evidence
    # Some shards may have compared stored answers of a base that others found unable to run.
    if evidence.floors and (evidence.not_compared or not evidence.cases):
        result = decide_by_majority(evidence, evidence.floors)
        result.not_compared = str(evidence.not_compared) if evidence.not_compared else None
    else:
        result = decide_by_comparison(evidence)
        if result.status in ("pass", "accepted") and (
            error := why_undecided(evidence)
            or _why_nothing_passes(evidence)
            or why_runtime_is_suspect(evidence)
        ):
            result.status, result.error = "error", error
            if result.overall:
                result.overall.status = "error"
    for case in result.cases if info.is_partial else ():
        case.selected = True
    result.caveats = caveats_of(evidence)
    result.scores_only = only_gives_scores(result.cases)
    if result.status == "error" and info.may_go_unchecked:
        result.status = "unchecked"
    return replace(with_info(result, info), judges=_judges(evidence), waits_for=evidence.waits_for)


def _as_votes(evidence: SuiteEvidence) -> SuiteEvidence | None:
    """The evidence as that of a suite with no base, if base can run none of it and floors may stand in."""
    floors, cases = evidence.head_floors, [c for c in evidence.uncompared if not c.result.old_form]
    if evidence.cases or evidence.floors or not (floors and cases) or len(cases) != floors.cases:
        return None
    if not (evidence.info.may_go_uncompared or all(case.is_new for case in evidence.uncompared)):
        return None
    votes = [CaseEvidence(case.position, replace(case.result, note=None)) for case in cases]
    reason = why_base_is_missing(evidence, count_new=True)
    return replace(evidence, floors=floors, votes=votes, not_compared=reason)


def _why_nothing_passes(evidence: SuiteEvidence) -> str | None:
    """The error for a suite whose every case fails on both sides."""
    if evidence.info.is_partial:  # the headline names such cases, and the rest of the suite is unknown
        return None
    cases = [case.result for case in (*evidence.cases, *evidence.uncompared) if not case.result.old_form]
    if evidence.unreached_case_passes or all(c.accepted for c in cases) or any(map(ever_succeeds, cases)):
        return None
    return _NOTHING_PASSES + accept_lines(evidence.info, "No case passes yet")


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
