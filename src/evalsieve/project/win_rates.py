"""A win rate's default limit: the lead that base could have by chance.

A harmless change could as well win each case that it loses, and on a steady model more samples only repeat
that. So the cases are counted like coin flips, each weighed by how far it moved. A tie weighs nothing.
"""

import math

from evalsieve.answer import TIE
from evalsieve.project.config import DEFAULT_MEAN_DROP

_LOSSES = 6  # with no win, to block; at five, a judge with arbitrary tastes blocks over 1% of runs
_NEARLY = 0.98  # of that lead is enough, so that one odd verdict does not undo it
_SMALLEST_TAG = 5


def lead_to_block(cases: int) -> float:
    """Returns it in standard errors. A lead of k losses and no win is √k of those."""
    losses = _LOSSES if cases > _LOSSES else min(cases, _LOSSES - 1)  # few cases have few chances to lose
    return _NEARLY * math.sqrt(losses)


def pairwise_drop(cases: int, tag: str | None) -> float:
    """Returns the limit on the fall of a win rate from ½ if no case ties, or infinity for none."""
    if tag is not None and cases < _SMALLEST_TAG:
        return math.inf
    cases = max(cases, 1)
    return max(round(lead_to_block(cases) * TIE / math.sqrt(cases), 2), DEFAULT_MEAN_DROP)
