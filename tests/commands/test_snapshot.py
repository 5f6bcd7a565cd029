"""`snapshot`, and `check --against` long after it."""

import json
import shutil
import time

import pytest

from tests.support.model_server import Raw, Say, busy
from tests.support.projects import case, config, project, prompt
from tests.support.repo import Repo
from tests.support.shards import forget, same_when_sharded

CASES = [case(f"c{n}") for n in range(10)]
FILE = "evalsieve-snapshots/v1.json"
RETIRED = Raw(404, {"error": {"message": "The model does not exist", "code": "model_not_found"}})


def without(*lost):
    return prompt(*(c["id"] for c in CASES if c["id"] not in lost))


def release(repo, files, *arguments):
    repo.commit(files)
    assert repo.cli("snapshot", "v1", *arguments).code == 0
    repo.commit()


def against(repo, *arguments):
    return repo.with_outputs("check", "--against", "v1", *arguments)


def squashed(repo):
    """The same files in a repository that has neither the history nor the store."""
    copy = repo.path.parent / "squashed"
    shutil.copytree(repo.path, copy, ignore=shutil.ignore_patterns(".git", ".evalsieve"))
    other = Repo(copy)
    other.commit()
    return other


def statuses(ran):
    return {c["id"]: c["status"] for c in ran.suite()["cases"] if c["status"] != "same"}


def test_changes_that_each_stayed_within_the_threshold_add_up_in_a_later_clone(repo, server, monkeypatch):
    release(repo, project(server, CASES, gate={"max_drop": 0.15}))
    for lost in (["c0"], ["c0", "c1"], ["c0", "c1", "c2"]):
        repo.write({"prompt.md": without(*lost)})
        assert repo.check().code == 0
        repo.commit()
    forget(repo)
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 30 * 86400)
    ran = against(repo)
    assert (ran.code, ran.result["against"]) == (1, "v1")
    assert (ran.suite()["overall"]["base"], ran.suite()["overall"]["head"]) == (1, 0.7)
    assert statuses(ran) == dict.fromkeys(["c0", "c1", "c2"], "regressed")
    assert "v1" in ran.comment.splitlines()[0]
    assert (against(repo).result["calls"]["made"], repo.git("status", "--porcelain")) == (0, "")


@pytest.mark.parametrize("fresh", [(), ("--fresh",)])
def test_an_unchanged_release_costs_one_call_a_case(repo, server, fresh):
    release(repo, project(server, CASES))
    ran = against(repo, *fresh)
    assert (ran.code, ran.result["calls"]["made"], statuses(ran)) == (0, 10, {})


def test_provider_drift_is_shown_in_the_headline_and_blames_no_change(repo, server):
    release(repo, project(server, CASES))
    server.script = lambda call: Say(call.system.replace("<c1>", "").replace("<c2>", ""), model="m-2")
    ran = against(repo)
    assert (ran.code, statuses(ran)) == (0, {"c1": "drifted", "c2": "drifted"})
    assert "drift" in ran.comment.splitlines()[0]
    assert "passed 100% then, and 80% now" in ran.comment
    assert "now come from m-2; at the release, from m" in ran.result["notes"][0]


def test_a_fall_that_does_not_block_is_still_in_the_headline(repo, server):
    release(repo, project(server, CASES, gate={"max_drop": 1}))
    repo.commit({"prompt.md": prompt("c0", "c1")})
    ran = against(repo)
    assert (ran.code, "has fallen from 100% to 20% since" in ran.comment) == (0, True)


def test_drift_does_not_hide_erosion(repo, server):
    release(repo, project(server, CASES))
    server.script = lambda call: call.system.replace("<c1>", "")
    repo.commit({"prompt.md": without("c5")})
    ran = against(repo)
    assert (ran.code, statuses(ran)) == (1, {"c1": "drifted", "c5": "regressed"})


