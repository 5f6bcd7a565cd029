"""How probable each explanation of one case is, given the samples so far."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from evalsieve.stats.arrays import Floats
from evalsieve.stats.blame.model import Edits, Explanation, Part, Symptom

# The case's true rates of good samples, unharmed and harmed, are unknown too. These are the pairs considered.
_RATES = 1 / (1 + np.exp(-np.linspace(-4, 4, 9)))
_HARMED, _UNHARMED = np.array(list(combinations(_RATES, 2))).T

_PRIOR = {"alone": 0.7, "each": 0.07, "together": 0.07, "spread": 0.08, "many": 0.04, "noise": 0.04}
_FAVOURED = 0.7  # the prior of what explains another case
_CHECKS_SAMPLES = 8  # count at most, on each side: the case was chosen for them, so they exaggerate
_RULED_OUT = -30.0  # a log-likelihood


class Belief:
    """A posterior over explanations and rates. An explanation gives each variant a harm, from 0 to 1."""

    def __init__(
        self, symptom: Symptom, parts: Sequence[Part], opened: Sequence[Part], favoured: Sequence[Explanation]
    ) -> None:
        """`parts` are what variants are made of, and `opened` are the larger parts that they came from."""
        self.parts = parts
        self.row = cache(self._row)
        inside = {whole: [part.edits <= whole.edits for part in parts] for whole in opened}
        wholes = list({tuple(row): whole for whole, row in inside.items() if sum(row) > 1}.values())
        self.explanations = [
            *(Explanation("alone", (part,)) for part in parts),
            *(Explanation(kind, pair) for kind in ("each", "together") for pair in combinations(parts, 2)),
            *(Explanation(kind, (whole,)) for kind in ("spread", "many") for whole in wholes),
            Explanation("noise"),
        ]
        sizes = np.array([len(part.edits) for part in parts], float)
        shares = np.array([inside[whole] for whole in wholes]).reshape(-1, len(parts)) * sizes
        self._shares = shares / shares.sum(axis=1, keepdims=True)
        self._first, self._second = np.triu_indices(len(parts), 1)
        prior = self._prior(sizes / sizes.sum(), shares.sum(axis=1) / sizes.sum(), favoured)
        self._log = np.log(prior)[:, None] + np.log(_UNHARMED - _HARMED)  # a block is rarely for a small drop
        for undone, samples in ((np.ones(len(parts)), symptom.base), (np.zeros(len(parts)), symptom.head)):
            weight = min(1.0, _CHECKS_SAMPLES / len(samples))
            self._add(undone, weight * sum(samples), weight * (len(samples) - sum(samples)))
        self._normalise()

    def add(self, samples: Mapping[Edits, Sequence[bool]]) -> None:
        for undone, good in samples.items():
            if (row := self.row(undone)) is not None:
                self._add(row, sum(good), len(good) - sum(good))
        self._normalise()

    def add_identical(self, harms: Mapping[Edits, float]) -> None:
        """Takes in variants whose request is base's, with harm 0, or head's, with harm 1."""
        for undone, harm in harms.items():
            if (row := self.row(undone)) is not None:
                self._log[np.abs(self.harms(row[None])[0] - harm) > 0.5] += _RULED_OUT
        self._normalise()

    def _row(self, undone: Edits) -> Floats | None:
        """1 for each part that the variant undoes; None if it undoes only some of a part."""
        row = [part.edits <= undone for part in self.parts]
        is_whole = all(
            all_of or part.edits.isdisjoint(undone) for part, all_of in zip(self.parts, row, strict=True)
        )
        return np.array(row, float) if is_whole else None

    def harms(self, rows: Floats) -> Floats:
        """By variant and explanation."""
        kept = 1 - rows
        first, second, share = kept[:, self._first], kept[:, self._second], kept @ self._shares.T
        noise = np.full((len(rows), 1), 0.5)
        return np.hstack([kept, np.maximum(first, second), first * second, share, share > 0, noise])

    def best(self) -> tuple[Explanation, float]:
        at = int(self.weights.argmax())
        return self.explanations[at], float(self.weights[at])

    def best_rates(self) -> tuple[float, float]:
        """The expected rates, unharmed and harmed, if the best explanation is true."""
        at = self.weights.argmax()
        return float(self.unharmed[at]), float(self.harmed[at])

    def unexplained(self) -> float:
        """The probability that no one or two parts are the cause."""
        return float(self.weights[len(self.parts) + 2 * len(self._first) :].sum())

    def guilt(self) -> Floats:
        """For each part, the probability that it is a culprit."""
        count, pairs = len(self.parts), len(self._first)
        either = self.weights[count : count + pairs] + self.weights[count + pairs : count + 2 * pairs]
        in_pair = np.bincount(self._first, either, count) + np.bincount(self._second, either, count)
        return self.weights[:count] + in_pair

    def suspects(self, certainty: float) -> list[Part]:
        """The parts of the likeliest explanations, up to that probability."""
        order = np.argsort(-self.weights, kind="stable")
        likely = order[: np.searchsorted(self.weights[order].cumsum(), certainty) + 1]
        edits = frozenset().union(*(self.explanations[at].edits for at in likely))
        return [part for part in self.parts if part.edits <= edits]

    def _prior(self, sizes: Floats, wholes: Floats, favoured: Sequence[Explanation]) -> Floats:
        pairs = 2 * sizes[self._first] * sizes[self._second]
        by_kind = (sizes, pairs, pairs, wholes, wholes, np.ones(1))
        prior = np.concatenate([share * each for share, each in zip(_PRIOR.values(), by_kind, strict=True)])
        prior /= prior.sum()
        if favoured and (known := np.array([each in favoured for each in self.explanations])).any():
            prior = (1 - _FAVOURED) * prior + _FAVOURED * known / known.sum()
        return np.asarray(prior)

    def _add(self, row: Floats, good: float, bad: float) -> None:
        levels, level_of = np.unique(self.harms(row[None])[0], return_inverse=True)
        rates = _UNHARMED + levels[:, None] * (_HARMED - _UNHARMED)
        self._log += (good * np.log(rates) + bad * np.log1p(-rates))[level_of]

    def _normalise(self) -> None:
        joint = np.exp(np.maximum(self._log - self._log.max(), -200))
        each = joint.sum(axis=1)
        self.weights: Floats = each / each.sum()
        self.unharmed: Floats = joint @ _UNHARMED / each
        self.harmed: Floats = joint @ _HARMED / each
