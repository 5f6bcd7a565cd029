"""Hides harmful hunks in simulated pull requests, and counts how often blame names them, and at what cost.

It drives the product's own search, within the 100 calls that it always has inside `check`.
"""

import argparse
from contextlib import suppress
from statistics import median

from benchmarks.blame.world import Scenario, World
from evalsieve.stats.blame.model import LEAST_CALLS
from evalsieve.stats.blame.search import Search

RATES = ((1.0, 0.0), (0.9, 0.3))
SCENARIOS = [
    *(Scenario("one", *rates, cases) for rates in RATES for cases in (1, 3, 10)),
    Scenario("one", 0.7, 0.1),
    Scenario("one", 0.9, 0.6),
    *(Scenario("one", *rates, hunks=200) for rates in RATES),
    *(Scenario(harm, *rates) for harm in ("either", "apart", "joint", "tied") for rates in RATES),
    *(Scenario("spread", *rates, cases) for rates in RATES for cases in (1, 3)),
    *(Scenario("threshold", *rates) for rates in RATES),
    Scenario("none", 0.6, 0.6),
]


def blame(world):
    """Returns the hunks that the search names."""
    search = Search(world.diff, world.symptoms, world)
    steps = search.steps()
    with suppress(StopIteration):
        draws = next(steps)
        while world.calls + len(draws) <= LEAST_CALLS:
            draws = steps.send([world.sample(draw.symptom, draw.undone) for draw in draws])
    return {hunk for finding in search.findings for hunk in finding.explanation.edits}


def leave_one_out(world):
    """Undoes each hunk for three samples of the clearest case, and names the best if most of its samples pass."""
    passes = [sum(bool(world.sample(0, {hunk})) for _ in range(3)) for hunk in range(world.scenario.hunks)]
    return {passes.index(max(passes))} if max(passes) >= 2 else set()


def measure(method, scenario, runs, seed):
    """The shares of runs that name all culprits, some culprit and some other hunk, and the median calls."""
    worlds = [World(scenario, f"{seed} {scenario} {run}") for run in range(runs)]
    named = [(method(world), set(world.culprits)) for world in worlds]
    return (
        sum(bool(guilty) and guilty <= found for found, guilty in named) / runs,
        sum(bool(found & guilty) for found, guilty in named) / runs,
        sum(bool(found - guilty) for found, guilty in named) / runs,
        median(world.calls for world in worlds),
    )


def cells(every, some, wrong, calls):
    found = f"{every:.1%}" + (f" ({some:.1%})" if some > every else "") if some else "–"
    return f"{found} | {wrong:.1%} | {calls:.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="kinds of harm, such as one or spread")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    print(
        "| Harm | Hunks | Pass rate | Cases | Named | Wrong | Calls | Leave-one-out: named | Wrong | Calls |"
    )
    print("|---|--:|---|--:|--:|--:|--:|--:|--:|--:|")
    for scenario in SCENARIOS:
        if not options.only or scenario.harm in options.only:
            rows = (cells(*measure(m, scenario, options.runs, options.seed)) for m in (blame, leave_one_out))
            print(f"| {scenario.title} | {' | '.join(rows)} |", flush=True)
