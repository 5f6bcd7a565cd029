"""Prints the tables of docs/benchmarks.md: `python -m benchmarks.gate [TABLE...]`."""

import argparse
import time
import zlib
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.gate import referee
from benchmarks.gate.fixed_sample import three_samples
from benchmarks.gate.plot import plot
from benchmarks.gate.resources import TAILS, resource_run
from benchmarks.gate.scenarios import HARMFUL, HARMLESS, PROFILES, scenario
from benchmarks.gate.stored import gain_taken_back, saved_answers
from benchmarks.gate.targets import TARGETS, Measures
from benchmarks.gate.variants import VARIANTS, critical_cases
from benchmarks.gate.world import MAX_DROP, Rng, Run, World, evalsieve

GATES = {"Three samples": three_samples, "evalsieve": evalsieve}


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def generators(options: argparse.Namespace, name: object, share: float = 1) -> list[Rng]:
    key = zlib.crc32(repr(name).encode())
    return [np.random.default_rng([options.seed, key, n]) for n in range(max(1, int(options.trials * share)))]


def main_table(options: argparse.Namespace) -> None:
    """Prints each of evalsieve's cells, and then each target's worst cell for both gates."""
    found: dict[str, dict] = {name: {} for name in GATES}
    header("Cell", "Blocked", "Clean pass", "Range holds", "Bias", "Calls a case", "Rounds")
    for cell in referee.cells():
        trials: dict[str, list[Measures]] = {name: [] for name in GATES}
        for rng in generators(options, cell, 0.5 if cell[1] == 400 else 1):
            world = referee.scenario(rng, *cell)
            for name, gate in GATES.items():
                trials[name].append(Measures.of(gate(rng, world), world))
        for name in GATES:
            found[name][cell] = Measures(*np.mean(trials[name], axis=0))
        *shares, bias, calls, rounds = found["evalsieve"][cell]
        texts = (f"{share:.1%}" for share in shares)
        row("{}, {}, `{}`".format(*cell), *texts, f"{100 * bias:+.1f}", f"{calls:.2f}", f"{rounds:.1f}")
    header("In the worst cell", *GATES, "Its worst cell", "Target")
    for target in TARGETS:
        worst = [target.worst_cell(cells) for cells in found.values()]
        goal = f"{'≤' if target.worst is max else '≥'} {target.show(target.goal)}"
        values = (target.show(value) for _, value in worst)
        row(target.title, *values, "{}, {}, `{}`".format(*worst[-1][0]), goal)
    if options.plot:
        plot(found, options.plot)


def counts_as_block(run: Run, world: World, change: str) -> bool:
    """A harmless change can truly lower a random tag. A block of such a tag is right, so it is not counted."""
    truth = world.head - world.base
    failed = [rows for rows, found in zip(world.slices, run.findings, strict=True) if found.status == "fail"]
    return run.blocked and (change in HARMFUL or all(truth[r].mean() >= -MAX_DROP - 1e-9 for r in failed))


def variant_table(options: argparse.Namespace) -> None:
    settings: list[tuple[str, Callable[..., World], int]] = [(n, make, 1) for n, make in VARIANTS.items()]
    settings.append(("200 cases in 4 shards", partial(scenario, size=200), 4))
    header("Setting", *(f"`{c}`" for c in HARMLESS + HARMFUL), "`none`: in doubt", "`none`: calls a case")
    for name, make, shards in settings:
        results = []
        for change in HARMLESS + HARMFUL:
            trials = []
            share = 0.05 if "2,000" in name else 0.25 if "200" in name or "suites" in name else 1
            for number, rng in enumerate(generators(options, name, share)):
                world = make(rng, change, PROFILES[number % len(PROFILES)])
                run = evalsieve(rng, world, shards)
                doubt = any(found.status == "too_close" for found in run.findings)
                trials.append((counts_as_block(run, world, change), doubt, run.calls / len(world.base)))
            results.append(np.mean(trials, axis=0))
        row(name, *(f"{result[0]:.1%}" for result in results), f"{results[0][1]:.0%}", f"{results[0][2]:.1f}")


def stored_table(options: argparse.Namespace) -> None:
    settings = {
        "Clean pass: a gain of the resolution is taken back": (partial(gain_taken_back, large=False), "pass"),
        "Clean pass: a gain as in `large` is taken back": (partial(gain_taken_back, large=True), "pass"),
        "Exit 2: five saved answers, `none`": (partial(saved_answers, change="none"), "undecided"),
        "Clean pass: five saved answers, `even`": (partial(saved_answers, change="even"), "pass"),
    }
    header("At 20, 100 and 400 cases", *referee.PROFILES)
    for name, (make, status) in settings.items():
        shares = {profile: [] for profile in referee.PROFILES}
        for profile, size in product(referee.PROFILES, referee.SIZES):
            rngs = generators(options, (name, profile, size), 0.5 if size == 400 else 1)
            statuses = [evalsieve(rng, make(rng, profile, size)).findings[0].status for rng in rngs]
            shares[profile].append(f"{statuses.count(status) / len(statuses):.0%}")
        row(name, *map(", ".join, shares.values()))


def critical_table(options: argparse.Namespace) -> None:
    header("Critical cases", "Base", "Head", "Blocked", "Calls a case")
    for case in ((1, 1, 1), (0.9, 0.9, 5), (0.5, 0.5, 5), (1, 0, 1), (1, 0.5, 1), (0.9, 0.4, 1), (1, 0.8, 1)):
        base, head, count = case
        runs = [evalsieve(rng, critical_cases(*case)) for rng in generators(options, case)]
        blocked, calls = np.mean([(run.blocked, run.calls / count) for run in runs], axis=0)
        row(count, f"{base:.0%}", f"{head:.0%}", f"{blocked:.1%}", f"{calls:.1f}")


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
            runs = [resource_run(rng, *cell, *change) for rng in generators(options, cell, 1 / 3)]
            blocked, calls = np.mean([(run.blocked, run.calls - cell[2]) for run in runs], axis=0)
            texts.append(f"{blocked:.0%} ({calls:.0f})")
        row("{}, {}, {} cases".format(*cell), *texts)


def speed_table(options: argparse.Namespace) -> None:
    header("Cases, in 200 tags", "CPU, `none`", "CPU, `focused`")
    for size in (1000, 10_000, 100_000):
        seconds = []
        for change in ("none", "focused"):
            rng = np.random.default_rng(options.seed)
            world = scenario(rng, change, "flaky", size)
            world.slices += [rng.choice(size, size // 100, replace=False) for _ in range(200)]
            start = time.process_time()
            evalsieve(rng, world)
            seconds.append(f"{time.process_time() - start:.2f} s")
        row(f"{size:,}", *seconds)


TABLES = {
    "main": main_table,
    "variants": variant_table,
    "stored": stored_table,
    "critical": critical_table,
    "resources": resource_table,
    "speed": speed_table,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of: {', '.join(TABLES)}")
    parser.add_argument("--trials", type=int, default=1000, help="for each cell of the main table")
    parser.add_argument("--seed", type=int, default=23, help="the constants were tuned on seeds 1 and 2")
    parser.add_argument("--plot", type=Path, help="where to save the main table's figure")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    for table in arguments.tables or TABLES:
        TABLES[table](arguments)
