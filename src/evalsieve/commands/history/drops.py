"""Which slices fell beyond noise between two runs, and what lies behind that."""

from collections import defaultdict
from typing import Literal

from evalsieve.commands.history.record import SuiteRecord
from evalsieve.stats.noise import PassCounts, fell_beyond_noise

Cause = Literal["provider", "repository", "judge"]


def find_drops(
    earlier: SuiteRecord, later: SuiteRecord, same_files: bool
) -> dict[Cause, list[tuple[str | None, float]]]:
    """The slices that fell, and by how much. A case that was edited in between is left out."""
    judge_changed = later.has_other_judge(earlier)
    slices: dict[str | None, dict[Cause, list[PassCounts]]] = defaultdict(lambda: defaultdict(list))
    for name, now in later.cases.items():
        if (before := earlier.cases.get(name)) and before.scoring == now.scoring:
            cause: Cause = "provider" if same_files or before.request == now.request else "repository"
            counts = PassCounts(before.passed, before.samples, now.passed, now.samples)
            for tag in (None, *now.tags):
                slices[tag]["judge" if judge_changed and now.judged else cause].append(counts)
    steady = all(case.is_steady for cases in slices[None].values() for case in cases)
    found: dict[Cause, list[tuple[str | None, float]]] = defaultdict(list)
    for tag, by_cause in slices.items():
        everyone = [case for cases in by_cause.values() for case in cases]
        if fell_beyond_noise(everyone, steady):
            changes = {
                cause: sum(c.change for c in cases) / len(everyone) for cause, cases in by_cause.items()
            }
            causes = [cause for cause, cases in by_cause.items() if fell_beyond_noise(cases, steady)]
            for cause in causes or [min(changes, key=changes.__getitem__)]:
                found[cause].append((tag, changes[cause]))
    return found