@pytest.mark.parametrize(("lost", "code"), [((), 0), (("c0", "c1", "c2"), 1), (("c0",), 2)])
def test_without_the_commit_each_saved_answer_counts_once(repo, server, lost, code):
    release(repo, project(server, CASES))
    repo.write({"prompt.md": without(*lost) + " New"})
    server.calls.clear()
    ran = against(squashed(repo))
    assert ran.code == code
    assert "is not in this clone" in ran.comment
    assert all("New" in call.system for call in server.calls)
    assert max(c["base"]["samples"] for c in ran.suite()["cases"]) <= 5
    assert ("too few answers to confirm" in ran.comment) == (code == 2)


@pytest.mark.parametrize(("words", "code"), [(["a", "vital"], 0), (["a"], 1)])
def test_without_the_commit_a_critical_case_can_still_be_decided(repo, server, words, code):
    release(repo, project(server, [case("a"), case("vital", critical=True)], gate={"max_drop": 1}))
    repo.write({"prompt.md": prompt(*words) + " New"})
    assert against(squashed(repo)).code == code


def test_a_retired_model_falls_back_on_the_saved_answers(repo, server):
    release(repo, project(server, CASES, model={"model": "old"}))
    repo.commit({"evalsieve.yaml": config(server), "prompt.md": without("c0", "c1", "c2")})
    server.script = lambda call: RETIRED if call.model == "old" else call.system
    ran = against(repo)
    assert (ran.code, ran.suite()["not_compared"]) == (1, None)
    assert "saved answers stand in" in ran.comment


def test_a_key_that_only_the_release_needs(repo, server, monkeypatch):
    monkeypatch.setenv("OLD_KEY", "sk-old-0123456789abcdef")
    server.script = lambda call: f"{call.system} {call.headers.get('authorization')}"
    release(repo, project(server, CASES, model={"api_key_env": "OLD_KEY"}))
    assert "sk-old" not in (repo.path / FILE).read_text()
    monkeypatch.delenv("OLD_KEY")
    repo.commit({"evalsieve.yaml": config(server)})
    ran = against(repo)
    assert (ran.code, "OLD_KEY" in ran.comment) == (0, True)


def test_a_release_that_crashes_today_does_not_pass_for_drift(repo, server):
    release(repo, project(server, CASES))
    repo.commit({"prompt.md": without("c0", "c1", "c2") + " New"})
    overflow = Raw(400, {"error": {"message": "Too long", "code": "context_length_exceeded"}})
    server.script = lambda call: call.system if "New" in call.system else overflow
    assert against(repo).code == 1


def test_an_outage_is_no_verdict(repo, server):
    release(repo, project(server, CASES))
    server.script = lambda call: busy()
    assert against(repo).code == 2


def test_a_python_target_is_run_again_at_the_release(repo):
    code = "def run(text):\n    return {!r}\n"
    suites = {"bot": {"python": "app:run", "cases": "cases.json"}}
    files = {"evalsieve.yaml": {"suites": suites}, "cases.json": CASES, "app.py": code.format(without())}
    release(repo, files, "--concurrency", 1)
    repo.commit({"app.py": code.format(without("c3"))})
    ran = against(repo, "--concurrency", 1)
    assert (ran.code, statuses(ran), ran.result["notes"]) == (1, {"c3": "regressed"}, [])


def judged(server, judge):
    cases = [{"id": word, "input": f"Say {word}", "checks": [{"judge": "Is kind."}]} for word in "abc"]
    models = {"grader": {"provider": "openai", "base_url": server.url, "model": judge}}
    return project(server, cases, models=models, judge="grader")


def test_saved_grades_are_reused_until_the_judge_changes(repo, server):
    scores = {"mild": 1, "harsh": 0}
    server.script = lambda call: (
        json.dumps({"reason": "So.", "score": scores[call.model]}) if call.model in scores else "Hello"
    )
    release(repo, judged(server, "mild"))
    assert json.loads((repo.path / FILE).read_text())["suites"][0]["judges"][0]["model"] == "mild"
    forget(repo)
    assert against(repo).result["calls"]["judge"] == 0

    repo.commit(judged(server, "harsh"))
    ran = against(repo)
    assert (ran.suite()["overall"]["base"], ran.suite()["overall"]["head"]) == (0, 0)
    assert (ran.suite()["judges"][0]["previous"], ran.suite()["judges"][0]["effect"]) == ("mild", -1)


