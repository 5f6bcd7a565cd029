import random

import pytest

from evalsieve.stats.noise import PassCounts, fell_beyond_noise


def sampled(rng, rates, before, after, kept=1.0):
    def passes(rate, samples):
        return sum(rng.random() < rate for _ in range(samples))

    return [PassCounts(passes(rate, before), before, passes(rate * kept, after), after) for rate in rates]


@pytest.mark.parametrize(("before", "after", "fewest"), [(3, 3, 2), (5, 1, 3), (1, 1, 7)])
def test_the_fewest_broken_cases_that_chance_explains_less_than_once_in_a_hundred(before, after, fewest):
    steady, broken = PassCounts(before, before, after, after), PassCounts(before, before, 0, after)
    assert fell_beyond_noise([steady] * 50 + [broken] * fewest)
    assert not fell_beyond_noise([steady] * 50 + [broken] * (fewest - 1))


def test_in_a_steady_suite_any_net_fall_counts():
    broken, fixed = PassCounts(3, 3, 0, 3), PassCounts(0, 3, 3, 3)
    assert fell_beyond_noise([broken], steady=True)
    assert not fell_beyond_noise([broken, fixed], steady=True)


@pytest.mark.parametrize(("before", "after"), [(3, 3), (5, 1)])
def test_noise_alone_seldom_counts_and_a_large_fall_mostly_does(before, after):
    rng = random.Random(1)
    suites = [[rng.betavariate(3, 1) for _ in range(60)] for _ in range(300)]
    assert sum(fell_beyond_noise(sampled(rng, rates, before, after)) for rates in suites) <= 3
    assert sum(fell_beyond_noise(sampled(rng, rates, before, after, 0.5)) for rates in suites[:50]) >= 47


def test_no_case_is_no_fall():
    assert not fell_beyond_noise([])
