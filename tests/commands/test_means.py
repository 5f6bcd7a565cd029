"""Mean scores in `check`, `run`, shards, snapshots and history."""

import json
import random
from collections import Counter
from xml.etree import ElementTree

import pytest
from pytest import approx

from tests.support.judges import answer_in, judge_config, judged, script, verdict
from tests.support.model_server import Raw
from tests.support.projects import case, project
from tests.support.scores import (
    QUALITY,
    SCORE,
    SCORER,
    breaches,
    mean,
    numbered,
    scored_config,
    scored_project,
    scores,
)
from tests.support.shards import same_when_sharded

OTHER = {"python": "scorer:other"}


def limit(max_drop):
    return {"quality": {"max_drop": max_drop}}


def test_a_fall_in_the_mean_blocks_and_every_report_tells_it(repo, server):
    repo.commit(scored_project(server))
    repo.write(scores(0.75, c3={"score": 0.25, "reason": "Half is missing."}, c0=1))
    ran = repo.check("--junit", repo.path.parent / "junit.xml")
    assert (ran.code, breaches(ran)) == (1, [("metric", "quality")])
    assert (mean(ran)["base"], mean(ran)["head"], mean(ran)["limit"]) == (1, approx(0.71875), 0.05)
    assert "Blocked: quality fell from 1.00 to 0.72 in bot" in ran.out
    assert "quality 1.00 → 0.72 (−0.28)" in ran.comment
    assert "| ❌ | `bot`, mean `quality` | 8 | 1.00 | 0.72 | **−0.28** | −0.05 |" in ran.comment
    assert "100%" not in ran.comment
    assert ran.out.startswith("c3 scores lower (quality 1.00 → 0.25) in bot")
    assert "Half is missing." in ran.comment
    assert "`c0`" not in ran.comment
    tests = {
        test.get("name"): test for test in ElementTree.parse(repo.path.parent / "junit.xml").iter("testcase")
    }
    assert [tests[f"case {name}"].find("failure") is None for name in ("c0", "c3")] == [True, False]
    assert [each.get("value") for each in tests["case c3"].iter("property")] == ["0.25", "1"]


def test_a_small_fall_and_a_rise_pass(repo, server):
    repo.commit(scored_project(server, start=0.8))
    for score in (0.76, 1):
        repo.write(scores(score))
        ran = repo.check()
        assert (ran.code, mean(ran)["head"], "scores lower" in ran.text) == (0, approx(score), False)


def test_a_fall_in_one_tag_is_not_hidden_by_the_suite(repo, server):
    cases = [case | {"tags": ["a" if n < 4 else "b"]} for n, case in enumerate(numbered(8))]
    repo.commit(scored_project(server, cases=cases, start=0.6))
    repo.write(scores(1, c0=0.2, c1=0.2, c2=0.2, c3=0.2))
    ran = repo.check()
    assert (ran.code, "quality 0.60 → 0.20 (−0.40) in bot / a" in ran.out) == (1, True), ran.out


@pytest.mark.parametrize(("max_drop", "code"), [(0.5, 0), (None, 0), (0.3, 1)])
def test_the_limit_can_be_loosened_from_the_next_change_on(repo, server, max_drop, code):
    repo.commit(scored_project(server))
    repo.write(scored_config(server, metrics=limit(max_drop)) | scores(0.6))
    ran = repo.check()
    assert (ran.code, "loosened threshold quality max_drop" in " ".join(ran.out.split())) == (1, True)
    repo.commit(scores(1))
    repo.write(scores(0.6))
    assert repo.check().code == code


def test_a_new_metric_has_the_limit_that_it_arrives_with(repo, server):
    repo.commit(scored_project(server, OTHER))
    repo.write(scored_config(server, OTHER, QUALITY, metrics=limit(None)) | scores(0.6))
    assert repo.check().code == 0


@pytest.mark.parametrize(
    "edit",
    [
        lambda server: scored_config(server, OTHER),
        lambda server: scored_config(server, {**SCORE, "metric": "new"}, metrics={"new": {"max_drop": None}}),
        lambda server: scored_config(server, {**QUALITY, "scale": [-99, 1]}),
        lambda server: {"scorer.py": "def score(output):\n    return 1.0\n"},
        lambda server: {"scorer.py": "def score(output):\n    return True\n"},
    ],
    ids=["removed", "renamed", "rescaled", "constant", "bool"],
)
def test_a_change_to_the_check_cannot_hide_the_fall(repo, server, edit):
    repo.commit(scored_project(server))
    repo.write(edit(server) | scores(0.6))
    ran = repo.check()
    assert (ran.code, breaches(ran)) == (1, [("metric", "quality")]), ran.text
    assert "quality 1.00 → 0.60 (−0.40)" in ran.out
    assert "scores lower (quality 1.00 → 0.60) in bot · as base defined it" in ran.out


def test_a_target_and_its_expected_value_can_change_together(repo, server):
    repo.commit(scored_project(server, {"json_match": {"all": 1, "other": None}}, start=1))
    repo.write(scored_config(server, {"json_match": {"all": 2, "other": None}}) | scores(2))
    assert repo.check().code == 0


