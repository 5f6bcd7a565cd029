"""What graded checks score, through `run`."""

import pytest
from pytest import approx

from evalsieve.checks.judge import verdict_schema
from evalsieve.checks.scale import UNIT, Scale
from tests.support.judges import CRITERIA, cases, judged, judged_project, script, verdict
from tests.support.scores import SCORE, mean, numbered, scored_project

FLOOR = {"python": {"min_mean": 0.01}}


def run(repo, server, returned, check=SCORE, **suite):
    files = scored_project(server, check, cases=1, **{"metrics": FLOOR, **suite})
    repo.write(files | {"scorer.py": f"def score(output):\n    return {returned}\n"})
    return repo.run("--samples", 1)


@pytest.mark.parametrize(
    ("returned", "options", "passed", "score"),
    [
        ("0.25", {}, True, 0.25),
        ("1", {}, True, 1),
        ("__import__('numpy').float32(0.25)", {}, True, 0.25),
        ("1 + 1e-9", {}, True, 1),
        ("0.25, 'why'", {"min_score": 0.5}, False, 0.25),
        ("0.7 + 0.1", {"min_score": 0.8}, True, 0.8),
        ("{'score': 0.25, 'reason': 'why'}", {}, True, 0.25),
        ("{'score': 0.75, 'pass': False}", {"min_score": 0.5}, False, 0.75),
        ("{'score': 0.25, 'pass': True}", {"min_score": 0.5}, False, 0.25),
        ("4", {"scale": [1, 5], "min_score": 4}, True, 0.75),
        ("3.9", {"scale": [1, 5], "min_score": 4}, False, 0.725),
        ("0", {"scale": [-1, 1], "min_score": 0.5}, False, 0.5),
        ("True", {"scale": [1, 5]}, True, 1),
    ],
)
def test_what_a_function_may_return(repo, server, returned, options, passed, score):
    ran = run(repo, server, returned, SCORE | options)
    assert (ran.code, ran.case("c0")["status"]) == ((0, "passed") if passed else (1, "failed")), ran.text
    assert mean(ran, "python")["head"] == approx(score)


@pytest.mark.parametrize(("options", "code"), [({}, 0), ({"min_score": 0.5}, 0), ({"min_score": 0.2}, 1)])
def test_not_scores_the_complement(repo, server, options, code):
    ran = run(repo, server, "0.25", {"not": SCORE | options})
    assert (ran.code, mean(ran, "python")["head"]) == (code, 0.75)


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        ("float('nan')", "NaN or infinity. Return a finite number"),
        ("{'score': float('inf')}", "NaN or infinity"),
        ("4", "not from 0 to 1. Return a score in that range, or give the check its range"),
        ("-0.1", "not from 0 to 1"),
        ("'0.5'", "Return a bool, a number from 0 to 1"),
        ("None", "Return a bool"),
        ("{'score': '0.5', 'pass': True}", "Return a bool"),
        ("{'score': 0.5, 'passed': False}", "`score`, `pass` and `reason`"),
        ("{'reason': 'why'}", "Return a bool"),
    ],
)
def test_anything_else_cannot_be_graded(repo, server, returned, said):
    ran = run(repo, server, returned)
    assert ran.code == 2
    assert "scorer:score" in ran.text
    assert said in ran.text


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"scale": [1, 5], "min_score": 0.75}, "For 75% of that scale, write 4."),
        ({"scale": [1, 5], "min_score": 1}, "is ambiguous"),
        ({"scale": [0, 10], "min_score": 0.8}, "write 8."),
        ({"scale": [1, 5], "min_score": 6}, "is not from 1 to 5"),
        ({"min_score": 4}, "or set `scale`"),
        ({"scale": [5, 1]}, "Write it as [1, 5]"),
        ({"scale": [5]}, "Write it as [1, 5]"),
    ],
)
def test_a_doubtful_scale_is_refused_before_any_call(repo, server, options, said):
    ran = run(repo, server, "1", SCORE | options)
    assert (ran.code, server.calls) == (2, [])
    assert said in ran.text


def test_a_critical_case_must_be_able_to_fail(repo, server):
    critical = numbered(1, critical=True)
    repo.write(scored_project(server, {"json_match": {"all": 1}}, cases=critical))
    assert ("Give one a `min_score`" in repo.run().text, server.calls) == (True, [])
    repo.write(scored_project(server, cases=critical))
    assert "Give one a `min_score`" in repo.run().text


@pytest.mark.parametrize(("given", "least", "code"), [(4, 4, 0), (4, 5, 1), (3, None, 0), (2, None, 1)])
def test_a_judge_is_asked_on_its_scale(repo, server, given, least, code):
    check = {"judge": CRITERIA, "scale": [1, 5], **({"min_score": least} if least else {})}
    repo.write(judged_project(server, cases(1, check)))
    script(server, lambda call: verdict(given))
    ran = repo.run()
    assert (ran.code, mean(ran, "judge")["head"]) == (code, (given - 1) / 4)
    assert "<number from 1 to 5>" in judged(server)[0].system
    assert "5 means that the criteria are fully met, and 1 that" in judged(server)[0].system


def test_a_judge_that_leaves_its_scale_gives_no_verdict(repo, server):
    repo.write(judged_project(server, cases(1, {"judge": CRITERIA, "scale": [1, 5]})))
    script(server, lambda call: verdict(0.9))
    ran = repo.run()
    assert (ran.code, "is not from 1 to 5" in ran.text) == (2, True)


@pytest.mark.parametrize(
    ("scale", "points"),
    [
        (UNIT, "[0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]"),
        (Scale(1.0, 5.0), "[1, 2, 3, 4, 5]"),
        (Scale(0.0, 100.0), "[0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100]"),
    ],
)
def test_the_points_that_a_judge_may_choose(scale, points):
    assert str(verdict_schema(scale)["properties"]["score"]["enum"]) == points
