"""`compare` with judges, graded scores and `pairwise` checks."""

import pytest
import yaml

from tests.checks.test_pairwise import dislikes_rudeness
from tests.support.candidates import by_name, compare
from tests.support.judges import CRITERIA, cases, fair, judge_config


def is_judging(call):
    return CRITERIA in call.raw.decode()


def test_the_same_judge_grades_all_even_if_it_is_the_model_being_replaced(repo, server):
    config = judge_config(server, judge="chat")
    del config["models"]["grader"], config["suites"]["bot"]["model"]
    config["suites"]["other"] = dict(config["suites"]["bot"])
    repo.commit({"evalsieve.yaml": config, "cases.json": cases(20), "prompt.md": "Answer."})
    server.script = lambda call: fair(call) if is_judging(call) else "rude" if call.model == "m" else "kind"
    ran = compare(repo, "vendor/new")
    assert ran.result["best"] == "vendor/new"
    assert {call.model for call in server.calls if is_judging(call)} == {"m"}
    edit = yaml.safe_load(ran.result["edit"]["yaml"])
    assert list(edit["models"]) == ["new"]  # the judge's entry stays
    assert edit["suites"] == {"bot": {"model": "new"}, "other": {"model": "chat"}}


def test_graded_scores_rank_candidates_that_all_pass(repo, server):
    files = {"cases.json": cases(30, {"python": "rules:grade"}), "prompt.md": "Answer."}
    grade = "def grade(output):\n    return float(output)\n"
    repo.commit({"evalsieve.yaml": judge_config(server), "rules.py": grade, **files})
    server.script = lambda call: {"m": "0.6", "high": "0.8", "low": "0.3"}[call.model]
    ran = compare(repo, "high", "low")
    assert (ran.result["best"], ran.result["measure"]) == ("high", "mean score")
    assert [each["score"] for each in ran.result["candidates"]] == pytest.approx([0.8, 0.6, 0.3])


def test_pairwise_checks_hold_each_candidate_against_the_current_one(repo, server):
    listed = cases(30, {"pairwise": CRITERIA})
    repo.commit({"evalsieve.yaml": judge_config(server), "cases.json": listed, "prompt.md": "Answer."})

    def answer(call):
        is_rude = {"m": int(call.user[1:]) % 2, "kind": False, "curt": True}[call.model]
        return f"{'rude' if is_rude else 'kind'} {call.model}"

    server.script = lambda call: dislikes_rudeness(call) if is_judging(call) else answer(call)
    ran = compare(repo, "kind", "curt")
    assert (ran.code, ran.result["best"], ran.result["measure"]) == (0, "kind", "win rate")
    assert by_name(ran)["chat"]["score"] == 0.5 and by_name(ran)["kind"]["low"] > 0.5
    assert by_name(ran)["curt"]["high"] < 0.5
    assert compare(repo, "kind", "curt").result["calls"]["made"] == 0