@pytest.mark.parametrize("commit_is_gone", [False, True])
def test_cases_edited_since_are_scored_as_head_has_them(repo, server, commit_is_gone):
    release(repo, project(server, CASES))
    edited = [case("c0", mustMention=["<now>"]), case("c1", input="Other"), case("c2", id="two"), case("new")]
    repo.commit({"cases.json": edited + CASES[4:], "prompt.md": without("c0", "c3") + " <now> <new>"})
    ran = against(squashed(repo) if commit_is_gone else repo)
    assert (ran.code, ran.case("c0")["status"], ran.case("two")["status"]) == (0, "fixed", "same")
    assert (ran.case("new")["base"] is None) == commit_is_gone
    edits = {edit["name"]: edit["kind"] for edit in ran.suite()["edits"]}
    assert edits == {"c0": "edited", "c1": "edited", "two": "renamed", "new": "added", "c3": "removed"}


def test_only_accept_entries_added_since_the_release_count(repo, server):
    old, new = ({"suite": "bot", "case": name, "reason": "Agreed."} for name in ("c0", "c1"))
    outage = {"suite": "bot", "reason": "Revert.", "unchecked": True}
    release(repo, project(server, CASES, accept=[old]))
    repo.commit({"evalsieve.yaml": config(server, accept=[old, new, outage]), "prompt.md": without("c1")})
    ran = against(repo)
    assert (ran.code, ran.suite()["status"]) == (0, "accepted")
    repo.commit({"prompt.md": without("c0", "c1")})
    assert against(repo).code == 1


def test_suites_renamed_added_and_removed_since(repo, server):
    def suite(cases):
        return {"prompt": "prompt.md", "cases": cases}

    files = project(server, CASES, suites={"gone": suite("gone.json")})
    release(repo, files | {"gone.json": [case("c0", input="Gone")], "new.json": [case("c1", input="New")]})
    repo.commit(
        {
            "evalsieve.yaml": config(server)
            | {"suites": {"chat": suite("cases.json"), "new": suite("new.json")}}
        }
    )
    ran = against(repo)
    assert (ran.code, ran.suite("chat")["overall"]["base"]) == (0, 1)
    assert ran.suite("new")["not_compared"] == "the snapshot does not have it."
    assert "gone has been removed" in ran.comment


def test_held_out_answers_reach_neither_the_file_nor_the_result(repo, server):
    server.script = lambda call: f"{call.system} {call.user}"
    files = project(server, CASES, suite={"holdout": "held.json"})
    release(repo, files | {"held.json": [case("c0", id="hidden", input="Say secret")]})
    repo.commit({"prompt.md": without("c0")})
    ran = against(repo)
    assert (ran.suite()["holdout"]["base"], ran.suite()["holdout"]["head"]) == (1, 0)
    assert "secret" not in (repo.path / FILE).read_text() + json.dumps(ran.result) + ran.text


def test_uncommitted_edits_are_not_passed_off_as_the_commit(repo, server):
    repo.commit(project(server, CASES, passing=[]))
    repo.write({"prompt.md": without()})
    assert "No commit holds the files of bot" in repo.cli("snapshot", "v1").out
    repo.commit({"prompt.md": prompt()})
    assert against(repo).code == 1


