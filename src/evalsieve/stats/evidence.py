"""What one shard learned, in a form that can be saved and added to the other shards'."""

from typing import Literal

from msgspec import Struct


class QualityEvidence(Struct, frozen=True, tag="quality"):
    size: int
    max_drop: float
    floor: float | None
    blocks: bool
    measured: int  # members with the score on both sides
    base: float  # the sum of those members' pass rates: counted, or estimated if `noisy`
    head: float  # counted
    noisy: bool  # some member both passed and failed on one side
    real: bool  # fresh pairs proved that something got worse
    cut_short: bool  # sampling stopped while this share was in doubt
    sums: list[list[float]]  # see `belief.Beliefs.sums`


class ResourceEvidence(Struct, frozen=True, tag="resource"):
    kind: Literal["cost", "latency"]
    max_increase: float | None
    status: Literal["pass", "fail", "too_close", "undecided"]  # of this share alone
    rows: list[tuple[float, float, float]]  # (cases that the row stands for, base, head)
    error: float  # standard error of the logarithm of head over base
    in_tokens: bool
    token_rows: list[tuple[float, float, float]]  # in case another shard knows no price
    fresh: bool


class Evidence(Struct, frozen=True):
    """`gate.findings.join` turns the evidence of all shards into the findings of the run."""

    watches: list[QualityEvidence | ResourceEvidence]
