"""Harder settings for the scenarios. Each takes the generator, the change and the profile."""

from dataclasses import replace

import numpy as np

from benchmarks.gate.scenarios import scenario
from benchmarks.gate.world import Rng, World


def overlapping_tags(rng: Rng, change: str, profile: str) -> World:
    world = scenario(rng, change, profile, 200)
    tags = [rng.choice(200, rng.integers(5, 60), replace=False) for _ in range(20)]
    return replace(world, slices=world.slices + tags)


def stale_failures(rng: Rng, change: str, profile: str) -> World:
    """Every case that the change harms, and a tenth of the others, always failed when base was stored."""
    world = scenario(rng, change, profile, 20)
    stale = (world.head < world.base) | (rng.random(20) < 0.1)
    return replace(world, stored=np.where(stale, 0, world.stored))


def several_suites(rng: Rng, change: str, profile: str) -> World:
    """The change meets the first of five suites of 20."""
    parts = [scenario(rng, "none" if at else change, profile, 20) for at in range(5)]
    rates = (np.concatenate([getattr(part, side) for part in parts]) for side in ("stored", "base", "head"))
    return World(*rates, list(np.arange(100).reshape(5, 20)))


def wrong_judge(rng: Rng, change: str, profile: str) -> World:
    """One grade in ten is flipped, which also shrinks every drop by a fifth."""
    world = scenario(rng, change, profile, 20)
    return World(*(0.1 + 0.8 * rates for rates in (world.stored, world.base, world.head)), world.slices)


def critical_cases(base: float, head: float, count: int = 1) -> World:
    return World(np.full(count, base), np.full(count, base), np.full(count, head), [], critical=range(count))


VARIANTS = {
    "3 cases": lambda rng, change, profile: scenario(rng, change, profile, 3),
    "20 cases": lambda rng, change, profile: scenario(rng, change, profile, 20),
    "200 cases": lambda rng, change, profile: scenario(rng, change, profile, 200),
    "2,000 cases": lambda rng, change, profile: scenario(rng, change, profile, 2000),
    "200 cases, 20 more overlapping tags": overlapping_tags,
    "20 cases, no stored base": lambda rng, *kind: replace(scenario(rng, *kind, 20), history=0),
    "20 cases, 6 stored samples each": lambda rng, *kind: replace(scenario(rng, *kind, 20), history=6),
    "20 cases, stored failures that base now passes": stale_failures,
    "5 suites of 20": several_suites,
    "20 cases, judge wrong 10% of the time": wrong_judge,
}
