"""`run --record` and `history`: what moved, and why."""

import json
import random

import pytest

from tests.support.model_server import Say, busy
from tests.support.projects import case, config, project, prompt
from tests.support.shards import forget, merge, run_shards

CASES = [case(f"c{n}", tags=["refunds" if n < 2 else "faq"]) for n in range(6)]


def without(*lost):
    return prompt(*(c["id"] for c in CASES if c["id"] not in lost))


def history(repo, *arguments):
    return json.loads(repo.cli("history", "--json", *arguments).out)


def bot(repo):
    return next(suite for suite in history(repo)["suites"] if suite["name"] == "bot")


@pytest.fixture
def recorded(repo, server):
    other = {"other": {"prompt": "other.md", "cases": "other.json"}}
    repo.commit(project(server, CASES, suites=other) | {"other.md": "<x>", "other.json": [case("x")]})
    assert repo.run("--record").code == 0


def test_a_drop_names_the_commits_that_reached_its_suite(repo, recorded):
    readme, other = repo.commit({"README.md": "Docs"}), repo.commit({"other.md": "<x> too"})
    guilty = repo.commit({"prompt.md": without("c0")})
    repo.commit({"README.md": "More"})
    assert repo.run("--record").code == 1
    forget(repo)
    suite = bot(repo)
    quality = {series["name"]: [point["quality"] for point in series["points"]] for series in suite["series"]}
    assert quality == {"bot": [1, 5 / 6], "faq": [1, 1], "refunds": [1, 0.5]}
    (drop,) = suite["drops"]
    assert (drop["cause"], dict(drop["slices"])["refunds"]) == ("repository", -0.5)
    assert [(one["commit"], one["through"]) for one in drop["commits"]] == [(guilty, "prompt.md")]
    shown = repo.cli("history").out
    assert "bot / refunds fell 50 points" in shown
    assert "█▅" in shown
    assert [commit[:7] in shown for commit in (guilty, readme, other)] == [True, False, False]


@pytest.mark.parametrize("between", [None, {"README.md": "Docs"}])
def test_the_same_requests_faring_worse_is_the_providers_drift(repo, server, recorded, between):
    if between:
        repo.commit(between)
    server.script = lambda call: Say(call.system.replace("<c3>", ""), model="m-2")
    repo.run("--record")
    suite = bot(repo)
    assert [drop["cause"] for drop in suite["drops"]] == ["provider"]
    assert [(c["kind"], c["before"], c["after"]) for c in suite["changes"]] == [("model", "m", "m (m-2)")]
    assert "Provider drift" in repo.cli("history").out


def test_an_uncommitted_edit_is_not_blamed_on_the_provider(repo, recorded):
    repo.write({"prompt.md": without("c0")})
    repo.run("--record")
    assert [drop["cause"] for drop in bot(repo)["drops"]] == ["repository"]
    assert "uncommitted edits" in repo.cli("history").out


def test_harder_cases_are_marked_but_are_no_drop(repo, recorded):
    repo.commit({"cases.json": [case("c0", mustMention=["<more>"]), *CASES[1:], case("new")]})
    repo.run("--record")
    assert ([c["kind"] for c in bot(repo)["changes"]], bot(repo)["drops"]) == (["evals"], [])


def test_a_new_judge_is_marked_and_suspected(repo, server):
    def judged_by(judge):
        models = {"grader": {"provider": "openai", "base_url": server.url, "model": judge}}
        cases = [{"id": "a", "input": "Hi", "checks": [{"judge": "Is kind."}]}]
        return project(server, cases, models=models, judge="grader")

    server.script = lambda call: json.dumps({"reason": "So.", "score": int(call.model == "mild")})
    for judge in ("mild", "harsh"):
        repo.commit(judged_by(judge))
        repo.run("--record")
    drops = [(drop["metric"], drop["cause"]) for drop in bot(repo)["drops"]]
    assert drops == [(None, "judge"), ("judge", "judge")]
    assert "The judge changed from mild to harsh." in repo.cli("history").out


def test_noise_is_no_drop_but_a_collapse_in_it_is(repo, server):
    repo.commit(project(server, [case(f"c{n}") for n in range(20)]))
    dice = random.Random(1)
    for rate in (0.7, 0.7, 0.7, 0.7, 0.2):
        server.script = lambda call, rate=rate: call.system if dice.random() < rate else "No"
        repo.run("--record", "--concurrency", 1)
    assert [drop["run"] for drop in bot(repo)["drops"]] == [4]


def test_runs_that_decide_nothing_are_not_recorded(repo, server, recorded):
    assert repo.run("--record", "--dry-run").code == 0
    assert repo.run("--record", "--tier", "fast").code == 2
    server.script = lambda call: busy() if call.user == "Say c4" else call.system
    ran = repo.run("--record")
    assert (ran.code, "was not recorded" in ran.out) == (2, True)
    assert len(history(repo)["runs"]) == 1


def test_recording_without_a_commit_is_refused_before_any_call(repo, server):
    repo.write(project(server, CASES))
    assert (repo.run("--record").code, server.calls) == (2, [])
    assert "No run is recorded" in repo.cli("history").out


def test_a_run_of_one_suite_leaves_a_gap_in_the_others(repo, recorded):
    repo.run("--record", "other")
    assert [point and point["quality"] for point in bot(repo)["series"][0]["points"]] == [1, None]
    assert [suite["name"] for suite in history(repo, "other", "--last", 1)["suites"]] == ["other"]
    assert "bot / faq  " in repo.cli("history", "bot").out
    assert repo.cli("history", "bott").code == 2


def test_a_record_holds_no_text_of_a_case_and_nothing_of_a_held_out_one(repo, server):
    repo.commit(project(server, CASES, suite={"holdout": "held.json"}) | {"held.json": [case("secret")]})
    repo.run("--record")
    assert bot(repo)["series"][-1]["kind"] == "holdout"
    kept = repo.git("log", "-p", "evalsieve-history")
    assert ("c0" in kept, "Say" in kept, "secret" in kept) == (True, False, False)


def test_merged_shards_are_recorded_as_one_run(repo, server, recorded):
    assert "cannot be recorded" in repo.run("--record", "--shard", "1/2").err
    assert "run --fresh" in repo.cli("merge", "--record", *run_shards(repo, 2, "run")).err
    server.script = lambda call: call.system.replace("<c3>", "")
    shards = run_shards(repo, 2, "run", "--fresh")
    assert repo.cli("merge", "--record", *shards).code == merge(repo, shards).code == 1
    assert [drop["cause"] for drop in bot(repo)["drops"]] == ["provider"]


def test_the_report_shows_the_history_and_keeps_text_inert(repo, server, recorded):
    repo.write({"prompt.md": without("c0"), "evalsieve.yaml": config(server, model={"model": "<b>m"})})
    repo.git("commit", "-am", "<script>alert(1)</script> \x1b[31m")
    ran = repo.run("--record", "--html", repo.path.parent / "report.html")
    page = (repo.path.parent / "report.html").read_text(encoding="utf-8")
    assert "A repository change" in ran.comment
    assert 'id="history"' in page
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>alert" not in page
    assert "<b>m" not in page.partition('id="data"')[0]
    assert "\x1b" not in repo.cli("history").out
