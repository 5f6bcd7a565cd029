"""How well `calibrate`'s forecasts come true, on simulated suites whose pass rates are known.

    python -m benchmarks.calibration

Each trial calibrates on 6 samples a case. The forecast is then held against the true rates: new `run`s
against the floors, and the whole suite's gate against a harmless change and against the detectable drop.
"""

import time
from statistics import fmean

import numpy as np

from benchmarks.gate.world import MAX_DROP, World, evalsieve
from evalsieve.commands.calibrate.rates import Rates
from evalsieve.commands.calibrate.simulation import GateSimulation
from evalsieve.stats.model import PASSED, Observation, Rule, default_resolution

PROFILES = {
    "mostly steady": [1] * 16 + [0.95, 0.8, 0.5, 0],
    "flaky": [1, 1, 1, 1, 0.9, 0.7, 0.5, 0.3, 0, 0],
    "all 90%": [0.9],
}
SUITES, CHECKS, RUNS = 8, 15, 6


def floor_misses(rng: np.random.Generator, profile: list[float], slices: list[np.ndarray]) -> float:
    misses = []
    for _ in range(300):
        true = rng.choice(profile, len(slices[0]))
        rates = Rates(rng.binomial(RUNS, true), RUNS)
        won = rng.binomial(3, true, (50, len(true))) >= 2
        below = [won[:, rows].mean(1) < rates.floor(rows, 3, 0.01 / len(slices)) - 1e-9 for rows in slices]
        misses.append(np.any(below, axis=0).mean())
    return fmean(misses)


def forecasts(rng: np.random.Generator, true: np.ndarray, slices: list[np.ndarray]) -> tuple[float, ...]:
    """Forecast and real calls, the detectable drop, the share of such drops blocked, and the CPU time."""
    passed = rng.random((len(true), RUNS)) < true[:, None]
    started = time.process_time()
    outcomes = [[Observation({PASSED: sample}) for sample in row] for row in passed.tolist()]
    rehearsal = GateSimulation(Rates(passed.sum(1), RUNS), outcomes, 1)
    rules = [Rule("drop", [(at, PASSED) for at in rows.tolist()], len(rows), MAX_DROP) for rows in slices]
    calls = rehearsal.samples_per_case(rules).sum()
    drop = [
        rehearsal.detectable_drop(rows, MAX_DROP, default_resolution(MAX_DROP, len(rows)), len(slices))
        for rows in slices
    ][-1] or 1.0
    seconds = time.process_time() - started
    harmless, blocked = [], []
    for _ in range(CHECKS):
        order = rng.permutation(slices[-1])
        order = order[np.argsort(true[order] < 0.5, kind="stable")]
        head = true.copy()
        head[order[: np.searchsorted(true[order].cumsum(), drop * len(order) - 0.01) + 1]] = 0
        harmless.append(evalsieve(rng, World(true, true, true, slices, RUNS)).calls)
        blocked.append(evalsieve(rng, World(true, true, head, slices, RUNS)).blocked)
    return calls, fmean(harmless), drop, fmean(blocked), seconds


def main() -> None:
    rng = np.random.default_rng(1)
    print("| Suite | `run`s below a floor | Calls forecast | Calls made | Detects | Blocked | CPU s |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for size, tags in ((20, 0), (200, 5)):
        slices = [np.arange(size), *(np.arange(tag, size, tags) for tag in range(tags))]
        for name, profile in PROFILES.items():
            trials = [forecasts(rng, rng.choice(profile, size), slices) for _ in range(SUITES)]
            calls, made, drop, blocked, seconds = np.mean(trials, axis=0)
            print(
                f"| {size} cases, {name} | {floor_misses(rng, profile, slices):.1%} | {calls:.0f} | {made:.0f} "
                f"| {drop * 100:.1f} | {blocked:.0%} | {seconds:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
