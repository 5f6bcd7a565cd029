"""Blame's search, on the benchmark's simulated pull requests."""

import itertools
import math
from contextlib import suppress

import pytest

from benchmarks.blame.__main__ import blame, measure
from benchmarks.blame.world import Scenario, World
from evalsieve.stats.blame.confirmation import Confirmation
from evalsieve.stats.blame.model import SAMPLES_FOR_A_FURTHER_CAUSE
from evalsieve.stats.blame.search import Search


@pytest.mark.parametrize(
    ("scenario", "share", "calls"),
    [
        (Scenario("one", 1, 0, cases=10), 1, 25),
        (Scenario("one", 0.9, 0.3), 0.9, 50),
        (Scenario("one", 1, 0, hunks=200), 1, 25),
        *((Scenario(harm, 1, 0), 0.9, 40) for harm in ("either", "apart", "joint", "tied")),
    ],
    ids=str,
)
def test_it_names_the_culprits_and_no_other_hunk(scenario, share, calls):
    named, _, wrong, median = measure(blame, scenario, runs=12, seed=0)
    assert (named >= share, wrong, median <= calls) == (True, 0, True)


@pytest.mark.parametrize("harm", ["spread", "threshold"])
def test_it_names_nothing_where_no_hunk_is_the_cause(harm):
    assert measure(blame, Scenario(harm, 1, 0), runs=12, seed=0)[2] == 0


def test_a_hunk_that_every_variant_points_to_is_not_named_unless_undoing_it_beats_head():
    class Recovered(World):
        def sample(self, symptom, undone):
            return super().sample(symptom, undone) or not undone  # head passes again, as after an outage

    assert blame(Recovered(Scenario("one", 1, 0), 0)) == set()


def test_it_spends_little_on_a_further_cause_that_it_cannot_find():
    class Chaotic(World):
        def sample(self, symptom, undone):
            return self._random.random() < 0.3 + 0.03 * len(undone) if symptom else super().sample(0, undone)

    world = Chaotic(Scenario("one", 1, 0, cases=2), 0)
    search = Search(world.diff, world.symptoms, world)
    steps = search.steps()
    with suppress(StopIteration):
        draws = next(steps)
        while True:
            draws = steps.send([world.sample(draw.symptom, draw.undone) for draw in draws])
    (unsolved,) = search.unsolved
    assert len(search.findings) == 1 and unsolved.drawn <= SAMPLES_FOR_A_FURTHER_CAUSE + 1


@pytest.mark.parametrize(("undone", "head"), [(0.1, 0.1), (0.5, 0.5), (0.9, 0.9), (0.3, 0.6)])
@pytest.mark.parametrize("expected", [(0.98, 0.02), (0.9, 0.3), (0.4, 0.1)])
def test_the_evidence_is_not_expected_to_grow_unless_undoing_helps(undone, head, expected):
    mean = 0
    for pair in itertools.product((True, False), repeat=2):
        test = Confirmation()
        test.add(pair, expected)
        chances = (rate if good else 1 - rate for good, rate in zip(pair, (undone, head), strict=True))
        mean += math.prod(chances) * test.evidence
    assert mean <= 1 + 1e-9
