"""What the gate may spend, and what it is likely to. It needs no numpy, so a dry run stays quick."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from evalsieve.stats.constants import (
    CRITICAL_PAIRS,
    DRIFT_CASES,
    FALSE_PASS_RISK,
    FEWEST_SWEEPS,
    MOST_PAIRS,
    MOST_SWEEPS,
    SHARD_EVIDENCE,
    SIGN_SWEEPS,
    SIGNIFICANT_Z,
    SLICE_PAIRS,
)
from evalsieve.stats.model import Rule, default_resolution
from evalsieve.stats.ruling_out import expected_growth, repeats_risk, steady_sweeps

RESOURCE_PAIRS = 128  # for one cost or latency rule
FLAKY_VARIANCE = 0.2  # the share of pairs that flip in a very flaky suite
_CALLS_PER_FLIP = 1.5  # as measured, with the probes of stored failures
_PASS_EVIDENCE = 3.0  # the log e-value that the best bet needs, for the average of all to pass


def most_sweeps(rule: Rule) -> int:
    """Returns the most sweeps that a rule may make. It may draw as many pairs again to prove harm.

    Half the default resolution takes four times the samples.
    """
    most = SIGN_SWEEPS if rule.sign_test else MOST_SWEEPS
    usual = min(max(SLICE_PAIRS // max(rule.size, 1), FEWEST_SWEEPS), most)
    finer = default_resolution(rule.limit or 0.0, rule.size) / rule.resolution_in_force
    return math.ceil(usual * max(finer, 1) ** 2)


def shard_sweeps(rule: Rule, variance: float) -> int:
    """Returns the sweeps that each shard makes of a slice, as none can see when the whole has enough."""
    growth = rule.size * expected_growth(rule.resolution_in_force, variance)
    evidence = SHARD_EVIDENCE - math.log1p(-repeats_risk(rule, rule.size, True) / FALSE_PASS_RISK)
    needed = evidence / growth - 1 if variance else steady_sweeps(rule.resolution_in_force, rule.size)
    return min(math.ceil(needed), most_sweeps(rule))


def likely_calls(rules: Sequence[Rule], variance: float) -> float:
    """Returns the usual calls after the screen for a harmless change, if this share of pairs flips by chance."""
    sweeps: dict[int, float] = {}  # one sweep serves all the rules that hold a case
    for rule in rules:
        if (rule.limits_drop or (rule.blocks and rule.floor)) and rule.members:
            needed = _usual_sweeps(rule, variance)
            sweeps |= {case: needed for case in rule.cases if needed >= sweeps.get(case, 0)}
    return 2 * sum(sweeps.values()) + _CALLS_PER_FLIP * variance * len(sweeps)


def with_finer_resolution(rules: Sequence[Rule]) -> list[Rule]:
    """Moves the resolution of a suite's pass rate and metrics halfway to each limit, to show the cost."""
    return [
        replace(rule, resolution=((rule.limit or 0) + rule.resolution_in_force) / 2)
        if rule.is_suite_quality
        else rule
        for rule in rules
    ]


def most_calls(cases: int, rules: Sequence[Rule]) -> int:
    """Returns an upper bound on the calls after the screen. A usual run makes a small share of them."""
    pairs = cases * 2 * MOST_PAIRS  # on its flip; the last round of weighing may overshoot
    for rule in rules:
        if rule.blocks and rule.members:
            pairs += RESOURCE_PAIRS if rule.is_resource else 2 * most_sweeps(rule) * len(rule.members)
    return 2 * pairs


def _usual_sweeps(rule: Rule, variance: float) -> float:
    if rule.kind == "critical":
        return CRITICAL_PAIRS + variance * most_sweeps(rule) / 2
    if rule.share < 1:
        return shard_sweeps(rule, variance)
    steady = steady_sweeps(rule.resolution_in_force, rule.size)
    if not variance:
        return steady
    # Noise makes the screen fall short in some runs, even where it is enough on average.
    growth = rule.size * expected_growth(rule.resolution_in_force, variance)
    needed = _PASS_EVIDENCE / growth
    luck = min(variance * rule.size, 1) * min(needed, 1.5) ** 2 / 3
    gains = variance * rule.size / 2  # if a pass rests on many of them, base's stored samples are checked
    many = gains >= max(rule.resolution_in_force * rule.size, 2 * SIGNIFICANT_Z**2)
    return min(
        max(needed - 1, steady) + luck + many * DRIFT_CASES / max(rule.size, DRIFT_CASES), most_sweeps(rule)
    )
