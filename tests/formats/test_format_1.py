"""Files written by release 0.1.0 still open, whole. format-1/README.md says how they were made."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import pytest

from tests.formats import model

FILES = Path(__file__).parent / "format-1"
CASES = [
    *("refund-window", "return-window", "shipping", "hours", "status", "password"),
    *("where-is-my-order", "refund-email", "shipping-email"),
]
BROKEN = {"refund-window", "return-window", "refund-email"}
AGREEMENT = "88% agreement with 8 labels, κ 0.75"


@pytest.fixture
def shop(repo, server):
    """The stored repository, on main, with the scripted model behind its fixed URL."""
    stream = (FILES / "repository.fast-export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.path, input=stream, check=True)
    repo.git("reset", "-q", "--hard", "main")
    server.script = model.reply
    with mock.patch.dict(os.environ, model.environment(server, os.environ), clear=True):
        yield repo


def restore_store(repo):
    """Entries expire after 7 days, so all are moved forward together, which keeps their order."""
    (repo.path / ".evalsieve").mkdir()
    (repo.path / ".evalsieve/.gitignore").write_text("*\n")
    path = shutil.copy(FILES / "store.sqlite", repo.path / ".evalsieve")
    tables = ("answers", "comparisons", "verdicts", "memos")
    with closing(sqlite3.connect(path)) as db, db:
        newest = max(db.execute(f"SELECT max(created) FROM {table}").fetchone()[0] for table in tables)
        for table in tables:
            db.execute(f"UPDATE {table} SET created = created + ?", (time.time() - 60 - newest,))


def stored(name):
    return json.loads((FILES / name).read_bytes())


def statuses(result):
    return {case["id"]: case["status"] for suite in result["suites"] for case in suite["cases"]}


def rates(result):
    return {
        (suite["name"], piece["name"]): (piece.get("base"), piece["head"])
        for suite in result["suites"]
        for piece in [suite["overall"], *suite["slices"], suite.get("holdout")]
        if piece
    }


def grading_calls(server):
    return [call for call in server.calls if call.model in (model.JUDGE, model.EMBEDDER)]


def without(new, old):
    """`new`, less the keys that `old` lacks at any depth: a later release may add keys."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without, new, old))
    return new


def test_the_store_carries_a_blocked_check(shop, server):
    """This release's gate may ask for further samples, but it pays for none of the stored ones again."""
    shop.git("switch", "-q", "harmful")
    restore_store(shop)
    ran = shop.check()
    own_calls = len(server.calls) - sum(search["calls"] for search in ran.result["blame_searches"])
    assert ran.code == 1 and ran.result["calls"]["reused"] > 2 * own_calls, ran.text
    assert statuses(ran.result) == statuses(stored("check.json"))
    assert {name for name, status in statuses(ran.result).items() if status == "regressed"} == BROKEN
    assert rates(ran.result) == rates(stored("check.json"))


def test_the_store_replays_a_run(shop, server):
    restore_store(shop)
    ran = shop.run()
    assert (ran.code, len(server.calls), ran.result["calls"]["made"]) == (0, 0, 0), ran.text
    assert statuses(ran.result) == statuses(stored("run.json"))
    assert rates(ran.result) == rates(stored("run.json"))


def test_cache_counts_every_entry_of_the_store(shop):
    restore_store(shop)
    rows = [line.split()[:3] for line in shop.cli("cache").out.splitlines()]
    for table, count in {"answers": 82, "comparisons": 11, "verdicts": 19, "memos": 2}.items():
        assert [table, str(count), "0"] in rows


@pytest.mark.parametrize("name", ["check.json", "run.json"])
def test_a_result_loses_nothing_when_it_is_read(repo, name):
    assert repo.cli("report", FILES / name, "--json", "again.json").code == 0
    assert without(json.loads((repo.path / "again.json").read_bytes()), stored(name)) == stored(name)


def render(repo, name):
    """A stored result in the terminal, as a comment and as a page, and the tests of its JUnit file."""
    terminal = repo.cli("report", FILES / name)
    files = repo.cli("report", FILES / name, "--markdown", "r.md", "--html", "r.html", "--junit", "r.xml")
    assert (terminal.code, files.code) == (0, 0)
    comment, page = ((repo.path / file).read_text(encoding="utf-8") for file in ("r.md", "r.html"))
    tests = ElementTree.parse(repo.path / "r.xml").iter("testcase")
    failed = {test.get("name"): test.find("failure") is not None for test in tests}
    return " ".join(terminal.out.split()), comment, page, failed


