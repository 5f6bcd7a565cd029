"""The test that proves a drop: if no case got worse, it proves one in at most 1% of runs.

It is an e-process, or test by betting. Wealth starts at 1, and each fresh pair bets a part of it on head
scoring lower than base. Without a real drop the bets are at best fair, so by Ville's inequality the wealth
ever reaches 1 / ALPHA with a chance of at most ALPHA.
"""

import math
from collections.abc import Sequence

import numpy as np

from evalsieve.stats.prior import BASE, HEAD, Flags, Floats, Ints

ALPHA = 0.01
_COMMON_SHARE = 0.9  # of the starting wealth; the rest is split evenly over the rules
_LARGEST_BET = 0.95
_DOWN, _UP = BASE * (1 - HEAD), HEAD * (1 - BASE)


def kelly(grid: Floats) -> tuple[Floats, Floats]:
    """The best bet on a case with these weights on the grid, and the log-wealth that a pair should gain."""
    down, up = grid @ _DOWN, grid @ _UP
    bets = np.clip((down - up) / (down + up), 0, _LARGEST_BET)
    return bets, down * np.log1p(bets) + up * np.log1p(-bets)


class EProcess:
    """One common pot, so that many tags dilute nothing, and a small stake of its own for each rule.

    A rule's drop is proven when its own stake reaches 1 / ALPHA, or when the pot does and the rule's own
    pairs multiplied its stake as many times: one slice's regression never vouches for another's.
    """

    def __init__(self, units: int, repeats: Ints, blocking: int, risk_share: float) -> None:
        self._goal = -math.log(ALPHA * risk_share)
        self._stake = math.log((1 - _COMMON_SHARE) / max(blocking, 1))
        self._pot = self._best_pot = math.log(_COMMON_SHARE)
        self._repeats = repeats  # a rule that holds one case under k scores gets the k-th root of its gains
        self.unit_gains: Floats = np.zeros(units)
        self._gains: Floats = np.zeros(len(repeats))
        self.proven: Flags = np.zeros(len(repeats), dtype=bool)

    def settle(self, bets: Sequence[tuple[int, float, int]]) -> None:
        """One pair's (unit, bet, base passed minus head passed). The pot follows the largest bet alone."""
        for unit, bet, drop in bets:
            if drop:
                self.unit_gains[unit] += math.log1p(bet * drop)
        _, bet, drop = max(bets, key=lambda entry: entry[1])
        self._pot += math.log1p(bet * drop)
        self._best_pot = max(self._best_pot, self._pot)

    def update(self, summed_gains: Floats) -> None:
        """Takes the sum of `unit_gains` over each rule."""
        self._gains = summed_gains / self._repeats
        self.proven |= self.missing() <= 0

    def missing(self) -> Floats:
        """The log-wealth that each rule has yet to gain."""
        own = self._goal - self._gains
        pot = self._goal - self._pot if self._best_pot < self._goal else 0.0
        return np.asarray(np.minimum(np.maximum(own, pot), own - self._stake))
