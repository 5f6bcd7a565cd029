"""Prints the tables of docs/benchmarks.md: `python -m benchmarks.gate [TABLE...]`."""

import argparse
import time
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.gate import figures
from benchmarks.gate.plot import plot
from benchmarks.gate.resources import TAILS, resource_run
from benchmarks.gate.rivals import RIVALS
from benchmarks.gate.scenarios import HARMFUL, HARMLESS, PROFILES, SIZES, scenario
from benchmarks.gate.variants import VARIANTS, critical_cases, overlapping_tags
from benchmarks.gate.world import Run, World, evalsieve

CHANGES = HARMLESS + HARMFUL
CELLS = list(product(PROFILES, SIZES))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def generators(options: argparse.Namespace, name: object, share: float = 1) -> list[np.random.Generator]:
    key = zlib.crc32(repr(name).encode())
    return [np.random.default_rng([options.seed, key, n]) for n in range(max(1, int(options.trials * share)))]


def measure(
    gate: Callable[..., Run], make: Callable[..., World], rngs: list[np.random.Generator]
) -> np.ndarray:
    """For each trial: blocked (0 or 100), calls per case, rounds."""
    worlds = ((rng, make(rng)) for rng in rngs)
    runs = ((gate(rng, world), len(world.base)) for rng, world in worlds)
    return np.array([(100 * run.blocked, run.calls / size, run.rounds) for run, size in runs])


def main_table(options: argparse.Namespace) -> None:
    gates = {**RIVALS, "evalsieve": evalsieve}
    blocked: dict[str, dict[str, float]] = {name: {} for name in gates}
    header("Change", *gates, "Its worst cell", "Its calls per case", "Its median rounds")
    for change in CHANGES:
        for name, gate in gates.items():
            share = 0.2 if name == "statgate" else 1  # it is slow
            cells = np.array(
                [
                    measure(
                        gate,
                        partial(scenario, change=change, profile=p, size=s),
                        generators(options, (p, s), share),
                    )
                    for p, s in CELLS
                ]
            )
            blocked[name][change] = cells[..., 0].mean()
        shares = cells[..., 0].mean(1)
        worst = shares.argmax() if change in HARMLESS else shares.argmin()
        row(
            f"`{change}`",
            *(f"{blocked[name][change]:.2f}%" for name in gates),
            "{:.1f}% ({}, {})".format(shares[worst], *CELLS[worst]),
            f"{cells[..., 1].mean():.3f}",
            f"{np.median(cells[..., 2]):g}",
        )
    if options.plot:
        plot(blocked, options.plot)


def variant_table(options: argparse.Namespace) -> None:
    changes = ("none", "drift", "shuffle", *HARMFUL)
    header("Setting", *(f"`{change}`" for change in changes), "Calls per case, `none`")
    settings = [(name, evalsieve, make, PROFILES) for name, make in VARIANTS.items()]
    settings.append(
        ("200 cases in 4 shards", partial(evalsieve, shards=4), partial(scenario, size=200), PROFILES)
    )
    settings += [
        (f"{s} cases, real model's rates", evalsieve, partial(scenario, size=s), ("real",)) for s in SIZES
    ]
    for name, gate, make, profiles in settings:
        share = (0.06 if name == "2,000 cases" else 0.3) / len(profiles)
        results = [
            np.concatenate(
                [
                    measure(
                        gate,
                        lambda rng, make=make, kind=(change, p): make(rng, *kind),
                        generators(options, (name, p), share),
                    )
                    for p in profiles
                ]
            ).mean(0)
            for change in changes
        ]
        row(name, *(f"{result[0]:.1f}%" for result in results), f"{results[0][1]:.2f}")


def figure_table(options: argparse.Namespace) -> None:
    header("Setting", *figures.COLUMNS)
    for name, make in figures.SETTINGS.items():
        trials = [
            figures.errors(rng, replace(make(rng), history=history))
            for history in figures.HISTORIES
            for rng in generators(options, (name, history), 0.1)
        ]
        row(name, *figures.summary(trials))


def tag_table(options: argparse.Namespace) -> None:
    header("Cases", "Runs", "Blocked", "Falsely")
    for profile in PROFILES:
        rngs = generators(options, ("tags", profile), 0.3)
        runs = [figures.false_block(rng, overlapping_tags(rng, "shuffle", profile)) for rng in rngs]
        row(profile, len(runs), *np.sum(runs, axis=0))


def critical_table(options: argparse.Namespace) -> None:
    header("Critical cases", "Base", "Head", "Blocked", "Calls per case")
    for case in ((1, 1, 1), (0.9, 0.9, 5), (0.5, 0.5, 5), (1, 0, 1), (1, 0.5, 1), (0.9, 0.4, 1), (1, 0.8, 1)):
        runs = measure(evalsieve, lambda _, case=case: critical_cases(*case), generators(options, case, 0.5))
        row(
            case[2],
            f"{case[0]:.0%}",
            f"{case[1]:.0%}",
            f"{runs[:, 0].mean():.1f}%",
            f"{runs[:, 1].mean():.1f}",
        )


def resource_table(options: argparse.Namespace) -> None:
    changes = {
        "No change": (1, 1),
        "Stored base 3× cheaper": (1, 1 / 3),
        "2× rise": (2, 1),
        "3× rise": (3, 1),
    }
    header("Blocked (extra calls)", *changes)
    for cell in product(("cost", "latency"), TAILS, (3, 50)):
        texts = []
        for change in changes.values():
            runs = [resource_run(rng, *cell, *change) for rng in generators(options, cell, 0.3)]
            blocked, calls = np.mean([(run.blocked, run.calls - cell[2]) for run in runs], axis=0)
            texts.append(f"{blocked:.1%} ({calls:.0f})")
        row("{}, {}, {} cases".format(*cell), *texts)


def speed_table(options: argparse.Namespace) -> None:
    header("Cases, in 300 tags", "CPU, `none`", "CPU, `focused`")
    for size in (1000, 10_000, 100_000):
        seconds = []
        for change in ("none", "focused"):
            rng = np.random.default_rng(options.seed)
            world = scenario(rng, change, "flaky", size)
            world.slices += [rng.choice(size, size // 100, replace=False) for _ in range(300)]
            start = time.process_time()
            evalsieve(rng, world)
            seconds.append(f"{time.process_time() - start:.2f} s")
        row(f"{size:,}", *seconds)


TABLES = {
    "main": main_table,
    "variants": variant_table,
    "figures": figure_table,
    "tags": tag_table,
    "critical": critical_table,
    "resources": resource_table,
    "speed": speed_table,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of: {', '.join(TABLES)}")
    parser.add_argument("--trials", type=int, default=1000, help="for each cell of the main table")
    parser.add_argument("--seed", type=int, default=3, help="the constants were tuned on seeds 1 and 2")
    parser.add_argument("--plot", type=Path, help="where to save the main table's figure")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    for table in arguments.tables or TABLES:
        TABLES[table](arguments)
