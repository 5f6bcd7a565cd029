"""What one gate learned about a rule. It can be saved, and added to other gates' evidence on the same rule."""

from msgspec import Struct

from evalsieve.stats.model import Status


class QualityEvidence(Struct, frozen=True, tag="quality"):
    measured: int  # members with the score on both sides
    base: float  # the sum of those members' pass rates: counted, or estimated if `noisy`
    head: float  # counted
    noisy: bool  # some member both passed and failed on one side
    proven: bool  # fresh pairs proved that something got worse
    cut_short: bool  # sampling stopped while the rule was in doubt
    sums: list[list[float]]  # see `Posterior.sums`


class ResourceEvidence(Struct, frozen=True, tag="resource"):
    status: Status  # on these cases alone
    rows: list[tuple[float, float, float]]  # (cases that the row stands for, base, head)
    error: float  # standard error of the logarithm of head over base
    in_tokens: bool
    token_rows: list[tuple[float, float, float]]  # in case another part of the evidence has no price
    fresh: bool


Evidence = QualityEvidence | ResourceEvidence
