"""From a compared case's samples, and the gate's findings on it, to its evidence."""

from collections.abc import Iterator

from msgspec.structs import replace

from evalsieve.plan.snapshot import scoring_digest
from evalsieve.project.cases import without_models
from evalsieve.result.model import CaseResult, CaseStatus
from evalsieve.sampling.case_comparison import CaseComparison
from evalsieve.sampling.version_samples import VersionSamples
from evalsieve.stats.model import CaseFinding
from evalsieve.stats.noise import CaseScores
from evalsieve.verdict.evidence import CaseEvidence, case_result


def case_evidence(case: CaseComparison, on_new: CaseFinding, on_old: CaseFinding) -> Iterator[CaseEvidence]:
    """Head's version of the case, and base's where only that shows a regression."""
    position, new, old = case.planned.position, case.new, case.old
    if new:
        since = screen_passes(new) if new.answers.requests.saved else None
        yield CaseEvidence(
            position,
            _result(case, new, on_new.status, on_new.stale),
            judge_effect=_judge_effect(new, old),
            since_release=since,
            scores_since_release=_screen_scores(new) if since else {},
        )
    if old and (not new or (on_old.status == "regressed" and on_new.status != "regressed")):
        # Deleting a case is never an improvement.
        status = "same" if on_old.status == "fixed" else on_old.status
        yield CaseEvidence(position, _result(case, old, status, on_old.stale))
    elif old and new and any(old.change_in(m) < min(new.change_in(m), 0) for m in old.means):
        yield CaseEvidence(position, _result(case, old, "same", on_old.stale), only_if_blamed=True)


def screen_passes(version: VersionSamples) -> CaseScores:
    return CaseScores(*([float(sample.passed) for sample in side] for side in version.screen))


def _result(case: CaseComparison, version: VersionSamples, status: CaseStatus, stale: bool) -> CaseResult:
    base = version.base
    if stale and len(base) > version.screen_size:
        version.answers.replace_stale_base()
        base = base[version.screen_size :]
    return replace(
        case_result(version.case, status, version.head, base),
        old_form=version is case.old,
        accepted=case.planned.waiver.excuses(version.head),
        note=case.base_error and "base cannot run some of what head checks, so that was held to the floors.",
    )


def _screen_scores(version: VersionSamples) -> dict[str, CaseScores]:
    both = {
        metric: [[s.scores[metric] for s in side if metric in s.scores] for side in version.screen]
        for metric in sorted(version.means)
    }
    return {metric: CaseScores(*scores) for metric, scores in both.items() if all(scores)}


def _judge_effect(new: VersionSamples, old: VersionSamples | None) -> int | None:
    """How the grade of one answer of base moved, where nothing but the judge can have moved it."""
    saved = new.answers.requests.saved
    if saved and saved.checks == scoring_digest(new.case):
        return new.base[0].passed - saved.samples[0].passed
    if (
        old
        and old.answers is new.answers
        and without_models(new.case.checks) == without_models(old.case.checks)
    ):
        return new.base[0].passed - old.base[0].passed
    return None
