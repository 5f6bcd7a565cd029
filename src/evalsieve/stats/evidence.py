"""What one gate learned about a rule. It can be saved, and added to other gates' evidence on the same rule."""

from msgspec import Struct

from evalsieve.stats.model import Status


class Sweep(Struct, frozen=True):
    """One pair from each of a rule's cases, or from a random share of them."""

    share: float  # the chance that each case had to be drawn
    logs: list[float]  # the log e-value against a drop of the resolution, for each of `ruling_out.bets`


class QualityEvidence(Struct, frozen=True, tag="quality"):
    """Sums over cases, so a drop of 1 is one case falling from 1 to 0."""

    measured: int  # members with the score on both sides
    movable: int  # members that the change can have moved
    base: float
    head: float
    variance: float  # of base minus head, as the samples show it
    unseen_variance: float  # what flips that happened not to occur would add
    noisy: bool  # some gated score of the run varied between the samples of one side
    sweeps: list[Sweep]  # the screen first
    drifted: bool  # base's stored samples proved stale
    proven: bool  # fresh pairs proved that some case got worse
    broken: int  # cases that broke outright
    lost: float  # by those cases
    gained: float  # by the cases that improved
    gains_are_real: bool  # those gains are more than noise
    weighed: bool  # all these cases have had the pairs that they need
    cut_short: bool  # draws that were needed could not be made
    unfinished: bool = False  # draws that were needed were not made, since the run is blocked
    repeated_drop: float | None = None  # the screen's, if fresh pairs repeated each of its differences
    rivals: float = 1.0  # the run's slices, this one included, counted in slices of its size
    squared_drops: float = 0.0  # the sum over the cases' means
    untied: int = 0  # cases whose means differ between the sides
    clear_losses: int = 0  # those in which head is behind by more than the case's own noise


class ResourceEvidence(Struct, frozen=True, tag="resource"):
    status: Status  # on these cases alone
    rows: list[tuple[float, float, float]]  # (cases that the row stands for, base, head)
    error: float  # standard error of the logarithm of head over base
    in_tokens: bool
    token_rows: list[tuple[float, float, float]]  # in case another part of the evidence has no price
    fresh: bool


Evidence = QualityEvidence | ResourceEvidence
