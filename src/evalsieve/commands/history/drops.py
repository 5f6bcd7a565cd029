"""Which slices fell beyond noise between two runs, and what lies behind that."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

from evalsieve.commands.history.record import CaseRecord, SuiteRecord
from evalsieve.stats.noise import PassCounts, fell_beyond_noise
from evalsieve.stats.score_noise import CaseScores, scores_fell_beyond_noise

Cause = Literal["provider", "repository", "judge"]
Falls = dict[Cause, list[tuple[str | None, float]]]  # each tag, or None for the suite, and its change
Figures = TypeVar("Figures", PassCounts, CaseScores)


def find_drops(
    earlier: SuiteRecord, later: SuiteRecord, same_files: bool
) -> dict[tuple[str | None, Cause], list[tuple[str | None, float]]]:
    """The slices that fell, by metric (None for the pass rate) and cause. A case that was edited is left out."""
    judge_changed = later.has_other_judge(earlier)
    cases: list[tuple[CaseRecord, CaseRecord, Cause]] = []
    for name, now in later.cases.items():
        if (before := earlier.cases.get(name)) and before.scoring == now.scoring:
            cause: Cause = "provider" if same_files or before.request == now.request else "repository"
            cases.append((before, now, "judge" if judge_changed and now.judged else cause))
    counts = [(PassCounts(a.passed, a.samples, b.passed, b.samples), b.tags, why) for a, b, why in cases]
    found: dict[str | None, Falls] = {None: _falls(counts, fell_beyond_noise)}
    for metric in sorted({metric for _, case, _ in cases for metric in case.scores}):
        scores = [
            (CaseScores(a.scores[metric], b.scores[metric]), b.tags, why)
            for a, b, why in cases
            if a.scores.get(metric) and b.scores.get(metric)
        ]
        found[metric] = _falls(scores, scores_fell_beyond_noise)
    return {(metric, why): slices for metric, falls in found.items() for why, slices in falls.items()}


def _falls(
    cases: Sequence[tuple[Figures, list[str], Cause]], fell: Callable[[Sequence[Figures], bool], bool]
) -> Falls:
    slices: dict[str | None, dict[Cause, list[Figures]]] = defaultdict(lambda: defaultdict(list))
    tags: list[str]
    for figures, tags, cause in cases:
        for tag in (None, *tags):
            slices[tag][cause].append(figures)
    steady = all(figures.is_steady for figures, _, _ in cases)
    found: Falls = defaultdict(list)
    for tag, by_cause in slices.items():
        everyone = [case for own in by_cause.values() for case in own]
        if fell(everyone, steady):
            changes = {cause: sum(c.change for c in own) / len(everyone) for cause, own in by_cause.items()}
            causes = [cause for cause, own in by_cause.items() if fell(own, steady)]
            for cause in causes or [min(changes, key=changes.__getitem__)]:
                found[cause].append((tag, changes[cause]))
    return found
