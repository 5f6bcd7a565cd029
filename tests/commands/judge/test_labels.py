"""`judge label` and `judge calibrate`, and the agreement that the comment shows."""

import json
import shutil

import pytest

from tests.support.judges import (
    CRITERIA,
    answer_in,
    cases,
    fair,
    judge_config,
    judged,
    judged_project,
    script,
    verdict,
)
from tests.support.model_server import Say, busy

LABELS = "evals/judge-labels.jsonl"


def labels(repo):
    return [json.loads(line) for line in (repo.path / LABELS).read_text(encoding="utf-8").splitlines()]


def labelled(repo, server, **keys):
    """Ten labels, of which the fair judge gets one wrong: a false pass."""
    rows = [f"c0,kind {n},pass" for n in range(6)] + [f"c1,rude {n},fail" for n in range(3)] + ["c1,sly,fail"]
    repo.write(judged_project(server, cases(2), **keys) | {"in.csv": "\n".join(["case,answer,label", *rows])})
    assert repo.cli("judge", "label", "--import", "in.csv").code == 0
    repo.commit()


def calibrate(repo, *arguments):
    ran = repo.cli("judge", "calibrate", *arguments, "--json", "../found.json")
    ran.result = json.loads((repo.path.parent / "found.json").read_bytes())
    return ran


def test_labelling_is_blind_and_resumes_and_never_shows_a_held_out_case(repo, server):
    held_out = [{"id": "secret", "input": "Hidden", "checks": [{"judge": CRITERIA}]}]
    repo.write(judged_project(server, cases(4), suite={"holdout": "held.json"}) | {"held.json": held_out})
    repo.run("--samples", 1)
    server.calls.clear()
    ran = repo.cli("judge", "label", "--count", 4, feed="p\nwhat\nf\nu\nfail\ns\nq\n")
    assert (ran.code, server.calls) == (0, [])
    assert [label["label"] for label in labels(repo)] == ["pass", "fail"]
    assert CRITERIA in ran.out and "It is polite" not in ran.out and "0.9" not in ran.out
    rest = repo.cli("judge", "label", feed="p\n" * 9)
    assert sorted(label["case"] for label in labels(repo)) == ["c0", "c1", "c2", "c3"]
    assert "Hidden" not in ran.out + rest.out and not judged(server)
    assert "No new answer" in repo.cli("judge", "label").out


def test_labelling_draws_only_what_it_needs_and_only_what_the_judge_would_see(repo, server):
    listed = cases(30)
    repo.write(judged_project(server, listed))
    script(server, target=lambda call: f"\x1b[2J{call.user}\n::error::x")
    ran = repo.cli("judge", "label", "--count", 3, feed="p\n")
    assert (len(server.calls), len(labels(repo))) == (3, 1)
    assert "\x1b" not in ran.out and "::error" not in ran.out
    repo.write({"cases.json": cases(2, mustMention=["absent"])})
    assert "No new answer" in repo.cli("judge", "label").out


def test_a_label_is_on_disk_before_the_next_question(repo, server):
    repo.write(judged_project(server, cases(3)))
    with repo.spawn("judge", "label", stdin=-1) as process:
        process.stdin.write("f\n")
        process.stdin.flush()
        assert any("2 of 3" in line for line in process.stdout)
        process.kill()
    assert [label["label"] for label in labels(repo)] == ["fail"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_labels_come_from_a_spreadsheet_as_it_was_saved(repo, server, encoding):
    sheet = (
        'My labels\r\n\r\nCase ID;Output;Human label;Who\r\nc0;"Grüße; danke\r\nfür alles";TRUE;me\r\n;;;\r\n'
    )
    sheet += "c1;Nein, das wäre zu spät;No;me\r\nc1;later;;\r\n"
    repo.write(judged_project(server, cases(2)) | {"in.csv": sheet.encode(encoding)})
    for _ in range(2):
        ran = repo.cli("judge", "label", "--import", "in.csv")
        assert [
            (label["case"], label["input"], label["answer"], label["label"]) for label in labels(repo)
        ] == [
            ("c0", "Q0", "Grüße; danke\nfür alles", "pass"),
            ("c1", "Q1", "Nein, das wäre zu spät", "fail"),
        ]
    assert "passed over 1" in ran.out


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("c0,a,pass\nc0,b,maybe", "line 3: the label 'maybe'"),
        ("c0,a,pass\nc00,b,pass", "Did you mean `c0`"),
        ("c0,a,pass\nc0,a,fail", "other label"),
        ("c0,a,pass\nsecret,a,fail", "held out"),
        ("c0,a,", "no labels"),
    ],
)
def test_a_bad_sheet_imports_nothing(repo, server, rows, said):
    held_out = [{"id": "secret", "input": "Hidden", "checks": [{"judge": CRITERIA}]}]
    repo.write(judged_project(server, cases(2), suite={"holdout": "held.json"}) | {"held.json": held_out})
    repo.write({"in.csv": f"id,answer,label\n{rows}\n"})
    ran = repo.cli("judge", "label", "--import", "in.csv")
    assert ran.code == 2 and said in ran.err
    assert not (repo.path / LABELS).exists()


def test_calibration_reports_the_figures_and_the_disagreements(repo, server):
    labelled(repo, server)
    script(server, lambda call: verdict(0.6, "Sounds fine.") if "sly" in answer_in(call) else fair(call))
    ran = calibrate(repo)
    (judge,) = ran.result["judges"]
    assert (ran.code, judge["agreement"]["rate"], len(server.calls)) == (0, 0.9, 10)
    assert judge["kappa"] == pytest.approx(36 / 46)
    assert (judge["false_pass"]["rate"], judge["false_pass"]["of"], judge["false_fail"]["rate"]) == (
        0.25,
        4,
        0,
    )
    assert (judge["best_min_score"], judge["best_agreement"]) == (0.8, 1)
    assert [row["answer"] for row in judge["disagreements"]] == ["sly"]
    assert "false pass" in ran.out and "Sounds fine." in ran.out and "min_score is 0.8" in ran.out
    assert (calibrate(repo, "--min-agreement", 0.9).code, calibrate(repo, "--min-agreement", 0.91).code) == (
        0,
        1,
    )