def test_a_project_without_git_can_be_saved_and_checked(repo, server):
    checks = [
        {"regex": "<c0>"},
        {"not": {"json_schema": {"type": "object"}}},
        {"max_words": 50, "metric": "brief"},
    ]
    repo.write(project(server, CASES, suite={"checks": checks}))
    shutil.rmtree(repo.path / ".git")
    assert repo.cli("snapshot", "v1").code == 0
    assert same_when_sharded(repo, 2, "check", "--against", "v1").code == 0
    repo.write({"prompt.md": without("c0")})
    assert same_when_sharded(repo, 2, "check", "--against", FILE).code == 1


def test_shards_check_against_a_snapshot(repo, server):
    release(repo, project(server, CASES))
    repo.commit({"prompt.md": without("c4")})
    assert same_when_sharded(repo, 3, "check", "--against", "v1").code == 1


def test_nothing_is_saved_from_an_outage_and_nothing_is_replaced_unasked(repo, server):
    release(repo, project(server, CASES))
    assert "--force" in repo.cli("snapshot", "v1").err
    assert "cannot name a snapshot" in repo.cli("snapshot", "../v1").err
    assert "about 50 calls" in repo.cli("snapshot", "v2", "--dry-run", "--fresh").out
    assert "takes 10 to " in against(repo, "--dry-run").out
    server.script = lambda call: busy()
    assert repo.cli("snapshot", "v1", "--force", "--fresh").code == 2
    assert repo.git("status", "--porcelain") == ""


def test_a_snapshot_that_cannot_be_used_is_refused_before_any_call(repo, server):
    release(repo, project(server, CASES))
    saved = json.loads((repo.path / FILE).read_text())
    server.calls.clear()
    assert "v1" in repo.cli("check", "--against", "v11").err
    assert "Give only one" in against(repo, "--base", "main").err
    for content, words in [
        (saved | {"format": 2}, "newer evalsieve"),
        (saved | {"suites": []}, "shares no suite"),
        ("<<<<<<< HEAD", "is not a snapshot"),
    ]:
        repo.write({FILE: content})
        ran = against(repo)
        assert (ran.code, words in ran.err, server.calls) == (2, True, [])


def test_a_service_is_compared_with_its_saved_answers_and_never_with_itself(repo, server):
    suites = {"bot": {"http": {"head": server.url, "base": server.url}, "cases": "cases.json"}}
    server.script = lambda call: Raw(200, without().encode())
    release(repo, {"evalsieve.yaml": {"suites": suites}, "cases.json": CASES}, "--samples", 11)
    server.script = lambda call: Raw(200, without("c3").encode())
    ran = against(repo)
    assert (ran.code, statuses(ran)) == (1, {"c3": "regressed"})


def test_an_entry_from_before_the_release_is_not_revived_by_a_rename(repo, server):
    entry = {"suite": "bot", "reason": "Long ago."}
    release(repo, project(server, CASES, accept=[entry]))
    renamed = config(server, accept=[entry | {"suite": "helper"}])
    renamed["suites"] = {"helper": renamed["suites"]["bot"]}
    repo.commit({"evalsieve.yaml": renamed, "prompt.md": without("c0")})
    assert against(repo).code == 1


def test_a_name_that_against_would_take_for_a_path_is_refused(repo, server):
    repo.commit(project(server, CASES))
    ran = repo.cli("snapshot", "v1.json")
    assert (ran.code, "Leave out .json" in ran.err, server.calls) == (2, True, [])


def test_a_snapshot_is_no_consumer_of_a_file_that_an_answer_names(repo, server):
    server.script = lambda call: "prompt.md"
    release(repo, project(server, [{"id": "a", "input": "Which file?", "mustMention": ["prompt.md"]}]))
    ran = repo.cli("affected", "prompt.md")
    assert (ran.code, FILE in ran.out) == (0, False)


def test_a_snapshot_that_could_not_be_read_back_is_not_written(repo, server, monkeypatch):
    monkeypatch.setattr("evalsieve.limits.FILE_BYTES", 5000)
    repo.commit(project(server, CASES))
    ran = repo.cli("snapshot", "v1")
    assert (ran.code, "fewer --samples" in ran.text, (repo.path / FILE).exists()) == (2, True, False)
