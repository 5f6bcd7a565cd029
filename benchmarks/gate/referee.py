"""Changes to suites of real scores, on which both errors, the figures and the calls are measured.

A side is a matrix with one row for each case, and a sample is one entry of that row, drawn at random. The flaky
profile is LiveCodeBench's pass rates (CC BY-SA 4.0), and the graded one is WildBench's judge scores. Both are
read from the folder that EVALSIEVE_DATA names.
"""

import csv
import os
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.gate.world import MAX_DROP, Rng, World
from evalsieve.stats.model import default_resolution

PROFILES = ("steady", "flaky", "graded")
SIZES = (20, 100, 400)
HARMLESS = ("none", "drift", "shuffle", "swap", "level")
HARMFUL = ("few", "even", "real", "large")


def cells() -> list[tuple[str, int, str]]:
    """Each (profile, size, change). The steady profile has one model, so it has no swap of models."""
    return [
        (profile, size, change)
        for profile in PROFILES
        for size in SIZES
        for change in HARMLESS + HARMFUL
        if profile != "steady" or change not in ("level", "real")
    ]


def scenario(rng: Rng, profile: str, size: int, change: str) -> World:
    sides, resolution = _sides(profile, rng), default_resolution(MAX_DROP, size)
    whole = [np.arange(size)]
    if change in ("level", "real"):
        bounds = (-0.03, 0) if change == "level" else (resolution, resolution + 0.02)
        base, head = _model_swap(rng, sides, size, *bounds)
        return World(base, base, head, whole)
    good = [side for side in sides if side.mean() > 0.55]
    base = good[rng.integers(len(good))]
    base = base[rng.choice(len(base), size, replace=False)]
    head, means = base.copy(), base.mean(1)
    best, worst = np.argsort(-means, kind="stable"), np.argsort(means, kind="stable")
    if change == "drift":
        head[best[: int(0.3 * size)]] = 0
        return World(base, head, head, whole)
    if change == "shuffle":
        flaky = np.flatnonzero(base.std(1) > 0)
        head[flaky] = base[rng.permutation(flaky)]
    elif change == "swap":
        head[best[:3]], head[worst[:3]] = base[worst[:3]], base[best[:3]]
    elif change == "few":
        head[best[: np.searchsorted(np.cumsum(means[best]), 1.5 * MAX_DROP * size, "right") + 1]] = 0
    elif change in ("even", "large"):  # every answer has the same chance of scoring 0
        lost = round(100 * (resolution / base.mean() if change == "even" else 0.3))
        head = np.hstack([np.tile(base, 100 - lost), np.tile(0 * base, lost)])
    return World(base, base, head, whole)


def _sides(profile: str, rng: Rng) -> list[np.ndarray]:
    """Models or prompts that answer the same cases."""
    if profile == "steady":
        kind = rng.random(500)
        flaky = np.ceil(9 * rng.beta(2, 1, 500))
        return [from_tenths(np.where(kind < 0.85, 10, np.where(kind < 0.9, 0, flaky)))]
    return _real_sides(profile)


@cache
def _real_sides(profile: str) -> list[np.ndarray]:
    if profile == "flaky":
        return [from_tenths(row) for row in table("livecodebench_execution.csv") if row.mean() >= 4.4]
    scores = (table("wildbench_scores.csv") - 1) / 9  # a model's two judges stand in for repeated samples
    return [scores[at : at + 2].T for at in range(0, len(scores), 2)]


def table(name: str) -> np.ndarray:
    if "EVALSIEVE_DATA" not in os.environ:
        raise SystemExit(f"Set EVALSIEVE_DATA to the folder that holds {name}.")
    with Path(os.environ["EVALSIEVE_DATA"], name).open() as file:
        return np.array(list(csv.reader(file))[1:], dtype=float)[:, 1:].T


def from_tenths(passes: np.ndarray) -> np.ndarray:
    return (np.arange(10) < passes[:, None]).astype(float)


def _model_swap(
    rng: Rng, sides: list[np.ndarray], size: int, low: float, high: float
) -> tuple[np.ndarray, np.ndarray]:
    """Two sides, and cases on which the second scores between `low` and `high` less than the first."""
    means = [side.mean() for side in sides]
    while True:
        a, b = rng.choice(len(sides), 2, replace=False)
        if abs(means[a] - means[b] - (low + high) / 2) < 0.06:
            rows = rng.choice(len(sides[a]), size, replace=False)
            if low <= sides[a][rows].mean() - sides[b][rows].mean() <= high:
                return sides[a][rows], sides[b][rows]
