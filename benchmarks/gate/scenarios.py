"""Simulated suites with tags, and changes that fall on one tag. They need no data."""

import numpy as np

from benchmarks.gate.world import World

PROFILES = ("steady", "flaky", "tau")
HARMLESS = ("none", "drift", "shuffle", "swap")
HARMFUL = ("few", "focused", "diffuse")

# Of GPT-4o's 50 airline tasks in Sierra's tau-bench, the share that passed 0, 1, 2, 3 and 4 of 4 trials.
TAU_SHARES = (0.28, 0.24, 0.2, 0.08, 0.2)


def pass_rates(rng: np.random.Generator, profile: str, size: int) -> np.ndarray:
    if profile == "tau":
        return rng.choice(5, size, p=TAU_SHARES) / 4
    always, never = {"steady": (0.85, 0.05), "flaky": (0.55, 0.1)}[profile]
    kind = rng.random(size)
    return np.where(kind < always, 1.0, np.where(kind < always + never, 0.0, rng.beta(2, 1, size)))


def tags(size: int) -> list[np.ndarray]:
    """One slice in a small suite; otherwise one of 30 cases and four that share the rest."""
    rows = np.arange(size)
    return [rows] if size <= 30 else [rows[:30], *(rows[30 + start :: 4] for start in range(4))]


def scenario(rng: np.random.Generator, change: str, profile: str, size: int) -> World:
    """Harm falls on the first slice. The suite as a whole is watched too."""
    rates, slices = pass_rates(rng, profile, size), tags(size)
    head, hit = rates.copy(), slices[0]
    if size == 3 and change in ("few", "focused"):
        rates[0] = 1  # otherwise there may be nothing to break
    solid, dead = rng.permutation(hit[rates[hit] == 1]), hit[rates[hit] == 0]
    if change == "shuffle":
        for rows in slices:
            flaky = rows[(rates[rows] > 0) & (rates[rows] < 1)]
            head[flaky] = rng.permutation(rates[flaky])
    elif change == "swap":
        count = min(len(solid), len(dead), 3)
        head[solid[:count]], head[dead[:count]] = 0, 1
    elif change == "diffuse":
        head[hit] *= max(0, 1 - 0.3 / max(rates[hit].mean(), 1e-9))
    elif change != "none":
        head = rates.copy()
        head[solid[: (1 if size <= 30 else 2) if change == "few" else round(0.3 * len(hit))]] = 0
    whole = [np.arange(size)] if len(slices) > 1 else []
    return World(rates, head if change == "drift" else rates, head, slices + whole)