def test_a_mean_can_be_accepted(repo, server):
    repo.commit(scored_project(server, SCORE))
    settings = scored_config(server, SCORE)
    settings["evalsieve.yaml"]["accept"] = [{"suite": "bot", "metric": "python", "reason": "Cheaper."}]
    repo.write(settings | scores(0.6))
    ran = repo.check()
    assert (ran.code, "accepted regression: python fell from 1.00 to 0.60" in ran.out) == (0, True), ran.text


def test_a_floor_blocks_a_fall_that_ends_below_it(repo, server):
    repo.commit(scored_project(server, start=0.81, metrics={"quality": {"min_mean": 0.8}}))
    repo.write(scores(0.78))
    ran = repo.check()
    assert (ran.code, "quality in bot is 0.78, below its floor of 0.8" in ran.out) == (1, True), ran.text


def test_a_function_that_returns_bools_has_no_mean(repo, server):
    repo.commit(scored_project(server, QUALITY, OTHER, start=True, max_drop=0.5))
    repo.write(scores(True, c0=False, c1=False))
    ran = same_when_sharded(repo, 2, "check", "--base", "main")
    assert (ran.code, set(ran.suite()["overall"]["metrics"])) == (0, {"quality", "refusals"})
    assert mean(ran).keys().isdisjoint({"limit", "mean"})


def test_functions_that_return_bools_do_not_dilute_the_mean_of_others(repo, server):
    cases = [case | {"checks": [SCORE] if n < 4 else []} for n, case in enumerate(numbered(40))]
    repo.commit(scored_project(server, OTHER, cases=cases))
    repo.write(scores(0.75))
    ran = same_when_sharded(repo, 2, "check", "--base", "main")
    assert (ran.code, mean(ran, "python")["head"], mean(ran, "python")["change"]) == (1, 0.75, -0.25)


@pytest.mark.parametrize(("check", "name", "head"), [(QUALITY, "quality", 0.75), (SCORE, "python", 0.5)])
def test_shards_agree_on_a_mean_where_only_one_sees_numbers(repo, server, check, name, head):
    repo.commit(scored_project(server, check, start=True))
    repo.write(scores(True, c0=0.5, c2=0.5, c4=0.5, c6=0.5))
    ran = same_when_sharded(repo, 2, "check", "--base", "main")
    assert (ran.code, mean(ran, name)["base"], mean(ran, name)["head"]) == (1, 1, head)


def test_a_held_out_mean_is_reported_and_never_blocks(repo, server):
    held_out = [{"id": f"h{n}", "input": f"Hidden {n}"} for n in range(2)]
    repo.commit(scored_project(server, holdout="held.json") | {"held.json": held_out})
    repo.write(scores(1.0, h0=0.5))
    ran = same_when_sharded(repo, 2, "check", "--base", "main")
    assert (ran.code, "Hidden" in str(ran)) == (0, False)
    assert "mean `quality`, held out (never blocks) | 2 | 1.00 | 0.75 | −0.25 |" in ran.comment


def test_a_crash_scores_zero(repo, server):
    repo.commit(scored_project(server, SCORE, cases=4))
    repo.write(scores(1.0, broken=True))
    too_long = Raw(400, {"error": {"message": "maximum context length", "code": "context_length_exceeded"}})
    server.script = lambda call: too_long if "broken" in call.system and call.user == "Q0" else call.system
    ran = repo.check()
    assert (ran.code, mean(ran, "python")["head"]) == (1, 0.75)


def judged_files(server, accept=(), **suite):
    """The judge gives each case what the prompt holds for it, unless `other` has failed the case first."""

    def judge(call):
        given = json.loads(answer_in(call))
        return verdict(given.get("c" + call.user.split("\nQ")[1].split()[0], given["all"]))

    script(server, judge, lambda call: call.system)
    checks = [{**OTHER, "metric": "format"}, {"judge": "Is good.", "metric": "quality"}]
    suite = {"checks": checks, "template": False, **suite}
    settings = judge_config(server, suite=suite, accept=accept, gate={"max_latency_increase": None})
    other = "\ndef other(output, id):\n    return id not in json.loads(output).get('bad', [])\n"
    return {"evalsieve.yaml": settings, "scorer.py": SCORER + other, "cases.json": numbered(10)}


def test_skipped_judges_do_not_dilute_a_fall(repo, server):
    bad = [f"c{n}" for n in range(6)]
    repo.commit(judged_files(server) | scores(1, bad=bad))
    repo.write(scores(0.9, bad=bad))
    ran = repo.check()
    assert (ran.code, mean(ran)["change"], mean(ran)["measured"]) == (1, approx(-0.1), 4), ran.text


def test_a_judge_that_was_skipped_on_one_side_invents_no_fall(repo, server):
    repo.commit(judged_files(server, max_drop=0.5) | scores(1, bad=["c0", "c1"]))
    repo.write(scores(1, c0=0.5, c1=0.5, bad=["c2"]))
    ran = repo.check()
    assert (ran.code, mean(ran)["change"]) == (0, 0), ran.text


