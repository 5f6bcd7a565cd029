"""The gate's inputs and outputs."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.stats.constants import FEWEST_COMPARED

Sides = Literal["pair", "base", "head"]
# Sampling stopped while in doubt: for want of samples if undecided, and because the run is blocked if unfinished.
# too_few: a win rate fell beyond its default limit, over too few cases to tell that from chance.
Status = Literal["pass", "fail", "too_close", "undecided", "unfinished", "too_few"]
CaseStatus = Literal["regressed", "fixed", "drifted", "flaky", "same"]

ROUNDING = 1e-7  # a drop of exactly the limit is within it, however the floats round


def default_resolution(max_drop: float, cases: int) -> float:
    """The drop that a slice of this many cases must not pass unremarked, unless the user asks for another."""
    cases = max(cases, 1)
    return min(1.0, max_drop + max(0.7 / math.sqrt(cases), 3 / cases, 0.03))


class ScoreKey(Struct, frozen=True, cache_hash=True):
    """Names one of the scores of a sample."""

    # passed: every check. ran: no crash. unaccepted: every check but those of an accepted metric.
    kind: Literal["passed", "ran", "unaccepted", "metric"]
    metric: str | None = None
    old_version: bool = False  # graded by the case as base defined it


PASSED, RAN = ScoreKey("passed"), ScoreKey("ran")


class SignTest(Struct, frozen=True):
    """Narrows a win rate's limit, the more of its cases tie."""

    lead: float  # the standard errors by which base must lead
    least_limit: float


class Rule(Struct, frozen=True, omit_defaults=True):
    """A metric, the cases that it is measured on, and how far it may move."""

    kind: Literal["drop", "metric", "critical", "crash", "holdout", "cost", "latency"]
    members: Sequence[tuple[int, ScoreKey]]  # each sampled case, once, and the score that counts
    size: int  # all its cases; those that the change cannot reach count as unchanged
    limit: float | None  # a drop in points, or a relative rise in cost or latency; None only reports
    floor: float | None = None
    tag: str | None = None  # None: the whole suite
    name: str | None = None  # the metric, or the case of a critical or crash rule
    old_version: bool = False  # it scores the cases as base defined them
    accepted: bool = False  # it includes accepted cases, so it only reports
    remainder: bool = False  # it blocks on the cases of an accepted rule that are not accepted
    share: float = 1.0  # of the rule's members, where other machines sample the rest
    resolution: float | None = None  # the drop that a clean pass rules out; None: `default_resolution`
    mean: bool = False  # its metric is a mean of graded scores, and not a pass rate
    sign_test: SignTest | None = None  # for a win rate with the default limit, which is then only the widest

    @property
    def blocks(self) -> bool:
        return self.limit is not None and not self.accepted

    @property
    def has_too_few_cases(self) -> bool:
        """Whether it is a win rate that chance could lose in every case."""
        return self.sign_test is not None and self.size < FEWEST_COMPARED

    @property
    def is_resource(self) -> bool:
        return self.kind in ("cost", "latency")

    @property
    def limits_drop(self) -> bool:
        """Whether a pass has a drop to rule out. No score can fall by more than a limit of 1."""
        return self.blocks and not self.is_resource and (self.limit or 0.0) < 1

    @property
    def is_suite_quality(self) -> bool:
        """Whether it limits the drop in a whole suite's pass rate, or in one of its metrics."""
        return self.kind in ("drop", "metric") and self.tag is None and self.limits_drop

    @property
    def resolution_in_force(self) -> float:
        return self.resolution or default_resolution(self.limit or 0.0, self.size)

    @property
    def cases(self) -> list[int]:
        return [case for case, _ in self.members]

    def restricted_to(self, indices: Mapping[int, int]) -> "Rule":
        """The rule on only the cases in `indices`, which gives each its new index."""
        return replace(self, members=[(indices[case], key) for case, key in self.members if case in indices])


class Observation(Struct, frozen=True):
    """The figures of one sample. Scores lie in [0, 1], higher is better, and a missing one was not measured."""

    scores: Mapping[ScoreKey, float]
    cost: float | None = None
    tokens: int | None = None
    latency_ms: float | None = None


class ScreenedCase(Struct, frozen=True):
    """A case's first samples. They can rule a drop out, and never count as proof of one."""

    base: Sequence[Observation]  # at least one; several where calibration or earlier runs stored them
    head: Sequence[Observation]  # at least one
    base_is_old: bool = False  # stored by an earlier run, so the provider may have changed since
    identical: bool = False  # both sides send the same request, so the case cannot have moved
    base_runs_out: bool = False  # base cannot run, so each pair uses up one of a few saved answers


class DrawRequest(Struct, frozen=True):
    """Asks for fresh samples of one case. Only a pair, drawn from both sides at once, counts as proof."""

    case: int
    sides: Sides = "pair"


class Draw(Struct, frozen=True):
    """The reply to a `DrawRequest`. A side that was not asked for is None."""

    base: Observation | None
    head: Observation | None


class Finding(Struct, frozen=True):
    """How one rule's metric moved. `change` is a difference of rates, or for a resource a ratio minus 1."""

    status: Status
    base: float | None  # None: nothing was measured on both sides
    head: float | None
    change: float = 0.0
    low: float = 0.0  # the range that `change` probably lies in
    high: float = 0.0
    below_floor: bool = False  # head is; with "pass", that is not this change's doing
    in_tokens: bool = False  # cost was compared in tokens, since some price is unknown
    fresh: bool = False  # it rests on fresh pairs alone, and not on the screen, whose base may be stored
    resolution: float | None = None  # the one in force, for a rule that limits a drop
    broken: int = 0  # cases that broke outright; they can block while noise keeps `change` within the limit
    limit: float | None = None  # the one in force, for a rule with a sign test


class CaseFinding(Struct, frozen=True):
    status: CaseStatus
    stale: bool = False  # fresh samples contradict base's stored ones, which the figures leave out
