"""The test behind a block: it proves that some case of a rule got worse.

Each fresh pair multiplies an e-value by `1 + bet * drop`, with the bet fixed before the draw. If no case got
worse, every such bet is at best fair, wherever the gate chose to draw. By Ville's inequality the e-value then
ever reaches 1 / risk with a chance of at most that risk.
"""

import math

import numpy as np

from evalsieve.stats.arrays import Floats, Ints
from evalsieve.stats.constants import LARGEST_BET, ROUND_PAIRS, STEP
from evalsieve.stats.scores import Scores

_SAME_CASES, _EVERY_CASE = 0, 1


class HarmTest:
    """Averages two betting strategies: one expects the same cases to fall again, and one a small drop in every case."""

    def __init__(self, scores: Scores, rows: Ints, risk: float) -> None:
        self._scores, self._rows = scores, rows
        self._goal = math.log(2 / risk)  # for the sum of the two e-values
        self._logs: Floats = np.zeros(2)
        self._bets: Floats = np.zeros((2, len(rows)))
        self._expected_drops: Floats = np.zeros((2, len(rows)))
        self.proven = False

    def place_bets(self, mean_drop: float) -> None:
        """Sets the next round's Kelly bets: a pair's expected drop over its expected square."""
        scores, rows = self._scores, self._rows
        pairs = np.maximum(scores.pairs[rows], 1)
        total, squares = scores.drop_total[rows], scores.drop_squares[rows]
        self._expected_drops[_SAME_CASES] = np.maximum(total, 0) / (pairs + 1)
        self._bets[_SAME_CASES] = np.maximum(total, 0) / (squares + 1 / pairs)

        # A case has more to lose where base scores higher, and is a safer bet where base is steady.
        base, samples = scores.base[rows], scores.base_count[rows]
        drop = max(mean_drop, 0) * base / max(base.mean(), 1e-9)
        usual_variance = max(squares.sum() - abs(total.sum()), 0) / pairs.sum() / 2
        variance = (samples * base * (1 - base) * scores.varies[rows] + usual_variance) / (samples + 1)
        self._expected_drops[_EVERY_CASE] = drop
        self._bets[_EVERY_CASE] = drop / (drop + 2 * variance + 1e-9)
        self._bets = np.minimum(self._bets, LARGEST_BET)

    def record(self, drops: Floats) -> None:
        """Takes a line of drops for each member, in which NaN is no pair."""
        self._logs += np.nansum(np.log1p(self._bets[:, :, None] * drops), axis=(1, 2))
        self.proven |= bool(np.logaddexp.reduce(self._logs) >= self._goal)

    def best_pairs(self, cases_broke: bool, most: int) -> Ints:
        """Allots up to `most` pairs to the cases that should prove harm soonest; none if no strategy is gaining."""
        scores, rows = self._scores, self._rows
        strategy = _SAME_CASES if cases_broke else int(self._logs.argmax())
        growth = self._bets[strategy] * self._expected_drops[strategy] / 2
        growth *= scores.movable[rows] & scores.reachable[rows]
        good = np.flatnonzero(growth > growth.max() / 2)
        pairs = np.zeros(len(rows), dtype=np.int64)
        if len(good) and most > 0 and (cases_broke or self._logs[strategy] > 0):
            good = good[np.argsort(-growth[good], kind="stable")]
            needed = math.ceil(STEP * (self._goal - self._logs.max()) / growth[good].mean())
            each, rest = divmod(min(needed, most, ROUND_PAIRS * len(good)), len(good))
            pairs[good] = each + (np.arange(len(good)) < rest)
        return pairs