def test_mending_a_flaky_free_check_on_low_scoring_answers_is_no_fall(repo, server):
    listed = [case(f"c{n}", mustMention=["OK"], checks=[{"judge": "Is it good?"}]) for n in range(30)]
    repo.commit(project(server, listed, judge="chat") | {"prompt.md": "Before"})
    repo.write({"prompt.md": "After"})
    asked = Counter()

    def reply(call):
        if "Criteria" in call.user:
            return json.dumps({"reason": "", "score": 1 if "great" in call.user else 0.6})
        asked[call.system, call.user] += 1
        # Each side gives a case both kinds of answer in turn, but base leaves OK out of the poor one.
        great = (asked[call.system, call.user] + (call.system == "After")) % 2
        return f"{call.user} " + ("OK great" if great else "OK poor" if call.system == "After" else "poor")

    server.script = reply
    ran = repo.check()
    assert ran.code == 0, ran.text


def test_an_accepted_failure_does_not_keep_a_fall_from_the_judge(repo, server):
    repo.commit(judged_files(server) | scores(1))
    accept = [{"suite": "bot", "metric": "format", "reason": "A new format."}]
    repo.write(judged_files(server, accept) | scores(0.6, bad=[f"c{n}" for n in range(10)]))
    ran = repo.check()
    assert (ran.code, "Blocked: quality fell from 1.00 to 0.60" in ran.out) == (1, True), ran.text


def test_scores_alone_need_a_floor_where_there_is_no_base(repo, server):
    repo.commit()
    repo.write(scored_project(server, start=0.6))
    for ran in (repo.run(), repo.check()):
        assert (ran.code, mean(ran)["head"]) == (2, approx(0.6))
        assert "metrics: {quality: {min_mean: 0.8}}" in ran.text
    for floor, code in ((0.6, 0), (0.7, 1)):
        repo.write(scored_config(server, metrics={"quality": {"min_mean": floor}}))
        assert (repo.run().code, repo.check().code) == (code, code)
    repo.write(scores(0.7, c5=0.1))
    ran = same_when_sharded(repo, 2, "run")
    assert "Failed: quality in bot is 0.62, below its floor of 0.7" in ran.out
    assert ran.out.startswith("c5 scores low (quality 0.10) in bot")


def test_a_snapshot_gates_means_and_keeps_only_paid_verdicts(repo, server):
    files = judged_files(server) | scores(1, free=0.9)
    files["evalsieve.yaml"]["suites"]["bot"]["checks"].insert(0, {"json_match": {"free": 0.9}})
    repo.commit(files)
    assert repo.cli("snapshot", "v1", "--samples", 1).code == 0
    (repo.path / ".evalsieve").rename(repo.path.parent / "old store")
    server.calls.clear()
    assert (repo.with_outputs("check", "--against", "v1").code, judged(server)) == (0, [])
    repo.write(scores(0.6, free=0.9))
    ran = repo.with_outputs("check", "--against", "v1")
    assert (ran.code, breaches(ran)) == (1, [("metric", "quality")])


def test_a_providers_drift_in_a_mean_is_reported_since_the_release(repo, server):
    repo.commit(scored_project(server, cases=12))
    assert repo.cli("snapshot", "v1", "--samples", 1).code == 0
    server.script = lambda call: scores(0.6)["prompt.md"]
    ran = repo.with_outputs("check", "--against", "v1")
    assert ran.code == 0, ran.text
    assert "Passed, but quality in bot has fallen from 1.00 to 0.60 since v1" in ran.out


def test_history_shows_a_mean_and_its_drop(repo, server):
    repo.commit(scored_project(server, cases=2))
    assert repo.cli("snapshot", "v1").code == 0
    repo.run("--record")
    repo.commit(scores(0.6))
    ran = repo.run("--record", "--html", repo.path.parent / "report.html")
    assert "quality fell 0.40 in bot. A repository change." in " ".join(ran.out.split())
    (suite,) = json.loads(repo.cli("history", "--json").out)["suites"]
    assert [point["means"] for point in suite["series"][0]["points"]] == [
        {"quality": 1},
        {"quality": approx(0.6)},
    ]
    assert "█▅  " in repo.cli("history").out
    assert (repo.path.parent / "report.html").read_text().count('class="dropped"') == 1


@pytest.mark.parametrize(("level", "code"), [(0.7, 0), (0.45, 1)])
def test_a_noisy_judge_blocks_a_real_fall_and_no_other(repo, server, level, code):
    repo.commit(judged_files(server) | scores(0.7) | {"cases.json": numbered(20)})
    repo.write(scores(level, edited=True))
    noise = random.Random(1)
    script(
        server,
        lambda call: verdict(json.loads(answer_in(call))["all"] + noise.choice([-0.1, 0, 0.1])),
        lambda call: call.system,
    )
    ran = repo.check("--concurrency", 1)
    assert (ran.code, mean(ran)["change"]) == (code, approx(level - 0.7, abs=0.08)), ran.text
