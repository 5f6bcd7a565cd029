"""How a quality rule stands on the evidence so far. The gate and the final verdict both read it."""

import math
from collections.abc import Sequence

from evalsieve.stats.constants import BEYOND_Z, RANGE_Z, SEARCH_SWEEPS, SEARCH_Z, SIGNIFICANT_Z, SLIGHT
from evalsieve.stats.evidence import QualityEvidence
from evalsieve.stats.model import ROUNDING, Rule


class Standing:
    """Scores and drops are sums over cases, so a drop of 1 is one case falling from 1 to 0."""

    def __init__(self, rule: Rule, parts: Sequence[QualityEvidence], share: float = 1.0) -> None:
        """A shard that looks at its own cases alone gives their `share` of the slice."""
        self._parts = parts
        self.measured = sum(part.measured for part in parts)
        self.size = max(rule.size * share, self.measured) or 1
        self.base, self.head = sum(part.base for part in parts), sum(part.head for part in parts)
        self.drop = self.base - self.head
        variance = sum(part.variance for part in parts)
        self.wide_error = math.sqrt(variance + max((part.unseen_variance for part in parts), default=0))
        self._sweeps = max((sum(sweep.share for sweep in part.sweeps[1:]) for part in parts), default=0)
        # If no sample varies, no variance is added for unseen flips. Where cases rose, that needs a search first.
        gained = sum(part.gained for part in parts)
        searched = self._sweeps >= SEARCH_SWEEPS or len(parts) > 1  # shards cannot see that one is due
        exact = not any(part.noisy for part in parts) and (not gained or searched)
        self._seen_error = math.sqrt(variance)
        self.error = self._seen_error if exact else self.wide_error
        allowed = (1.0 if rule.limit is None else rule.limit) * self.size
        if rule.floor is not None:
            # Cases elsewhere decide how a shard's slice stands to its floor, so there any drop may matter.
            above_floor = self.base - rule.floor * self.measured if share == 1 else 0.0
            allowed = min(allowed, max(above_floor, 0.0))
        self.allowed = allowed + ROUNDING
        self._slight_drop = SLIGHT * rule.resolution_in_force * self.size
        self.proven = any(part.proven for part in parts)
        self._excess = sum(part.lost for part in parts) - gained - self.allowed

    def is_beyond(self, errors: float) -> bool:
        """Whether the mean's drop exceeds the limit by this many standard errors."""
        return self.drop - errors * self.error > self.allowed

    @property
    def fails(self) -> bool:
        return self.proven and (self.mean_fell or (self.cases_broke and self._gains_are_known))

    @property
    def mean_fell(self) -> bool:
        """Whether the mean clearly fell beyond the limit. It takes a sweep to tell that from drift."""
        # The more slices there are, the further the unluckiest of them strays.
        rivals = max((part.rivals for part in self._parts), default=1)
        errors = min(math.sqrt(BEYOND_Z**2 + 2 * math.log(rivals)), SIGNIFICANT_Z)
        return self._sweeps >= 1 and self.drop > SIGNIFICANT_Z * self.error and self.is_beyond(errors)

    @property
    def is_slight(self) -> bool:
        """Whether the drop's range reaches down to the limit, and up to only a small part of the resolution."""
        may_be_allowed = self.drop - RANGE_Z * self._seen_error <= self.allowed
        return may_be_allowed and self.drop + RANGE_Z * self.wide_error < self._slight_drop

    @property
    def cases_broke(self) -> bool:
        """Whether cases that broke outright outweigh the limit and the cases that improved."""
        return self._excess > 0

    @property
    def in_doubt(self) -> bool:
        """Whether the drop looks beyond the limit, so that a clean pass would mislead."""
        return self.cases_broke or self.is_beyond(RANGE_Z)

    @property
    def _gains_are_known(self) -> bool:
        """Whether gains that have not been found yet are unlikely to make up for the broken cases."""
        # Where some cases really improved, others may have improved a little, and only the mean shows those.
        if any(part.gains_are_real for part in self._parts) and not self.is_beyond(SEARCH_Z):
            return False
        if self._excess > SEARCH_Z * self.error:
            return True
        return self._sweeps >= SEARCH_SWEEPS and all(part.weighed for part in self._parts)