def test_the_result_of_a_check_renders_in_every_format(repo):
    terminal, comment, page, failed = render(repo, "check.json")
    for text in (terminal, comment, page):
        assert "71 calls (14 to the judge), 51 reused" in text
        assert AGREEMENT in text
        assert "You have 14 days to ask for a refund." in text
        assert "Dear customer, You have 30 days to ask for a refund." in text
    assert "Blocked: critical case refund-window now fails in support" in terminal
    assert "FAIL support, all cases 6 100% 67% −33 −3" in terminal
    assert "return-window now fails (base 5/5, now 0/3)" in terminal
    assert "| ❌ | `email`, all cases | 2 | 100% | 50% | **−50** | −3 |" in comment
    assert "held out (never blocks) | 2 | 100% | 50% | −50 |" in comment
    assert "edited case `hours` (checks)" in comment
    assert "`prompts/policy.md` → `app/email.py` → suite `email` got worse" in comment
    assert "lookup_order" in page
    assert {name: failed[f"case {name}"] for name in CASES} == {name: name in BROKEN for name in CASES}
    assert failed["verdict"]


def test_the_result_of_a_run_renders_in_every_format(repo):
    terminal, comment, page, failed = render(repo, "run.json")
    for text in (terminal, comment, page):
        assert "9 of 9 cases" in text
        assert "refusals 17%" in text
        assert "38 calls (5 to the judge), 1 reused" in text
    assert "| ✅ | `support`, all cases | 6 | 100% | 90% |" in comment
    for name in CASES:
        assert f"ok ... {name}" in terminal
        assert name in page
        assert f"case {name}" in failed
    assert not any(failed.values())


def test_the_snapshot_matches_every_case_and_keeps_its_grades(shop, server):
    def reworded(call):
        """Answers drawn today differ from the saved ones, so the judge's calls show which it was asked about."""
        reply = model.reply(call)
        judged = call.model == "chat-1" and any(
            word in call.user for word in ("refund", "return", "shipping")
        )
        return f"{reply} Thanks." if judged else reply

    server.script = reworded
    ran = shop.with_outputs("check", "--against", "v1")
    assert ran.code == 0, ran.text
    assert statuses(ran.result) == dict.fromkeys(CASES, "same")
    assert "Evals changed" not in ran.comment
    assert ran.comment.count("passed 100% then, and 100% now") == 3
    assert ran.case("where-is-my-order", "agent")["base"]["records"][0]["answer"]["tool_calls"]
    asked = grading_calls(server)
    assert {call.model for call in asked} == {model.JUDGE, model.EMBEDDER}
    assert all("Thanks." in json.dumps(call.body) for call in asked)


def test_the_snapshot_blocks_a_harmful_change(shop):
    shop.git("checkout", "harmful", "--", "prompts")
    ran = shop.with_outputs("check", "--against", "v1")
    assert ran.code == 1, ran.text
    assert {name for name, status in statuses(ran.result).items() if status == "regressed"} == BROKEN


def test_history_shows_every_run_and_the_drop(shop):
    history = json.loads(shop.cli("history", "--json").out)
    suites = {suite["name"]: suite for suite in history["suites"]}
    quality = {
        (name, series["name"]): [round(point["quality"], 2) for point in series["points"]]
        for name, suite in suites.items()
        for series in suite["series"]
    }
    steady = {name: [1, 1, 1, 1] for name in rates(stored("run.json"))}
    assert quality == steady | {
        ("support", "support"): [1, 1, 0.83, 1],
        ("support", "shipping"): [1, 1, 0, 1],
    }
    assert [(drop["run"], drop["cause"]) for suite in suites.values() for drop in suite["drops"]] == [
        (2, "provider")
    ]
    assert "support / shipping fell 100 points and support fell 17 points" in shop.cli("history").out


def test_a_new_record_continues_the_history(shop, server):
    """With every case broken, each is seen to fall, and its request is seen to be the one sent before."""
    shop.commit({"README.md": "A commit that reaches no suite."})
    server.script = lambda call: model.reply(call) if call.model in (model.JUDGE, model.EMBEDDER) else "Hm."
    assert shop.run("--record").code == 1
    history = json.loads(shop.cli("history", "--json").out)
    assert len(history["runs"]) == 5
    for suite in history["suites"]:
        drop = suite["drops"][-1]
        assert (drop["run"], drop["cause"]) == (4, "provider")
        assert [None, -1] in drop["slices"]


def test_a_new_record_reports_no_change_of_evals_model_or_judge(shop):
    assert shop.run("--record").code == 0
    history = json.loads(shop.cli("history", "--json").out)
    assert len(history["runs"]) == 5
    assert [suite["changes"] for suite in history["suites"]] == [[], [], []]


def test_every_label_is_read(shop, server):
    ran = shop.cli("judge", "calibrate", "--json")
    (judge,) = json.loads(ran.out)["judges"]
    assert (ran.code, judge["labels"], len(server.calls)) == (0, 8, 8)
    assert (judge["agreement"]["rate"], judge["kappa"], judge["false_pass"]["of"]) == (0.875, 0.75, 4)
    assert [wrong["answer"] for wrong in judge["disagreements"]] == ["You have a year."]


def test_the_agreement_file_reaches_the_comment(shop):
    assert AGREEMENT in shop.run().comment
    shop.write({"evals/judge-labels.agreement": None})
    assert AGREEMENT not in shop.run().comment
