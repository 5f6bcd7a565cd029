"""The test behind a clean pass: it rules out that a slice's mean fell by its resolution or more.

Each pair of a sweep multiplies an e-value by `1 + bet * (resolution - drop)`. A sweep gives every case the same
chance to be drawn, so if the mean drop is at least the resolution, the product has an expectation of at most 1
(as 1 + x <= exp(x)). By Ville's inequality it then ever reaches 1 / risk with a chance of at most that risk.

A slice whose differences all repeat needs no sweep. Count each case's drop in the screen if a fresh pair repeats it,
and 0 if there was none: then exp(true drop - counted drop), over the runs in which all repeat, averages at most 1.
By Markov's inequality the count is x cases too low with a chance of at most exp(-x). The two risks add up.
"""

import math
from collections.abc import Sequence

from evalsieve.stats.constants import (
    FALSE_PASS_RISK,
    FRESH_ONLY,
    LARGEST_BET,
    REPEATS_RISK,
    REPEATS_RISK_SHARDED,
    RULING_OUT_BETS,
)
from evalsieve.stats.evidence import QualityEvidence
from evalsieve.stats.model import ROUNDING, Rule


def bets(resolution: float) -> list[float]:
    """Returns the Kelly bet on an unchanged slice at each level of noise, capped so that no pair loses it all."""
    worst_loss = max(1 - resolution, 1 - LARGEST_BET)
    return [
        (min(resolution / variance, cap) if variance else cap) / worst_loss
        for _, variance, cap in RULING_OUT_BETS
    ]


def expected_growth(resolution: float, variance: float) -> float:
    """Returns the log e-value that a pair adds at the best bet, if this share of pairs flips, either way."""
    chances = {1: variance / 2, 0: 1 - variance, -1: variance / 2}
    growths = (
        sum(chance * math.log1p(bet * (resolution - drop)) for drop, chance in chances.items())
        for bet in bets(resolution)
    )
    return max(*growths, 1e-12)


def steady_sweeps(resolution: float, size: int) -> float:
    """Returns the sweeps after the screen that are enough for a slice in which no pair ever differs."""
    weights = [math.log(weight * (1 - FRESH_ONLY) * FALSE_PASS_RISK) for weight, _, _ in RULING_OUT_BETS]
    growths = [max(size, 1) * math.log1p(bet * resolution) for bet in bets(resolution)]
    if _log_sum([weight + growth for weight, growth in zip(weights, growths, strict=True)]) >= 0:
        return 0.0
    return min(-weight / growth for weight, growth in zip(weights, growths, strict=True)) - 1


def repeats_risk(rule: Rule, size: float, sharded: bool) -> float:
    """Returns the risk of passing a slice with no sweep, if its screen is within the limit and repeats exactly.

    The rest of the resolution must then hide in cases that never showed a difference. The risk is 0 where it
    would be too high, and the slice must be swept.
    """
    risk = math.exp(-(rule.resolution_in_force - (rule.limit or 0.0)) * size)
    return risk if risk <= (REPEATS_RISK_SHARDED if sharded else REPEATS_RISK) else 0.0


def missing_evidence(
    rule: Rule, size: float, parts: Sequence[QualityEvidence], fresh_only: bool = False
) -> float:
    """Returns the log e-value that is still needed. At 0 or less, a drop of the resolution is ruled out.

    Of the `size` cases, those that cannot have moved count as pairs with no drop. Only the sweeps that every
    shard made count, since the others leave some cases out.
    """
    resolution, sampled = rule.resolution_in_force, [part for part in parts if part.movable]
    fresh_only = fresh_only or any(part.drifted for part in sampled)
    risk = repeats_risk(rule, size, len(sampled) > 1)
    repeated = sum(math.inf if part.repeated_drop is None else part.repeated_drop for part in sampled)
    if risk and not fresh_only and repeated <= (rule.limit or 0.0) * size + ROUNDING:
        return 0.0
    unchanged = max(size - sum(part.movable for part in sampled), 0)
    missing, logs = 0.0, [math.log(weight) for weight, _, _ in RULING_OUT_BETS]
    for number, sweeps in enumerate(zip(*(part.sweeps for part in sampled), strict=False)):
        for at, bet in enumerate(bets(resolution)):
            gain = sum(sweep.logs[at] for sweep in sweeps)
            gain += sweeps[0].share * unchanged * math.log1p(bet * resolution)
            if number == 0:  # the screen, which rests on stored samples
                with_screen = [] if fresh_only else [gain + math.log(1 - FRESH_ONLY)]
                gain = _log_sum([math.log(FRESH_ONLY), *with_screen])
            logs[at] += gain
        missing = -math.log(FALSE_PASS_RISK - risk) - _log_sum(logs)
        if missing <= 0:
            break
    return missing


def _log_sum(logs: Sequence[float]) -> float:
    top = max(logs)
    return top + math.log(sum(math.exp(log - top) for log in logs))
