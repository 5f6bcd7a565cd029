"""A service's answers are replayed only for the version that gave them."""

import pytest

from tests.support.judges import cases, judge_config
from tests.support.model_server import Raw
from tests.support.projects import case
from tests.support.shards import merge, run_shards, same_when_sharded

GOOD, BAD = "<a> <b> <c> <d>", "Sorry"


def config(server, version="X-Release", **keys):
    http = {side: f"{server.url}/{side}" for side in ("base", "head")} | {"version": version}
    suite = {"http": http, "cases": "c.json", "max_latency_increase": None, **keys}
    return {"evalsieve.yaml": {"suites": {"bot": suite}}}


def start(repo, server, **keys):
    repo.commit({**config(server, **keys), "c.json": list(map(case, "abcd")), "src/app.txt": "old"})
    repo.write({"src/app.txt": "new"})


def deploy(server, version, answer=GOOD):
    def script(call):
        sent, said = ("v1", GOOD) if call.path.endswith("base") else (version, answer)
        return Raw(200, {"output": said}, {"x-release": sent} if sent else {})

    server.script = script
    server.calls.clear()


def test_without_a_version_a_pass_from_before_the_deployment_is_not_replayed(repo, server):
    start(repo, server, version=None)
    deploy(server, None)
    assert repo.check().code == 0
    deploy(server, None, BAD)
    assert repo.check().code == 1


def test_a_version_is_replayed_for_one_call_a_side_until_it_changes(repo, server):
    start(repo, server)
    deploy(server, "v2")
    assert repo.check().code == 0
    deploy(server, "v2")
    assert (repo.check().code, len(server.calls)) == (0, 2)
    deploy(server, "v3", BAD)
    assert repo.check().code == 1


def test_answers_stored_without_a_version_are_not_taken_for_any(repo, server):
    start(repo, server, version=None)
    deploy(server, "v2")
    assert repo.run().code == 0
    repo.write(config(server))
    deploy(server, "v2", BAD)
    assert repo.run().code == 1


@pytest.mark.parametrize("keys", [{}, {"uses": ["src"]}])
def test_a_head_that_is_not_deployed_yet_is_exit_2(repo, server, keys):
    start(repo, server, **keys)
    deploy(server, "v1")
    ran = repo.check()
    assert (ran.code, len(server.calls)) == (2, 2) and "src/app.txt is not deployed yet" in ran.suite()[
        "error"
    ]


def test_it_is_found_out_even_if_the_first_case_is_refused(repo, server):
    start(repo, server)
    deploy(server, "v1")
    usual = server.script
    server.script = lambda call: Raw(422, b"No") if call.body["id"] == "a" else usual(call)
    assert "not deployed yet" in repo.check().suite()["error"]


@pytest.mark.parametrize("adds_uses", [False, True])
def test_a_change_that_needs_no_deployment_passes(repo, server, adds_uses):
    start(repo, server)
    repo.write(
        {"src/app.txt": "old", "README.md": "Hello", "c.json": [*map(case, "abcd"), case("a", id="e")]}
    )
    if adds_uses:
        repo.write({**config(server, uses=["src"]), "docs/guide.md": "Hello"})
    deploy(server, "v1")
    assert repo.check("--all").code == 0


def test_a_version_that_changes_during_the_run_is_exit_2(repo, server):
    start(repo, server)
    server.script = lambda call: Raw(200, {"output": GOOD}, {"X-Release": f"v{len(server.calls) // 3}"})
    ran = repo.run("--concurrency", 1)
    assert ran.code == 2 and "changed from version v0 to v1" in ran.suite()["error"]


def test_a_missing_header_and_a_variable_for_a_header_are_exit_2(repo, server):
    start(repo, server)
    deploy(server, None)
    assert "sent no X-Release header" in repo.check().suite()["error"]
    repo.write(config(server, version="$GITHUB_SHA"))
    ran = repo.check()
    assert ran.code == 2 and "response header" in ran.text


@pytest.mark.parametrize("version", [None, "X-Release"])
def test_shards_agree_with_one_run(repo, server, version):
    start(repo, server, version=version)
    deploy(server, "v2")
    assert same_when_sharded(repo, 2, "check", "--base", "main").code == 0


def test_shards_that_saw_different_versions_do_not_merge(repo, server):
    start(repo, server)
    files = []
    for number in (1, 2):
        deploy(server, f"v{number + 1}")
        files += run_shards(repo, 2, "check", "--base", "main", numbers=[number])
    ran = merge(repo, files)
    assert ran.code == 2 and "v2 on head, v3 on head" in ran.suite()["error"]


@pytest.mark.parametrize("version", [None, "X-Release"])
def test_calibrate_and_snapshots_work(repo, server, version):
    start(repo, server, version=version)
    repo.commit()
    deploy(server, "v2")
    assert repo.cli("calibrate", "--runs", 3).code == repo.cli("snapshot", "one", "--samples", 11).code == 0
    assert repo.with_outputs("check", "--against", "one").code == 0
    deploy(server, "v3", BAD)
    assert repo.with_outputs("check", "--against", "one").code == 1


def test_answers_can_be_picked_for_labelling(repo, server):
    settings = judge_config(server) | config(server, version=None)["evalsieve.yaml"]
    repo.commit({"evalsieve.yaml": settings, "c.json": cases(3)})
    deploy(server, "v2")
    ran = repo.cli("judge", "label", "--count", 3, feed="p\np\np\n")
    assert ran.code == 0 and (repo.path / "evals/judge-labels.jsonl").read_text().count(GOOD) == 3, ran.text


def test_without_a_version_the_headline_says_that_head_may_not_be_deployed(repo, server):
    start(repo, server, version=None)
    deploy(server, None)
    assert "may not have been deployed" in repo.check().comment.partition("###")[2].splitlines()[0]
    repo.write({"src/app.txt": "old", "c.json": [*map(case, "abcd"), case("a", id="e")]})
    assert repo.check().suite()["caveats"] == []


@pytest.mark.parametrize("version", [None, "X-Release"])
def test_a_header_that_names_a_commit_shows_which_is_deployed(repo, server, version):
    start(repo, server, version=version)
    base = repo.git("rev-parse", "HEAD")
    repo.git("switch", "-qc", "change")
    earlier, latest = repo.commit(), repo.commit({"src/app.txt": "newer"})
    repo.commit({"README.md": "Needs no deployment"})
    for stale in (base, f"app@{earlier[:12]}"):
        deploy(server, stale)
        ran = repo.check()
        assert ran.code == 2 and "src/app.txt is not deployed yet" in ran.suite()["error"]
    deploy(server, latest)
    ran = repo.check()
    assert (ran.code, ran.suite()["caveats"]) == (0, [])


@pytest.mark.parametrize("target", [{}, {"http": None, "command": "cat src/said"}])
def test_only_uses_skips_what_cannot_be_traced_and_the_headline_says_so(repo, server, target):
    deploy(server, "v2")
    for uses, status in (([], "pass"), (["src"], "skipped")):
        start(repo, server, uses=uses, **target)
        repo.commit({"src/said": GOOD})
        repo.write({"lib/words.txt": status})
        ran = repo.check()
        assert (ran.code, ran.suite()["status"]) == (0, status)
        assert ("depend only on its uses list" in ran.comment) == bool(uses)
