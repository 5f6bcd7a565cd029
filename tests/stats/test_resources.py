import numpy as np
import pytest

from benchmarks.gate.resources import resource_run
from benchmarks.gate.world import drive
from evalsieve.stats.findings import conclude
from evalsieve.stats.gate import Gate
from evalsieve.stats.model import PASSED, Observation, Rule, ScreenedCase


def rule(kind, size, limit=0.5):
    return Rule(kind, [(case, PASSED) for case in range(size)], size, limit)


def gate_on(kind, field, base, head, stored=None, shards=1, limit=0.5):
    old, base, head = ([Observation({}, **{field: v}) for v in side] for side in (stored or base, base, head))
    cases = [ScreenedCase([b], [h], True) for b, h in zip(old, head, strict=True)]
    gate = Gate(cases, [rule(kind, len(cases), limit)], 1 / shards)
    return gate, drive(gate, base.__getitem__, head.__getitem__)[0]


@pytest.mark.parametrize(
    ("kind", "field", "base", "head", "status", "change"),
    [
        ("cost", "cost", [1, 2, 3], [2, 4, 6], "fail", 1),
        ("cost", "cost", [1, 2, 3], [1.5, 3, 4.5], "pass", 0.5),
        ("cost", "cost", [1] * 100, [1] * 99 + [101], "fail", 1),
        ("cost", "tokens", [10, 20, 30], [30, 60, 90], "fail", 2),
        ("latency", "latency_ms", [300, 400, 900], [900, 1200, 2700], "fail", 2),
        ("latency", "latency_ms", [30, 40, 90], [90, 120, 270], "pass", 2),
        ("latency", "latency_ms", [300, 400, 900], [300, 400, 90_000], "pass", 0),
    ],
)
def test_steady_figures_are_exact(kind, field, base, head, status, change):
    gate, calls = gate_on(kind, field, base, head)
    found = gate.findings()[0]
    assert (found.status, found.change, found.in_tokens) == (status, pytest.approx(change), field == "tokens")
    assert calls <= (96 if status == "fail" else 0)


@pytest.mark.parametrize(("kind", "field"), [("cost", "cost"), ("latency", "latency_ms")])
def test_a_stale_cheap_base_is_replaced(kind, field):
    gate, calls = gate_on(kind, field, [900] * 50, [900] * 50, stored=[300] * 50)
    assert (gate.findings()[0].status, gate.findings()[0].change, calls) == ("pass", 0, 8)


def test_a_rise_from_nothing_blocks():
    assert gate_on("cost", "cost", [0, 0, 0], [1, 1, 1])[0].findings()[0].status == "fail"


def test_no_figure_without_price_or_tokens():
    assert gate_on("cost", "latency_ms", [1], [9])[0].findings()[0].base is None


def test_a_reported_watch_costs_nothing():
    gate, calls = gate_on("cost", "cost", [1], [9], limit=None)
    assert (gate.findings()[0].status, gate.findings()[0].change, calls) == ("pass", 8, 0)


def test_an_abandoned_suspect_is_undecided():
    gate = Gate(
        [ScreenedCase([Observation({}, cost=1)], [Observation({}, cost=3)])],
        [rule("cost", 1)],
    )
    gate.abandon([0])
    assert (gate.next_round(), gate.findings()[0].status) == ([], "undecided")


@pytest.mark.parametrize(("rise", "status"), [(4, "fail"), (1.8, "pass")])
def test_shards_are_judged_on_the_whole(rise, status):
    shares = [([1, 1], [rise, rise]), ([1, 1], [1, 1]), ([], [])]
    found = conclude(
        rule("cost", 4), [gate_on("cost", "cost", *share, shards=3)[0].evidence()[0] for share in shares]
    )
    assert (found.status, found.change) == (status, pytest.approx((rise - 1) / 2))


@pytest.mark.parametrize("kind", ["cost", "latency"])
def test_heavy_tails_rarely_block_and_a_real_rise_does(kind):
    rng = np.random.default_rng(0)
    assert sum(resource_run(rng, kind, "pareto", 10, 1, stored=0.3).blocked for _ in range(200)) <= 1
    assert sum(resource_run(rng, kind, "mild", 3, 3).blocked for _ in range(40)) >= 39
