"""What the gate is told, what it asks for, and what it finds."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

PASSED = "passed"  # the score that says whether a sample passed all of its case's checks


class Outcome(Struct, frozen=True):
    """One graded sample. A score that is missing was not measured, as when the judge was skipped."""

    scores: Mapping[str, bool]
    cost: float | None = None
    tokens: int | None = None
    latency_ms: float | None = None


class Screened(Struct, frozen=True):
    """One case after the screen. These samples say where to look; they are never evidence."""

    base: Sequence[Outcome]  # at least one; several where calibration or earlier runs left them
    head: Sequence[Outcome]  # at least one
    base_is_old: bool = False  # stored by an earlier run, so the provider may have changed since
    identical: bool = False  # both sides send the same request, so the case cannot have moved


class QualityWatch(Struct, frozen=True):
    """A pass rate that is compared: a suite, a tag, a metric or a critical case."""

    members: Sequence[tuple[int, str]]  # (index of the case, name of its score)
    size: int  # cases in the slice, with those that the change cannot reach and that did not run
    max_drop: float
    floor: float | None = None
    critical: bool = False
    blocks: bool = True  # False: only reported, so no call and no wealth is spent on it


class ResourceWatch(Struct, frozen=True):
    """The mean cost or the median latency of a slice's cases."""

    kind: Literal["cost", "latency"]
    cases: Sequence[int]
    max_increase: float | None  # None: only reported


Watch = QualityWatch | ResourceWatch


class Ask(Struct, frozen=True):
    """One fresh draw. Only a pair is evidence."""

    case: int
    sides: Literal["pair", "base", "head"] = "pair"


class Draw(Struct, frozen=True):
    """The reply to an `Ask`. A side that was not asked for is None."""

    base: Outcome | None
    head: Outcome | None


class Finding(Struct, frozen=True):
    """How one watch moved. For quality `change` is a difference of rates; otherwise it is a ratio minus 1."""

    status: Literal["pass", "fail", "too_close", "undecided"]  # undecided: stopped while still in doubt
    base: float | None  # None: nothing was measured on both sides
    head: float | None
    change: float = 0.0
    low: float = 0.0  # the range that `change` probably lies in
    high: float = 0.0
    below_floor: bool = False  # head is; with "pass", that is not this change's doing
    in_tokens: bool = False  # a cost watch compared tokens, since some price is unknown
    fresh: bool = False  # a latency watch used fresh pairs, not a recorded base


class CaseFinding(Struct, frozen=True):
    status: Literal["regressed", "fixed", "flaky", "drifted", "same"]
    stale: bool = False  # fresh samples contradict the old base samples, which the figures leave out
