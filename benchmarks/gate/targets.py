"""What the gate should achieve, each in the worst cell of the referee's scenarios."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from benchmarks.gate.referee import HARMFUL, HARMLESS, PROFILES, SIZES
from benchmarks.gate.world import Run, World

Cell = tuple[str, int, str]  # profile, size, change


class Measures(NamedTuple):
    """Of one run, or their means over a cell."""

    blocked: float
    clean_pass: float
    range_holds: float
    bias: float  # the drop shown, less the true one
    calls: float  # for each case
    rounds: float

    @classmethod
    def of(cls, run: Run, world: World) -> "Measures":
        (found,), true = run.findings, world.head.mean() - world.base.mean()
        holds = found.low - 1e-9 <= true <= found.high + 1e-9
        calls = run.calls / len(world.base)
        return cls(run.blocked, found.status == "pass", holds, true - found.change, calls, run.rounds)


class Target(NamedTuple):
    title: str
    measure: str
    worst: Callable[..., Cell]  # max if the measure should be low, and min if high
    goal: float
    changes: tuple[str, ...] = HARMLESS + HARMFUL
    sizes: tuple[int, ...] = SIZES
    profiles: tuple[str, ...] = PROFILES

    def worst_cell(self, cells: Mapping[Cell, Measures]) -> tuple[Cell, float]:
        values = {
            (profile, size, change): float(np.abs(getattr(measures, self.measure)))
            for (profile, size, change), measures in cells.items()
            if profile in self.profiles and size in self.sizes and change in self.changes
        }
        cell = self.worst(values, key=values.get)
        return cell, values[cell]

    def show(self, value: float) -> str:
        return {"calls": f"{value:.2f}", "bias": f"{100 * value:.1f}"}.get(self.measure, f"{value:.1%}")


_LARGE, _BROAD = (100, 400), ("even", "real", "large")
TARGETS = (
    Target("Blocks `none` or `drift`", "blocked", max, 0.005, ("none", "drift")),
    Target("Blocks `shuffle`, `swap` or `level`", "blocked", max, 0.03, ("shuffle", "swap", "level")),
    Target("Clean pass on `even`, `real` or `large`", "clean_pass", max, 0.05, _BROAD),
    Target("Blocks those", "blocked", min, 0.92, _BROAD),
    Target("Blocks `few`", "blocked", min, 0.95, ("few",)),
    Target("The range holds", "range_holds", min, 0.92),
    Target("Bias of the change shown, in points, from 100 cases", "bias", max, 0.01, sizes=_LARGE),
    Target(
        "Calls a case: `none`, not flaky, from 100 cases",
        "calls",
        max,
        1.1,
        ("none",),
        _LARGE,
        ("steady", "graded"),
    ),
    Target("Calls a case: `none`, flaky, from 100 cases", "calls", max, 1.8, ("none",), _LARGE, ("flaky",)),
    Target("Calls a case: `none`, 20 cases", "calls", max, 2.5, ("none",), (20,)),
    Target("Calls a case: other harmless changes, from 100 cases", "calls", max, 4, HARMLESS[1:], _LARGE),
    Target("Calls a case: harmful changes, from 100 cases", "calls", max, 6, HARMFUL, _LARGE),
)
