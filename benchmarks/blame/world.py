"""A simulated pull request: hunks, cases, and the pass rate of each case with any hunks undone."""

import random
from dataclasses import dataclass

from evalsieve.stats.blame.model import Part, Symptom

CHECK_SAMPLES = 4  # of each side of a broken case, which the check hands to the search


@dataclass(frozen=True)
class Scenario:
    harm: str  # one, either, apart, joint, spread, threshold, tied or none
    base: float
    head: float
    cases: int = 3
    hunks: int = 16

    @property
    def title(self):
        return f"{TITLES[self.harm]} | {self.hunks} | {self.base:.0%} → {self.head:.0%} | {self.cases}"


TITLES = {
    "one": "One hunk",
    "either": "Two hunks, each enough",
    "apart": "Two hunks, on different cases",
    "joint": "Two hunks, only together",
    "tied": "One hunk; three pairs of others do not run apart",
    "spread": "Spread evenly over all",
    "threshold": "Any half of the hunks",
    "none": "No harm: a false block",
}


class World:
    """It is also the search's `Variants`: every hunk reaches every case, so nothing is free."""

    def __init__(self, scenario, seed):
        self.scenario, self._random = scenario, random.Random(seed)
        count = {"one": 1, "tied": 1, "either": 2, "apart": 2, "joint": 2}.get(scenario.harm, 0)
        chosen = self._random.sample(range(scenario.hunks), count + 6)
        self.culprits, others = chosen[:count], chosen[count:]
        self._tied = list(zip(others[::2], others[1::2], strict=True)) if scenario.harm == "tied" else []
        self.diff = Part.of("group", [Part(frozenset([n]), "line") for n in range(scenario.hunks)])
        symptoms = [(self._symptom(case), case) for case in range(scenario.cases)]
        symptoms.sort(key=lambda pair: sum(pair[0].head) - sum(pair[0].base))
        self.symptoms, self._cases = zip(*symptoms, strict=True)
        self.calls = 0

    def reaches(self, symptom, edits):
        return True

    def kind(self, symptom, undone):
        return "base" if undone == self.diff.edits else "new" if undone else "head"

    def sample(self, symptom, undone):
        """Whether one call passes, or None if the variant crashes."""
        self.calls += 1
        if any((one in undone) != (other in undone) for one, other in self._tied):
            return None
        return self._passes(self._cases[symptom], undone)

    def _symptom(self, case):
        """The check only reports a case whose samples fell."""
        while True:
            base, head = (
                [self._passes(case, undone) for _ in range(CHECK_SAMPLES)] for undone in (self.diff.edits, ())
            )
            if sum(base) > sum(head):
                return Symptom(base, head)

    def _passes(self, case, undone):
        scenario, kept = self.scenario, [hunk not in undone for hunk in self.culprits]
        share = 1 - len(undone) / scenario.hunks
        harm = {
            "joint": all(kept),
            "apart": kept and kept[case % len(kept)],
            "spread": share,
            "threshold": share >= 0.5,
        }.get(scenario.harm, any(kept))
        return self._random.random() < scenario.base + harm * (scenario.head - scenario.base)
