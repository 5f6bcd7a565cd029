import random

import pytest

from evalsieve.stats.noise import CaseScores, fell_beyond_noise


def counts(passed_before, before, passed_after, after):
    sides = ((passed_before, before), (passed_after, after))
    return CaseScores(*([1.0] * passed + [0.0] * (samples - passed) for passed, samples in sides))


def sampled(rng, rates, before, after, kept=1.0):
    def passes(rate, samples):
        return sum(rng.random() < rate for _ in range(samples))

    return [counts(passes(rate, before), before, passes(rate * kept, after), after) for rate in rates]


@pytest.mark.parametrize(("before", "after", "fewest"), [(3, 3, 2), (5, 1, 3), (1, 1, 7)])
def test_the_fewest_broken_cases_that_chance_explains_less_than_once_in_a_hundred(before, after, fewest):
    steady, broken = counts(before, before, after, after), counts(before, before, 0, after)
    assert fell_beyond_noise([steady] * 50 + [broken] * fewest)
    assert not fell_beyond_noise([steady] * 50 + [broken] * (fewest - 1))


def test_in_a_steady_suite_any_net_fall_counts():
    broken, fixed = counts(3, 3, 0, 3), counts(0, 3, 3, 3)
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


def alarms(fall, trials=400):
    draw = random.Random(7)

    def side(level):
        return [min(max(draw.gauss(level, 0.15), 0), 1) for _ in range(3)]

    levels = [draw.uniform(0.3, 0.9) for _ in range(20)]
    runs = ([CaseScores(side(level), side(level - fall)) for level in levels] for _ in range(trials))
    return sum(map(fell_beyond_noise, runs)) / trials


def test_noise_alone_rarely_raises_an_alarm_and_a_real_fall_does():
    assert alarms(0) <= 0.01
    assert alarms(0.15) > 0.9


def test_a_steady_graded_score_falls_by_any_amount():
    one = [CaseScores([0.9] * 3, [0.8] * 3)]
    assert one[0].is_steady
    assert (fell_beyond_noise(one), fell_beyond_noise(one, steady=True)) == (False, True)
    assert not fell_beyond_noise([CaseScores([0.8] * 3, [0.8] * 3)], steady=True)
