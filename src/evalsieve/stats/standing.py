"""How a quality rule stands on the evidence so far. The gate and the final verdict both read it."""

import math
from collections.abc import Sequence

from evalsieve.stats.constants import (
    BEYOND_Z,
    RANGE_Z,
    SEARCH_SWEEPS,
    SEARCH_Z,
    SIGN_DOUBT_Z,
    SIGN_NOISE,
    SIGNIFICANT_Z,
    SLIGHT,
)
from evalsieve.stats.evidence import QualityEvidence
from evalsieve.stats.model import ROUNDING, Rule


class Standing:
    """Scores and drops are sums over cases, so a drop of 1 is one case falling from 1 to 0."""

    def __init__(self, rule: Rule, parts: Sequence[QualityEvidence], share: float = 1.0) -> None:
        """A shard that looks at its own cases alone gives their `share` of the slice."""
        self._rule, self._parts, self._share = rule, parts, share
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
        limit = rule.sign_test.least_limit if rule.sign_test else rule.limit
        allowed = (1.0 if limit is None else limit) * self.size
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
        is_real = self._sweeps >= 1 and self.drop > max(SIGNIFICANT_Z * self.error, self.lead_allowed)
        return is_real and self.is_beyond(min(self._among_rivals(BEYOND_Z), SIGNIFICANT_Z))

    @property
    def lead_allowed(self) -> float:
        """The drop that the sign test allows a win rate. It is 0 for any other rule."""
        rule = self._rule
        if rule.sign_test is None or rule.limit is None:
            return 0.0
        by_chance = self._by_chance(rule.sign_test.lead, SIGN_NOISE * self._seen_error**2)
        return max(min(by_chance, rule.limit * self.size) + ROUNDING, self.allowed)

    @property
    def is_chance(self) -> bool:
        """Whether it is a win rate whose whole range the sign test allows, so that more samples would not block."""
        test = self._rule.sign_test
        return test is not None and self.drop + RANGE_Z * self.error <= self._by_chance(test.lead)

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
        if self._rule.sign_test is not None:
            return self.drop > max(self._by_chance(SIGN_DOUBT_Z), self.allowed)
        return self.cases_broke or self.is_beyond(RANGE_Z)

    def _by_chance(self, errors: float, noise: float = 0.0) -> float:
        squares = sum(part.squared_drops for part in self._parts) + noise
        # A judge that errs makes the losses uneven, and only many samples would even them. So count them too.
        untied = sum(part.untied for part in self._parts)
        if (lead := 2 * sum(part.clear_losses for part in self._parts) - untied) > 0:
            squares = min(squares, untied * (self.drop / lead) ** 2)
        return self._among_rivals(errors) * math.sqrt(self._share * squares)

    def _among_rivals(self, errors: float) -> float:
        """The more slices there are, the further the unluckiest of them strays."""
        rivals = max((part.rivals for part in self._parts), default=1)
        return math.sqrt(errors**2 + 2 * math.log(rivals))

    @property
    def _gains_are_known(self) -> bool:
        """Whether gains that have not been found yet are unlikely to make up for the broken cases."""
        # Where some cases really improved, others may have improved a little, and only the mean shows those.
        if any(part.gains_are_real for part in self._parts) and not self.is_beyond(SEARCH_Z):
            return False
        if self._excess > SEARCH_Z * self.error:
            return True
        return self._sweeps >= SEARCH_SWEEPS and all(part.weighed for part in self._parts)
