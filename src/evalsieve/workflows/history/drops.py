"""Whether a slice fell beyond noise between two runs, and what lies behind that."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt
from statistics import fmean
from typing import Literal

from evalsieve.workflows.history.record import CaseRecord, SuiteRecord

Cause = Literal["provider", "repository", "judge"]
Pair = tuple[CaseRecord, CaseRecord]  # earlier, later

_DEVIATIONS = 3.0
_STEADY_SAMPLES = 3


def find_drops(
    earlier: SuiteRecord, later: SuiteRecord, same_files: bool
) -> dict[Cause, list[tuple[str | None, float]]]:
    """The slices that fell, and by how much. A case that was edited in between is left out."""
    by_tag: dict[str | None, list[Pair]] = defaultdict(list)
    for name, now in later.cases.items():
        if (before := earlier.cases.get(name)) and before.ruler == now.ruler:
            for tag in (None, *now.tags):
                by_tag[tag].append((before, now))
    steady = all(_is_steady(case) for pair in by_tag[None] for case in pair)
    judge_changed = later.has_other_judge(earlier)

    def cause_of(pair: Pair) -> Cause:
        if judge_changed and pair[1].judged:
            return "judge"
        return "provider" if same_files or pair[0].request == pair[1].request else "repository"

    found: dict[Cause, list[tuple[str | None, float]]] = defaultdict(list)
    for tag, pairs in by_tag.items():
        if not _fell(pairs, steady):
            continue
        by_cause: dict[Cause, list[Pair]] = defaultdict(list)
        for pair in pairs:
            by_cause[cause_of(pair)].append(pair)
        changes = {cause: _change(part) * len(part) / len(pairs) for cause, part in by_cause.items()}
        causes = [cause for cause, part in by_cause.items() if _fell(part, steady)]
        for cause in causes or [min(changes, key=changes.__getitem__)]:
            found[cause].append((tag, changes[cause]))
    return found


def _is_steady(case: CaseRecord) -> bool:
    return case.samples >= _STEADY_SAMPLES and case.passed in (0, case.samples)


def _change(pairs: Sequence[Pair]) -> float:
    return fmean(now.passed / now.samples - before.passed / before.samples for before, now in pairs)


def _fell(pairs: Sequence[Pair], steady: bool) -> bool:
    """The Cochran–Mantel–Haenszel test, with a stratum for each case. A `steady` suite has no noise to allow for."""
    shortfall = variance = 0.0
    for before, now in pairs:
        samples, passed = before.samples + now.samples, before.passed + now.passed
        shortfall += passed * now.samples / samples - now.passed
        variance += before.samples * now.samples * passed * (samples - passed) / (samples**2 * (samples - 1))
    return shortfall > (1e-9 if steady else max(_DEVIATIONS * sqrt(variance), 1e-9))
