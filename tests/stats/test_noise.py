"""The gate against models that answer differently each time."""

import random
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

from benchmarks.gate.figures import HISTORIES, alike
from benchmarks.gate.scenarios import scenario
from benchmarks.gate.variants import stale_failures
from benchmarks.gate.world import OBSERVATIONS, World, drive, evalsieve, sampler
from evalsieve.stats.budget import CASE_PAIRS, most_calls
from evalsieve.stats.e_process import EProcess
from evalsieve.stats.gate import Gate
from evalsieve.stats.model import PASSED, Rule, ScreenedCase


def proves_a_drop(seed, shards):
    """No case is worse on head, but the stored samples say that most are and the provider keeps moving."""
    rng, proved = random.Random(seed), False
    for _ in range(shards):
        size, shape = rng.choice([1, 3, 10, 30]), rng.choice([0.2, 1, 10])
        rates = [rng.betavariate(shape, shape) for _ in range(size)]
        gains = [rng.choice([0, 0, 0, 0.1]) for _ in range(size)]
        tags = [
            range(size),
            *(rng.sample(range(size), rng.randint(1, size)) for _ in range(rng.randrange(5))),
        ]
        rules = [
            Rule(
                "critical" if len(tag) == 1 else "drop",
                [(case, PASSED) for case in tag],
                len(tag),
                rng.choice([0, 0.03]),
            )
            for tag in tags
        ]
        cases = [
            ScreenedCase([OBSERVATIONS[1]] * rng.randint(1, 8), [OBSERVATIONS[rng.random() < r / 2]], True)
            for r in rates
        ]

        def base(case, rates=rates):
            return OBSERVATIONS[rng.random() < rates[case]]

        def head(case, rates=rates, gains=gains):
            outcome = OBSERVATIONS[rng.random() < rates[case] + gains[case]]
            if rng.random() < 0.05:  # a drift, between one pair and the next
                rates[case] = rng.random()
            return outcome

        gate = Gate(cases, rules, 1 / shards)
        assert drive(gate, base, head)[0] <= most_calls(size, rules)
        proved |= any(found.proven for found in gate.evidence())
    return proved


@pytest.mark.parametrize(("shards", "trials"), [(1, 500), (3, 150)])
def test_no_drop_is_proved_in_99_percent_of_runs_when_no_case_got_worse(shards, trials):
    """Counts proofs, not blocks: a block needs a proof, and sizing could hide a broken bound."""
    assert sum(proves_a_drop(seed, shards) for seed in range(trials)) <= 0.01 * trials


def test_the_boldest_bets_on_fair_pairs_stay_within_one_percent():
    rng, proofs = random.Random(1), 0
    for _ in range(1500):
        wealth = EProcess(units=3, repeats=np.ones(3, dtype=int), blocking=3, risk_share=1)
        for _ in range(20):
            wealth.settle([(unit, 0.95, rng.choice([-1, 1])) for unit in range(3)])
            wealth.update(wealth.unit_gains)
        proofs += wealth.proven.any()
    assert 0 < proofs <= 15


@pytest.mark.parametrize(
    ("change", "least", "most"),
    [
        ("none", 0, 0),
        ("drift", 0, 0),
        ("swap", 0, 2),
        ("few", 34, 40),
        ("focused", 39, 40),
        ("diffuse", 37, 40),
    ],
)
def test_scenarios_on_a_flaky_suite(change, least, most):
    rng = np.random.default_rng(3)
    assert least <= sum(evalsieve(rng, scenario(rng, change, "flaky", 20)).blocked for _ in range(40)) <= most


@pytest.mark.parametrize(("rate", "least"), [(0, 60), (0.5, 48)])
def test_a_critical_case_that_falls_blocks(rate, least):
    rng = np.random.default_rng(4)
    world = World(np.ones(1), np.ones(1), np.array([rate]), [], critical=[0])
    assert sum(evalsieve(rng, world).blocked for _ in range(60)) >= least


def test_the_same_draws_lead_to_the_same_asks():
    world = scenario(np.random.default_rng(5), "diffuse", "tau", 200)
    assert evalsieve(np.random.default_rng(6), world) == evalsieve(np.random.default_rng(6), world)


def test_noise_is_rarely_called_a_change_and_a_broken_case_is_shown_within_the_limit():
    rng, base = random.Random(7), np.array([1.0] * 70 + [0.5] * 30)
    head = np.concatenate([[0], base[1:]])
    shown = wrong = 0
    for _ in range(30):
        sides = sampler(rng, base), sampler(rng, head)
        cases = [ScreenedCase([sides[0](case)], [sides[1](case)], True) for case in range(100)]
        gate = Gate(cases, [Rule("drop", [(case, PASSED) for case in range(100)], 100, 0.1)])
        drive(gate, *sides)
        first, *rest = (case.status for case in gate.case_findings())
        shown += first == "regressed"
        wrong += sum(status not in ("same", "flaky") for status in rest)
    assert shown >= 27
    assert wrong <= 6


@pytest.mark.parametrize("history", HISTORIES)
def test_a_drift_of_both_sides_is_not_shown_as_a_drop(history):
    rng, world = np.random.default_rng(8), replace(alike(0.9, 0.7, 0.7), history=history)
    found = [evalsieve(rng, world).findings[0] for _ in range(20)]
    assert np.mean([(f.base, f.head, f.change) for f in found], 0) == pytest.approx((0.7, 0.7, 0), abs=0.05)
    assert sum(f.low <= 0 <= f.high for f in found) >= 18


def test_a_drop_behind_stale_failures_blocks():
    rng = np.random.default_rng(9)
    assert sum(evalsieve(rng, stale_failures(rng, "diffuse", "steady")).blocked for _ in range(30)) >= 21


def test_a_range_holds_only_changes_that_are_possible():
    rng = np.random.default_rng(10)
    for rate in [0, 0.1, 0.9, 1] * 10:
        (found,) = evalsieve(rng, World(*np.full((3, 3), rate), [np.arange(3)])).findings
        assert -found.base - 1e-9 <= found.low <= found.change <= found.high <= 1 - found.base + 1e-9


def test_one_case_never_takes_more_than_its_budget():
    """Its drop is exactly the limit, so the rule stays in doubt."""
    rules = [Rule("drop", [(case, PASSED) for case in range(4)], 4, 0.1)]
    assert most_calls(4, rules * 9) == 2 * 4 * (1 + CASE_PAIRS)
    gate = Gate(
        [ScreenedCase([OBSERVATIONS[1]], [OBSERVATIONS[c > 0]], identical=c > 0) for c in range(4)], rules
    )
    heads = cycle([0, 0, 1, 1, 0, 1, 1, 0, 1, 1])
    calls, _ = drive(gate, lambda _: OBSERVATIONS[1], lambda _: OBSERVATIONS[next(heads)])
    assert calls // 2 == CASE_PAIRS
