"""How often `compare` picks well, and at how many calls: EVALSIEVE_DATA=PATH python -m benchmarks.compare fields"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.compare.world import (
    LOPSIDED,
    RIVALS,
    Field,
    Run,
    lopsided_field,
    near_ties,
    random_field,
    setups,
)
from benchmarks.gate.world import MAX_DROP, Rng

Fields = Callable[[Rng], Field]
# How many slices there are, and what one loses. The last loses nothing, so it should be called as good.
LOST_SLICES = ((4, 0.2), (10, 0.4), (10, 0.2), (40, 0.5), (10, 0.0))


def cells() -> dict[str, Fields]:
    rates, graded = setups("rates"), setups("graded")
    drawn = partial(random_field, pool=rates, size=8, cases=400, prices="random")
    return {
        "8 at random": drawn,
        "8, better is dearer": partial(drawn, prices="rising"),
        "8, prices unknown": partial(drawn, prices="unknown"),
        "8, five tags": partial(drawn, tags=5),
        "8 on 100 cases": partial(drawn, cases=100),
        "4 at random": partial(drawn, size=4),
        "20 at random": partial(drawn, size=20),
        "8 near ties": partial(near_ties, pool=rates, size=8, cases=400, prices="random"),
        "6 graded": partial(drawn, pool=graded, size=6),
    }


def measure(fields: Fields, rng: Rng, trials: int) -> list[str]:
    picked, calls, gate_calls, held, held_early, too_low = [], [], [], [], [], []
    for _ in range(trials):
        world = fields(rng)
        run, truth = Run(rng, world), world.truth
        best, cheapest, board = run.selection.best, run.selection.cheapest, run.board
        picked.append(truth.max() - truth[best] <= MAX_DROP + 1e-9)
        too_low.append(cheapest is not None and truth.max() - truth[cheapest] > 2 * MAX_DROP)
        calls.append(run.calls)
        gate_calls.append(run.gate_calls)
        for candidate in board.candidates:
            low, high = board.range(candidate)
            held.append(low <= truth[candidate] <= high)
            held_early += held[-1:] if board.draws(candidate) < board.cases else []
    grid = 3 * len(truth) * board.cases
    figures = [f"{np.mean(calls):,.0f}", f"{np.median(calls):,.0f}", f"{np.mean(gate_calls):,.0f}"]
    shares = (np.mean(calls) / grid, np.mean(held), np.mean(held_early or [np.nan]), np.mean(too_low))
    return [f"{np.mean(picked):.1%}", *figures, *(f"{share:.1%}" for share in shares)]


def called_as_good(rng: Rng, rival: str, slices: int, loss: float, trials: int) -> int:
    pool = setups("rates")
    runs = (Run(rng, lopsided_field(rng, pool, 400, rival, slices, loss)) for _ in range(trials))
    return sum(run.selection.cheapest == LOPSIDED for run in runs)


def print_fields(seed: int, trials: int, only: list[str]) -> None:
    print(
        "| Field | Within 3 points | Calls | Median | The gate's | Of the grid | The range holds "
        "| If dropped early | Cheapest is 6 points behind |\n|---|" + "--:|" * 8
    )
    for number, (name, fields) in enumerate(cells().items()):
        if name in only or not only:
            row = measure(fields, np.random.default_rng([seed, number]), trials)
            print(f"| {' | '.join([name, *row])} |", flush=True)


def print_slices(seed: int, trials: int) -> None:
    print(
        "| Slice | It loses | To a level current one | To a current one that is behind | To a third, level one |"
    )
    print("|" + "--:|" * 5)
    for number, (slices, loss) in enumerate(LOST_SLICES):
        rng = np.random.default_rng([seed, 100, number])
        counts = " | ".join(str(called_as_good(rng, rival, slices, loss, trials)) for rival in RIVALS)
        print(f"| {400 // slices} cases | {100 * loss:.0f} points | {counts} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("fields", "slices"))
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", type=int, default=8123)
    parser.add_argument("--only", nargs="+", default=[], metavar="FIELD", help="Only these rows of `fields`.")
    options = parser.parse_args()
    if options.table == "fields":
        print_fields(options.seed, options.trials, options.only)
    else:
        print_slices(options.seed, options.trials)


if __name__ == "__main__":
    main()
