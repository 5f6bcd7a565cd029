"""Scripted draws, each of which needs one rule of the method."""

from itertools import chain, cycle, repeat

import numpy as np
import pytest

from benchmarks.gate.world import OBSERVATIONS, World, drive, evalsieve
from evalsieve.stats.gate import Gate
from evalsieve.stats.model import PASSED, Draw, Observation, Rule, ScreenedCase

FAILED, OK = OBSERVATIONS


def suite(size, limit=0.03):
    return Rule("drop", [(case, PASSED) for case in range(size)], size, limit)


def steady(stored, base, head, **more):
    """Each side lists how many cases have which score, as (count, score, count, score, ...)."""
    sides = [np.repeat(np.array(side[1::2], dtype=float), side[::2]) for side in (stored, base, head)]
    return World(*sides, [np.arange(len(sides[0]))], **more)


def outcome(world, shards=1):
    return evalsieve(np.random.default_rng(0), world, shards)


@pytest.mark.parametrize("resolution", [None, 0.05])
def test_shards_of_an_unchanged_steady_suite_pass_cleanly(resolution):
    run = outcome(steady((20, 1), (20, 1), (20, 1), resolution=resolution), shards=3)
    assert run.findings[0].status == "pass"
    assert resolution or run.calls == 20


def test_a_large_steady_suite_in_shards_blocks_on_a_fraction_of_a_case():
    """32 cases break and one is fixed, where 30.9 may go."""
    before, after = (1, 0, 1029, 1), (1, 1, 32, 0, 997, 1)
    assert outcome(steady(before, before, after), shards=2).blocked


def test_a_case_whose_saved_answers_ran_out_counts_as_broken():
    gate = Gate([ScreenedCase([OK], [FAILED if case < 8 else OK]) for case in range(40)], [suite(40)])
    spare = [2] * 40
    while requests := gate.next_round():
        replies = []
        for request in requests:
            spare[request.case] -= request.sides == "pair"
            if spare[request.case] >= 0:
                head = FAILED if request.case < 8 else OK
                replies.append((request, Draw(OK if request.sides == "pair" else None, head)))
        gate.record(replies)
    assert gate.findings()[0].status == "fail"


def test_one_more_call_to_head_clears_a_lone_failure():
    gate = Gate([ScreenedCase([OK], [OK if case else FAILED]) for case in range(200)], [suite(200)])
    assert drive(gate, lambda _: OK, lambda _: OK) == (1, 1)
    assert gate.case_findings()[0].status == "flaky"


def test_a_rule_that_fell_at_the_screen_needs_no_longer_a_proof_among_a_hundred_others():
    def calls(tags):
        rules = [Rule("drop", [(case, PASSED)], 1, 0.03) for case in range(tags)]
        gate = Gate([ScreenedCase([OK], [OK if case else FAILED]) for case in range(tags)], rules)
        return drive(gate, lambda _: OK, lambda case: OK if case else FAILED)[0]

    assert calls(101) <= calls(1) + 6


def test_a_tiny_slice_keeps_looking_while_it_is_at_all_beyond_its_limit():
    """Head fails every other time, starting with a pass after the screen."""
    heads = chain.from_iterable(repeat([OK, OK, FAILED, FAILED]))
    drive(gate := Gate([ScreenedCase([OK], [FAILED])], [suite(1)]), lambda _: OK, lambda _: next(heads))
    assert gate.findings()[0].status == "fail"


def scripted(rules, *heads):
    """Base always passes. Each case has its own scores on head, starting with the screen's."""
    heads = [(Observation({PASSED: score}) for score in scores) for scores in heads]
    gate = Gate([ScreenedCase([OK], [next(head)]) for head in heads], rules)
    calls, _ = drive(gate, lambda _: OK, lambda case: next(heads[case]))
    return gate.findings()[0].status, calls


def test_a_critical_case_that_fails_as_often_on_both_sides_gets_more_pairs():
    """Each side fails once in the first five pairs. From then on, only head does."""
    bases, heads = chain([FAILED], repeat(OK)), chain([OK, FAILED, OK, OK, OK], repeat(FAILED))
    gate = Gate([ScreenedCase([OK], [OK])], [Rule("critical", [(0, PASSED)], 1, 0.0)])
    drive(gate, lambda _: next(bases), lambda _: next(heads))
    assert gate.findings()[0].status == "fail"


