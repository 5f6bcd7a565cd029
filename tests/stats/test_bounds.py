"""Both proven bounds, for arbitrary scores, overlapping slices and shards.

They count what the two tests prove, and not verdicts: further rules could hide a broken bound.
"""

import numpy as np
import pytest

from benchmarks.gate.world import World, gather
from evalsieve.stats.budget import most_calls
from evalsieve.stats.harm import HarmTest
from evalsieve.stats.model import PASSED, Observation, ScreenedCase, default_resolution
from evalsieve.stats.ruling_out import missing_evidence
from evalsieve.stats.scores import Scores


def any_scores(rng, size):
    """Twenty equally likely scores for each case: pass or fail, a judge's grades, or anything between."""
    shape = rng.choice([0.1, 1, 10])
    means = rng.beta(2 * shape, shape, (size, 1))
    kind = rng.integers(3)
    if kind == 0:
        return (np.arange(20) < 20 * means).astype(float)
    return (
        rng.binomial(4, means, (size, 20)) / 4
        if kind == 1
        else rng.beta(means + 0.01, 1.01 - means, (size, 20))
    )


def overlapping(rng, size):
    tags = (rng.choice(size, rng.integers(1, size + 1), replace=False) for _ in range(rng.integers(4)))
    return [np.arange(size), *tags]


@pytest.mark.parametrize(("shards", "trials"), [(1, 200), (3, 100)])
def test_if_no_case_got_worse_a_drop_is_proved_in_at_most_1_percent_of_runs(shards, trials):
    """The stored samples say that every case got worse, so the gate tries its hardest."""
    proofs = 0
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        base = any_scores(rng, size := rng.choice([3, 10, 30]))
        steadier = rng.random((size, 1)) < 0.3  # the same mean from other scores
        head = np.where(steadier, base.mean(1, keepdims=True), base)
        world = World(np.ones_like(base), base, head, overlapping(rng, size), int(rng.integers(1, 9)), [0])
        gathered = gather(rng, world, shards)
        assert gathered.calls - size <= shards * most_calls(size, gathered.rules)
        proofs += any(part.proven for parts in gathered.parts for part in parts)
    assert proofs <= 0.01 * trials


def test_the_boldest_bets_on_fair_pairs_stay_within_their_risk():
    rng, proofs = np.random.default_rng(1), 0
    fell = ScreenedCase([Observation({PASSED: 1})], [Observation({PASSED: 0})])
    scores = Scores([fell], [(0, PASSED)], np.ones(1, dtype=bool))
    for _ in range(1000):
        test = HarmTest(scores, np.arange(1), risk=0.05)
        test.place_bets(mean_drop=1)
        for drop in rng.choice([-1.0, 1.0], (15, 1, 1)):
            test.record(drop)
        proofs += test.proven
    assert 10 < proofs <= 50


def fallen(rng, base, rows, drop):
    """Head, on which these rows lose `drop` in all: by whole cases, by rare zeros or by a little everywhere."""
    head, kind = base.copy(), rng.integers(3)
    if kind == 2:
        head[rows] *= 1 - drop / base[rows].mean(1).sum()
        return head
    places = [(row, at) for row in rng.permutation(rows) for at in range(base.shape[1])]
    left = drop * base.shape[1]
    for row, at in places if kind == 0 else rng.permutation(places):
        taken = min(left, head[row, at])
        head[row, at], left = head[row, at] - taken, left - taken
    return head


@pytest.mark.parametrize(("shards", "trials"), [(1, 200), (3, 80)])
def test_a_drop_of_the_resolution_is_ruled_out_in_at_most_10_percent_of_runs(shards, trials):
    ruled_out = runs = 0
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        base = any_scores(rng, size := rng.choice([15, 30]))
        slices, resolution = overlapping(rng, size), rng.choice([0.18, 0.3])
        identical = np.flatnonzero(rng.random(size) < rng.choice([0, 0.3]))
        rows = np.setdiff1d(slices[-1], identical)
        if shards > 1 and seed % 2:  # all the harm is on one machine
            rows = rows[rows % shards == 0]
        if base[rows].mean(1).sum() < resolution * len(slices[-1]):
            continue
        head = fallen(rng, base, rows, resolution * len(slices[-1]))
        stored = base if seed % 3 else np.sqrt(base)  # the provider has got worse since
        world = World(stored, base, head, slices, int(rng.integers(9)), (), resolution, identical.tolist())
        runs += 1
        gathered = gather(rng, world, shards)
        ruled_out += missing_evidence(gathered.rules[-1], len(slices[-1]), gathered.parts[-1]) <= 0
    assert runs > trials / 2
    assert ruled_out <= 0.1 * runs


@pytest.mark.parametrize("shards", [1, 3])
def test_cases_that_trade_exactly_do_not_hide_a_drop_in_the_others(shards):
    """Four of 48 cases trade places, and the others lose the resolution between them."""
    base, ruled_out = np.array([0, 0] + [1.0] * 46), 0
    head = np.array([1, 1, 0, 0] + [1 - default_resolution(0.03, 48) * 48 / 44] * 44)
    for seed in range(60):
        gathered = gather(np.random.default_rng(seed), World(base, base, head, [np.arange(48)]), shards)
        ruled_out += missing_evidence(gathered.rules[0], 48, gathered.parts[0]) <= 0
    assert ruled_out <= 6
