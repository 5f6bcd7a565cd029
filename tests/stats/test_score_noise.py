import random

from evalsieve.stats.score_noise import CaseScores, scores_fell_beyond_noise


def alarms(fall, trials=400):
    draw = random.Random(7)

    def side(level):
        return [min(max(draw.gauss(level, 0.15), 0), 1) for _ in range(3)]

    levels = [draw.uniform(0.3, 0.9) for _ in range(20)]
    runs = ([CaseScores(side(level), side(level - fall)) for level in levels] for _ in range(trials))
    return sum(map(scores_fell_beyond_noise, runs)) / trials


def test_noise_alone_rarely_raises_an_alarm_and_a_real_fall_does():
    assert alarms(0) <= 0.01
    assert alarms(0.15) > 0.9


def test_in_a_steady_suite_any_fall_counts():
    one = [CaseScores([0.9] * 3, [0.8] * 3)]
    assert one[0].is_steady
    assert (scores_fell_beyond_noise(one), scores_fell_beyond_noise(one, steady=True)) == (False, True)
    assert not scores_fell_beyond_noise([CaseScores([0.8] * 3, [0.8] * 3)], steady=True)
