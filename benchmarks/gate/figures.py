"""How far the figures that users read are from the truth."""

from dataclasses import replace

import numpy as np

from benchmarks.gate.scenarios import PROFILES, scenario
from benchmarks.gate.variants import Rng
from benchmarks.gate.world import MAX_DROP, World, evalsieve

SIZE = 48
HISTORIES = (1, 3, 6)
COLUMNS = (
    "Base",
    "Head",
    "Change",
    "Range width",
    "Range holds",
    "Too close",
    "Wrongly `regressed`",
    "Blocked",
)


def alike(stored: float, base: float, head: float) -> World:
    return World(*(np.full(SIZE, rate) for rate in (stored, base, head)), [np.arange(SIZE)])


def mixed(rng: Rng, change: str, drifted: bool = False) -> World:
    """A scenario of the main table, or the same harm done to both sides."""
    world = scenario(rng, change, PROFILES[rng.integers(len(PROFILES))], 20)
    return replace(world, base=world.head) if drifted else world


SETTINGS = {
    "Alike: 90, 90, 90": lambda rng: alike(0.9, 0.9, 0.9),
    "Alike: 30, 30, 30": lambda rng: alike(0.3, 0.3, 0.3),
    "Alike: 90, 70, 70": lambda rng: alike(0.9, 0.7, 0.7),
    "Alike: 70, 90, 90": lambda rng: alike(0.7, 0.9, 0.9),
    "Alike: 90, 90, 70": lambda rng: alike(0.9, 0.9, 0.7),
    "Alike: 90, 90, 82": lambda rng: alike(0.9, 0.9, 0.82),
    "Alike: 70, 70, 50": lambda rng: alike(0.7, 0.7, 0.5),
    "Alike: 70, 70, 90": lambda rng: alike(0.7, 0.7, 0.9),
    "`none`": lambda rng: mixed(rng, "none"),
    "`diffuse` on both sides": lambda rng: mixed(rng, "diffuse", drifted=True),
    "`few`": lambda rng: mixed(rng, "few"),
    "`focused`": lambda rng: mixed(rng, "focused"),
    "`diffuse`": lambda rng: mixed(rng, "diffuse"),
}


def errors(rng: Rng, world: World) -> list[float]:
    """One value for each of COLUMNS, in a world of one slice: three errors, a width, four yes-or-nos."""
    run = evalsieve(rng, world, name_cases=True)
    (found,), base, head = run.findings, world.base.mean(), world.head.mean()
    return [
        found.base - base,
        found.head - head,
        found.change - (head - base),
        found.high - found.low,
        found.low - 1e-9 <= head - base <= found.high + 1e-9,
        found.status == "too_close",
        any(world.head[case] >= world.base[case] for case in run.regressed),
        run.blocked,
    ]


def summary(trials: list[list[float]]) -> list[str]:
    """Bias and root mean square error in points, then shares."""
    columns = 100 * np.array(trials, dtype=float).T
    sizes = [f"{column.mean():+.1f} ({np.sqrt(np.mean(column**2)):.1f})" for column in columns[:3]]
    return [*sizes, f"{columns[3].mean():.0f}", *(f"{column.mean():.1f}%" for column in columns[4:])]


def false_block(rng: Rng, world: World) -> tuple[bool, bool]:
    """Whether the run blocked, and whether it did so though no blocked slice fell beyond the limit."""
    run, change = evalsieve(rng, world), world.head - world.base
    failed = (rows for rows, found in zip(world.slices, run.findings, strict=True) if found.status == "fail")
    return run.blocked, run.blocked and all(change[rows].mean() >= -MAX_DROP - 1e-9 for rows in failed)