def test_a_small_slice_stops_once_its_drop_is_known_to_be_slight():
    """One case of five fails every fourth time: 5 points, where the resolution is 61. The budget is 600 calls."""
    status, calls = scripted([suite(5, 0.01)], cycle([0, 1, 1, 1]), *[repeat(1)] * 4)
    assert status == "pass"
    assert calls < 150


def test_a_slight_drop_that_is_clearly_past_the_limit_still_blocks():
    assert scripted([suite(1)], cycle([0.86, 0.88]))[0] == "fail"


@pytest.mark.parametrize(("copies", "others", "blocks"), [(1, 0, True), (20, 0, True), (1, 19, False)])
def test_a_slice_among_many_must_be_further_past_its_limit(copies, others, blocks):
    """Its drop ends two standard errors past the limit. More rules on the same cases are not more slices."""
    rest = [Rule("drop", [(40 * n + at, PASSED) for at in range(40)], 40, 0.3) for n in range(1, others + 1)]
    heads = [cycle(np.roll([0, 1, 1, 1], case).tolist()) for case in range(40)] + [repeat(1)] * 40 * others
    assert (scripted([suite(40, 0.2)] * copies + rest, *heads)[0] == "fail") == blocks


def test_a_case_that_fell_by_half_is_not_called_broken_after_a_run_of_bad_luck():
    """It fails 11 of its first 12 samples, and then one in three."""
    unlucky = chain([0, 0, 0, 0, 1, *[0] * 7], cycle([1, 1, 0]))
    assert scripted([suite(20)], unlucky, cycle([1, 0, 1, 1, 1, 1, 1, 1]), *[repeat(1)] * 18)[0] != "fail"


def test_a_drift_is_not_added_to_a_small_real_drop():
    """Of 400 flaky cases, 8 broke; the provider took 40 more before."""
    stored, base, head = (300, 1, 100, 0.7), (40, 0, 260, 1, 100, 0.7), (48, 0, 252, 1, 100, 0.7)
    runs = [evalsieve(np.random.default_rng(seed), steady(stored, base, head)) for seed in range(10)]
    assert sum(run.blocked for run in runs) <= 2
    assert np.mean([run.findings[0].change for run in runs]) == pytest.approx(-0.02, abs=0.01)


def test_a_proven_drop_just_within_the_limit_seldom_blocks():
    world = steady((1000, 1), (1000, 1), (1000, 0.971), resolution=0.04)
    assert sum(evalsieve(np.random.default_rng(seed), world).blocked for seed in range(20)) <= 5


def test_a_drift_is_ruled_out_before_the_mean_may_block():
    """Ten cases broke, where twelve may. The provider took 40 more, and base is flaky on four of the ten."""
    world = steady((400, 1), (40, 0, 6, 1, 4, 0.5, 350, 1), (50, 0, 350, 1))
    assert not any(evalsieve(np.random.default_rng(seed), world).blocked for seed in range(10))


def test_a_drift_seen_in_a_part_of_a_large_slice_is_left_out_of_all_its_figures():
    (found,) = outcome(steady((2000, 0.6), (2000, 0.9), (2000, 0.9))).findings
    assert (found.base, found.change) == pytest.approx((0.9, 0), abs=0.02)


def test_a_proof_that_gets_no_more_scores_ends_in_doubt():
    heads = chain(repeat(FAILED, 4), repeat(Observation({})))
    drive(gate := Gate([ScreenedCase([OK], [FAILED])], [suite(1)]), lambda _: OK, lambda _: next(heads))
    assert gate.findings()[0].status == "too_close"


def graded(stored, base, head):
    """Each side has one score for each case, which it always gives."""
    return World(
        *(np.array(side, dtype=float)[:, None] for side in (stored, base, head)), [np.arange(len(base))]
    )


