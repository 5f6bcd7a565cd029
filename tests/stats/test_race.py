"""The race and the selection, on simulated candidates."""

import numpy as np

from benchmarks.compare.world import LOPSIDED, RIVALS, Field, Run, lopsided_field
from benchmarks.gate.referee import from_tenths


def models(rng, means, cases=200):
    """They find the same cases hard, and about a third of their answers are flaky."""
    ease = rng.random(cases)
    return [from_tenths(np.clip((ease - 1 + mean) * 30 + 5, 0, 10).round()) for mean in means]


def test_it_picks_well_for_a_part_of_the_grid_and_its_ranges_hold():
    rng, picked, calls, held = np.random.default_rng(1), [], [], []
    for _ in range(60):
        world = Field(models(rng, rng.uniform(0.4, 0.9, 6)), [None] * 6)
        run = Run(rng, world)
        picked.append(world.truth.max() - world.truth[run.selection.best] <= 0.03)
        calls.append(run.calls)
        held += [low <= world.truth[c] <= high for c in range(6) for low, high in [run.board.range(c)]]
    assert np.mean(picked) >= 0.95 and np.mean(calls) < 6 * 200 * 3 / 6 and np.mean(held) >= 0.93


def test_the_gate_is_not_paid_for_a_dearer_rival_or_one_that_is_far_behind():
    rng = np.random.default_rng(2)
    best, far_behind = models(rng, [0.9, 0.5])
    run = Run(rng, Field([best, best * (rng.random((200, 1)) < 0.98), far_behind], [2.0, 2.01, 1.0]))
    assert run.gate_calls == 0 and run.selection.cheapest == run.selection.best != 2


def test_a_level_candidate_that_loses_one_slice_is_never_the_cheapest_as_good():
    rng = np.random.default_rng(3)
    pool = models(rng, [0.7, 0.8], 400)
    for rival in RIVALS * 7:
        assert Run(rng, lopsided_field(rng, pool, 400, rival)).selection.cheapest != LOPSIDED


def test_a_cheaper_twin_is_as_good_on_every_slice():
    rng = np.random.default_rng(4)
    pool = models(rng, [0.7, 0.8], 400)
    runs = [Run(rng, lopsided_field(rng, pool, 400, rival, loss=0)) for rival in RIVALS * 3]
    assert sum(run.selection.cheapest == LOPSIDED for run in runs) >= 7