def test_a_nightly_calibration_catches_a_judge_that_changed_behind_its_name(repo, server):
    labelled(repo, server)
    assert calibrate(repo).code == 0
    script(server, lambda call: verdict(1))
    ran = calibrate(repo)
    assert (ran.code, ran.result["verdict"]) == (1, "fail")
    assert "last measured at 90%" in ran.out


def test_no_labels_or_an_outage_is_exit_2_and_keeps_the_record(repo, server):
    repo.write(judged_project(server, cases(2)))
    assert calibrate(repo).code == 2
    labelled(repo, server)
    calibrate(repo)
    repo.commit()
    for reply in (busy(), "Looks fine."):
        script(server, lambda call, reply=reply: reply if "sly" in answer_in(call) else fair(call))
        ran = calibrate(repo)
        assert (ran.code, ran.result["verdict"], repo.git("status", "--porcelain")) == (2, "error", "")


def test_under_not_a_label_says_whether_the_check_should_pass(repo, server):
    sheet = "case,answer,label\nc0,rude,pass\nc0,kind,fail\nc0,sly and rude,fail\n"
    listed = cases(1, {"not": {"judge": CRITERIA}})
    repo.write(
        judged_project(server, listed, judge={"model": "grader", "labels": "l.csv"}) | {"l.csv": sheet}
    )
    ran = calibrate(repo)
    (judge,) = ran.result["judges"]
    assert (ran.code, judge["false_pass"]["rate"], judge["false_fail"]["rate"]) == (1, 0.5, 0)
    assert repo.cli("judge", "label").code == 2


def test_labels_follow_a_reworded_rubric_and_outlive_their_case(repo, server):
    labelled(repo, server)
    repo.write({"cases.json": cases(1, {"judge": "Is courteous."})})
    ran = calibrate(repo)
    asked = sorted(call.user.rpartition("Criteria: ")[2] for call in judged(server))
    assert asked == ["Is courteous."] * 6 + [CRITERIA] * 4
    assert "earlier wording" in ran.out


def test_a_case_that_became_held_out_is_left_out(repo, server):
    labelled(repo, server)
    repo.write(judged_project(server, cases(1), suite={"holdout": "held.json"}) | {"held.json": cases(2)[1:]})
    ran = calibrate(repo)
    assert ran.result["judges"][0]["labels"] == 6
    assert "sly" not in ran.out and "every label is pass" in ran.out


def test_the_comment_shows_agreement_on_a_cold_cache(repo, server):
    labelled(repo, server)
    calibrate(repo)
    repo.commit()
    calibrate(repo)
    assert repo.git("status", "--porcelain") == ""
    shutil.rmtree(repo.path / ".evalsieve")
    crlf = (repo.path / LABELS).read_bytes().replace(b"\n", b"\r\n")
    repo.write({"prompt.md": "gentle", LABELS: crlf})
    assert "90% agreement with 10 labels" in repo.check().comment
    assert "90% agreement with 10 labels" in repo.run().comment


@pytest.mark.parametrize(
    "change", ["params", "rubric", "cutoff", "labels", "answered as", "record", "bad labels"]
)
def test_a_stale_measurement_is_not_shown(repo, server, change):
    labelled(repo, server)
    calibrate(repo)
    repo.commit()
    text = (repo.path / LABELS).read_text()
    edits = {
        "params": {"evalsieve.yaml": judge_config(server, {"params": {"temperature": 1}})},
        "rubric": {"cases.json": cases(2, {"judge": "Is courteous."})},
        "cutoff": {"cases.json": cases(2, {"judge": CRITERIA, "min_score": 0.8})},
        "labels": {LABELS: text.replace('"pass"', '"fail"', 1)},
        "record": {"evals/judge-labels.agreement": "<<<<<<< HEAD"},
        "bad labels": {LABELS: text + "<<<<<<< HEAD"},
    }
    repo.write({"prompt.md": "gentle"} | edits.get(change, {}))
    if change == "answered as":
        script(server, lambda call: Say(fair(call), model="judge-1-june"))
    ran = repo.check()
    assert ran.code == 0 and "not calibrated" in ran.comment


def test_a_label_outlives_a_case_that_has_only_variables(repo, server):
    only_variables = {"id": "v", "vars": {"topic": "tea"}, "checks": [{"judge": CRITERIA}]}
    prompt = [{"role": "user", "content": "Write about {{ topic }}."}]
    files = {"p.json": prompt, "in.csv": "case,answer,label\nv,kind,pass"}
    repo.write(judged_project(server, [only_variables], suite={"prompt": "p.json"}) | files)
    assert repo.cli("judge", "label", "--import", "in.csv").code == 0
    repo.write(judged_project(server, cases(1)))
    ran = repo.cli("judge", "calibrate")
    assert ran.code == 0, ran.text


def test_a_label_keeps_the_turns_that_its_answer_followed(repo, server):
    repo.write(judged_project(server, cases(1, turns=["And tea?"])))
    repo.write({"in.csv": "case,answer,label\nc0,kind,pass"})
    assert repo.cli("judge", "label", "--import", "in.csv").code == 0
    repo.write({"cases.json": cases(1, turns=["And coffee?"])})
    assert repo.cli("judge", "calibrate").code == 0
    assert "And tea?" in judged(server)[-1].user