@pytest.mark.parametrize("size", [3, 8, 100, 1000])
@pytest.mark.parametrize(
    ("stored", "base", "head"), [(0.6, 1, 0.6), (0.2, 0.6, 0.2), (0.6, 1, 0.8), (0.9, 1, 0.9)]
)
def test_a_drop_behind_stale_scores_blocks(size, stored, base, head):
    (found,) = outcome(graded(*([score] * size for score in (stored, base, head)))).findings
    assert (found.status, found.base, found.head) == ("fail", pytest.approx(base), pytest.approx(head))


def test_gains_that_the_provider_made_do_not_offset_a_drop_in_other_scores():
    assert outcome(graded([0.7, 1] * 200, [1, 1] * 200, [1, 0.7] * 200)).blocked


def test_stale_scores_are_found_among_many_that_could_hardly_rise():
    stored = [0.4] * 60 + [0.99] * 340
    assert outcome(graded(stored, [1] * 60 + stored[60:], stored)).blocked


@pytest.mark.parametrize(("size", "most"), [(20, 4), (100, 9), (2000, 20)])
def test_stored_scores_that_still_hold_take_a_few_probes(size, most):
    run = outcome(graded(*[[0.6] * size] * 3))
    assert run.findings[0].status == "pass"
    assert 0 < run.calls - size <= most


def test_a_pass_that_rests_on_many_gains_checks_the_stored_failures():
    """A tenth of the cases never pass, so most probes of failures fail."""
    world = steady((100, 0, 900, 0.85), (100, 0, 900, 1), (100, 0, 900, 0.85))
    assert sum(evalsieve(np.random.default_rng(seed), world).blocked for seed in range(10)) >= 9


def test_a_slice_whose_flips_all_repeat_needs_no_whole_sweep():
    run = outcome(steady((10, 0, 90, 1), (10, 0, 90, 1), (10, 1, 10, 0, 80, 1)))
    assert run.findings[0].status == "pass"
    assert run.calls < 250


def with_saved_answers(seed, base, head):
    world = World(*map(np.array, (base, base, head)), [np.arange(len(base))], saved=5)
    return evalsieve(np.random.default_rng(seed), world).findings[0].status


@pytest.mark.parametrize(
    ("rates", "runs", "most"), [([0.6] * 8 + [1] * 12, 150, 12), ([0.5] * 36 + [1] * 64, 60, 1)]
)
def test_a_few_saved_answers_are_mostly_enough_to_pass_a_flaky_suite(rates, runs, most):
    assert sum(with_saved_answers(seed, rates, rates) != "pass" for seed in range(runs)) <= most


def test_a_few_saved_answers_never_pass_a_broken_case():
    rates = [1] * 16 + [0.7] * 4
    assert "pass" not in {with_saved_answers(seed, rates, [0, *rates[1:]]) for seed in range(40)}


def test_a_block_in_a_suite_that_has_stopped_does_not_end_the_run():
    """Such a suite may fall back to another base, and lose its block."""
    rules = [Rule("drop", [(case, PASSED)], 1, 0.03) for case in (0, 1)]
    lower = Observation({PASSED: 0.8})
    gate = Gate([ScreenedCase([OK], [FAILED]), ScreenedCase([OK], [lower])], rules)
    drive(gate, lambda _: OK, [FAILED, lower].__getitem__)
    assert [found.status for found in gate.findings()] == ["fail", "unfinished"]
    gate.abandon([0])
    drive(gate, lambda _: OK, lambda _: lower)
    assert gate.findings()[1].status == "fail"


@pytest.mark.parametrize(
    ("score", "cost", "statuses"), [(0.9, 9, ["unfinished", "fail"]), (0, 1.6, ["fail", "unfinished"])]
)
def test_quality_and_cost_each_stop_the_other(score, cost, statuses):
    base, heads = (
        Observation({PASSED: 1}, cost=1),
        cycle(Observation({PASSED: score}, cost=cost * n) for n in (1.5, 0.6)),
    )
    gate = Gate([ScreenedCase([base], [next(heads)])], [suite(1), Rule("cost", [(0, PASSED)], 1, 0.5)])
    drive(gate, lambda _: base, lambda _: next(heads))
    assert [found.status for found in gate.findings()] == statuses
