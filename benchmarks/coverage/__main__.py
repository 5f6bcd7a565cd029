"""Runs `evalsieve coverage` on simulated prompts, and counts the lines that it gets right, and its calls."""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.coverage import tools
from benchmarks.coverage.world import LINES, Scenario, World
from tests.support.model_server import ModelServer

SCENARIOS = {
    "shared-words": Scenario(20, 3, words="own"),
    "no-words": Scenario(20, 3),
    "one-case": Scenario(20, 1),
    "few": Scenario(5, 2),
    "most": Scenario(36, 2),
    "flips": Scenario(20, 3, "flips"),
    "flips-one-case": Scenario(20, 1, "flips"),
    "coins": Scenario(20, 3, "coin"),
    "two-lines": Scenario(20, 3, needs=2),
    "misleading": Scenario(20, 3, words="other"),
    "reworded": Scenario(20, 3, varies=True),
    "guesses": Scenario(20, 3, guesses=0.3),
}


class Figures(NamedTuple):
    found: float  # of the covered lines
    wrong: float  # of the others
    calls: list[int]  # of each run


def measure(tool, scenario, runs, seed):
    server, found, wrong, covered, calls = ModelServer(), 0, 0, 0, []
    try:
        for run in range(runs):
            world = World(scenario, f"{seed} {scenario} {run}")
            server.script, server.calls = world.answer, []
            with tempfile.TemporaryDirectory() as folder:
                named = tool(world, server.url, Path(folder))
            found += len(named & world.covered)
            wrong += len(named - world.covered)
            covered += len(world.covered)
            calls.append(len(server.calls))
    finally:
        server.stop()
    return Figures(found / covered, wrong / (runs * LINES - covered), calls)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"any of {', '.join(SCENARIOS)}")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=41)
    parser.add_argument("--clastogen", metavar="PYTHON", help="measure it instead, in this interpreter")
    options = parser.parse_args()
    tool = partial(tools.clastogen, options.clastogen) if options.clastogen else tools.evalsieve
    print("| World | Found | Wrong | Calls | Most calls |\n|---|--:|--:|--:|--:|")
    for name in options.only or SCENARIOS:
        found, wrong, calls = measure(tool, SCENARIOS[name], options.runs, options.seed)
        print(f"| `{name}` | {found:.1%} | {wrong:.1%} | {median(calls):,.0f} | {max(calls):,} |", flush=True)
