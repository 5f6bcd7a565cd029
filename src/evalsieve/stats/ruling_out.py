"""The test behind a clean pass: it rules out that a slice's mean fell by its resolution or more.

Each pair of a sweep multiplies an e-value by `1 + bet * (resolution - drop)`. A sweep gives every case the same
chance to be drawn, so if the mean drop is at least the resolution, the product has an expectation of at most 1
(as 1 + x <= exp(x)). By Ville's inequality it then ever reaches 1 / risk with a chance of at most that risk.
"""

import math
from collections.abc import Sequence

from evalsieve.stats.constants import FALSE_PASS_RISK, FRESH_ONLY, LARGEST_BET, RULING_OUT_BETS
from evalsieve.stats.evidence import QualityEvidence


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


def missing_evidence(resolution: float, size: float, parts: Sequence[QualityEvidence]) -> float:
    """Returns the log e-value that is still needed. At 0 or less, a drop of the resolution is ruled out.

    Of the `size` cases, those that cannot have moved count as pairs with no drop. Only the sweeps that every
    shard made count, since the others leave some cases out.
    """
    sampled = [part for part in parts if part.movable]
    unchanged = max(size - sum(part.movable for part in sampled), 0)
    drifted = any(part.drifted for part in sampled)
    missing, logs = 0.0, [math.log(weight) for weight, _, _ in RULING_OUT_BETS]
    for number, sweeps in enumerate(zip(*(part.sweeps for part in sampled), strict=False)):
        for at, bet in enumerate(bets(resolution)):
            gain = sum(sweep.logs[at] for sweep in sweeps)
            gain += sweeps[0].share * unchanged * math.log1p(bet * resolution)
            if number == 0:  # the screen, which rests on stored samples
                with_screen = [] if drifted else [gain + math.log(1 - FRESH_ONLY)]
                gain = _log_sum([math.log(FRESH_ONLY), *with_screen])
            logs[at] += gain
        missing = -math.log(FALSE_PASS_RISK) - _log_sum(logs)
        if missing <= 0:
            break
    return missing


def _log_sum(logs: Sequence[float]) -> float:
    top = max(logs)
    return top + math.log(sum(math.exp(log - top) for log in logs))
