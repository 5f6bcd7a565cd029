"""Which slices fell beyond noise between two runs, and what lies behind that."""

from collections import defaultdict
from collections.abc import Sequence

from evalsieve.commands.history.record import CaseRecord, SuiteRecord
from evalsieve.result.history import Cause, Falls
from evalsieve.stats.noise import CaseScores, fell_beyond_noise


def find_drops(
    earlier: SuiteRecord, later: SuiteRecord, same_files: bool
) -> dict[tuple[str | None, Cause], Falls]:
    """The slices that fell, by metric (None for the pass rate) and cause. A case that was edited is left out."""
    judge_changed = later.has_other_judge(earlier)
    cases: list[tuple[CaseRecord, CaseRecord, Cause]] = []
    for name, now in later.cases.items():
        if (before := earlier.cases.get(name)) and before.scoring == now.scoring:
            same_request = (before.request, earlier.api) == (now.request, later.api)
            cause: Cause = "provider" if same_files or same_request else "repository"
            cases.append((before, now, "judge" if judge_changed and now.judged else cause))
    found: dict[tuple[str | None, Cause], Falls] = {}
    for metric in (None, *sorted({metric for _, case, _ in cases for metric in case.scores})):
        scores = [(CaseScores(_scores(a, metric), _scores(b, metric)), b.tags, why) for a, b, why in cases]
        falls = _falls([case for case in scores if all(case[0])])
        found |= {(metric, why): slices for why, slices in falls.items()}
    return found


def _scores(case: CaseRecord, metric: str | None) -> list[float]:
    if metric is None:
        return [1.0] * case.passed + [0.0] * (case.samples - case.passed)
    return case.scores.get(metric, [])


def _falls(cases: Sequence[tuple[CaseScores, list[str], Cause]]) -> dict[Cause, Falls]:
    slices: dict[str | None, dict[Cause, list[CaseScores]]] = defaultdict(lambda: defaultdict(list))
    for scores, tags, cause in cases:
        for tag in (None, *tags):
            slices[tag][cause].append(scores)
    steady = all(scores.is_steady for scores, _, _ in cases)
    found: dict[Cause, Falls] = defaultdict(list)
    for tag, by_cause in slices.items():
        everyone = [case for own in by_cause.values() for case in own]
        if fell_beyond_noise(everyone, steady):
            changes = {cause: sum(c.change for c in own) / len(everyone) for cause, own in by_cause.items()}
            causes = [cause for cause, own in by_cause.items() if fell_beyond_noise(own, steady)]
            for cause in causes or [min(changes, key=changes.__getitem__)]:
                found[cause].append((tag, changes[cause]))
    return found
