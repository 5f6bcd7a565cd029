"""What a report claims was ruled out, and which figure it blames."""

import pytest
from pytest import approx

from evalsieve.report.examples import title
from evalsieve.report.formatter import PLAIN
from evalsieve.report.headline import headline
from evalsieve.result.model import Movement
from tests.report.results import case, part, result, sample, side, suite
from tests.support.scores import QUALITY, mean, numbered, scored_project, scores

PASSES = {"contains": "all"}


def passed(**fields):
    return headline(result(suite(overall=part("support", cases=100, resolution=0.1, **fields))))


@pytest.mark.parametrize("is_mean", [True, False])
def test_the_headline_covers_a_gated_metric_on_few_of_the_cases(is_mean):
    quality = Movement(1, 0.85, -0.15, 0.2, 0.3, mean=is_mean, measured=45)
    assert passed(metrics={"quality": quality}).endswith("(no drop over 30 points)")


@pytest.mark.parametrize("is_mean", [True, False])
def test_the_headline_names_a_metric_that_it_does_not_cover(is_mean):
    quality = Movement(1, 0.6, -0.4, mean=is_mean, measured=100)
    assert passed(metrics={"quality": quality}).endswith("(no drop over 10 points; no drop limit on quality)")


def test_a_pass_says_that_the_measured_drop_is_past_the_limit():
    quality = Movement(1, 0.937, -0.063, 0.05, 0.12, mean=True, measured=100)
    assert passed(metrics={"quality": quality}) == (
        "Passed, but quality fell from 1.00 to 0.94 in support (a drop of 0.05 allowed): "
        "past the limit, but not proven (no drop over 12 points)"
    )
    assert "support fell 4 points (3 points allowed): past the limit" in passed(head=0.86, high=-0.01)
    assert "no regression found" in passed(head=0.87, high=-0.01)


def test_a_figure_that_noise_may_have_taken_past_the_limit_raises_no_alarm():
    assert "no regression found" in passed(head=0.86, low=-0.09, high=0.01)
    for name, sign in (("tone", -1), ("refusals", 1)):
        for width, alarms in ((0.07, False), (0.05, True)):
            moved = Movement(0.5, 0.5 + sign * 0.06, sign * 0.06, 0.05, 0.12)
            moved.low, moved.high = moved.change - width, moved.change + width
            assert ("past the limit" in passed(metrics={name: moved})) == alarms


def test_a_pass_says_when_it_rests_on_stored_samples(repo, server):
    repo.commit(scored_project(server, cases=20))
    repo.write(scores(1, unused=0))
    assert "(no drop over 21 points)" in repo.check().comment
    repo.write(scores(1, unused=1))
    assert "(no drop over 21 points, against base's stored samples)" in repo.check().comment.replace(
        "&#39;", "'"
    )
    assert "(no drop over 21 points)" in repo.check("--fresh").comment


@pytest.mark.parametrize(("passes", "says"), [(1, "scores lower"), (0, "now fails")])
def test_a_case_that_still_passes_half_of_its_samples_scores_lower(passes, says):
    base, head = (side(*(sample("", n < count) for n in range(2))) for count in (2, passes))
    assert title(case("q20", base=base, head=head, pulls_down="quality"), PLAIN) == f"q20 {says}"


def test_only_the_figure_that_blocks_has_the_mark(repo, server):
    repo.commit(scored_project(server, PASSES, QUALITY))
    repo.write(scores(0.5))
    comment = repo.check().comment
    assert "| ✅ | `bot` | 8 | 100% | 100% |" in comment
    assert "| ❌ | `bot`, mean `quality` |" in comment


def test_a_limit_of_1_has_nothing_to_rule_out(repo, server):
    repo.commit(scored_project(server, {"contains": "1.0"}, max_drop=1))
    repo.write(scores(0.5))
    ran = repo.check()
    assert (ran.code, "too close" in ran.text.lower()) == (0, False)
    assert "8 cases got worse, within what is allowed (no drop limit on the pass rate)" in ran.out


def test_a_limit_of_1_costs_no_sweeps(repo, server):
    repo.commit(scored_project(server, max_drop=1, metrics={"quality": {"max_drop": 1}}))
    repo.write(scores(0))
    ran = repo.check()
    assert (ran.code, mean(ran)["head"]) == (0, 0)
    assert len(server.calls) <= 8 * 2 * 6  # the screen, and the pairs that confirm each case's fall


@pytest.mark.parametrize(
    ("settings", "points"),
    [
        ({}, 21),
        ({"metrics": {"json_match": {"resolution": 0.15}}}, 15),
        ({"resolution": 0.14}, 14),
        ({"resolution": 0.14, "metrics": {"json_match": {"max_drop": 0.2}}}, 31),
    ],
)
def test_a_means_resolution_is_what_the_dry_run_and_the_headline_quote(repo, server, settings, points):
    repo.commit(scored_project(server, {"json_match": {"all": 1}}, cases=20, start=1, **settings))
    repo.write(scores(1, unused=0))
    assert f"at a resolution of {points} points" in repo.check("--dry-run").out
    assert f"(no drop over {points} points)" in repo.check().out


def test_a_dry_run_gives_a_range_for_a_function_that_may_return_scores(repo, server):
    repo.commit(scored_project(server, cases=20))
    repo.write(scores(1, unused=0))
    assert "at a resolution of 19 to 21 points" in repo.check("--dry-run").out
    assert "(no drop over 21 points)" in repo.check().out


def test_a_slices_resolution_reaches_its_means(repo, server):
    repo.commit(scored_project(server, cases=numbered(8, tags=["a"]), slices={"a": {"resolution": 0.25}}))
    repo.write(scores(1, unused=0))
    ran = repo.check()
    assert ran.suite()["slices"][0]["metrics"]["quality"]["resolution"] == 0.25
    assert mean(ran)["resolution"] == approx(0.425)
