"""A code target's other keys, from the target to the checks, the judge, the labels and the reports."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.support.judges import judge_config, judged, verdict
from tests.support.model_server import Raw
from tests.support.projects import config

FIELDS = "{'output': 'Hi', 'intent': 'refund', 'context': ['Fourteen days.']}"
READER = "def check(output, fields):\n    return fields.get('intent') == 'refund'\n"
INTENT = {"equals": "refund", "field": "intent"}
FAITHFUL = {"judge": "faithfulness"}


def app(returned):
    return {"app.py": f"import datetime, os\n\ndef ask(question):\n    return {returned}\n"}


def project(server, *checks, returned=FIELDS, target=None, **suite):
    server.script = lambda call: verdict(1)
    settings = judge_config(server, gate={"max_latency_increase": None})
    target = target or {"python": "app:ask"}
    settings["suites"] = {"bot": {**target, "cases": "cases.json", "checks": checks, **suite}}
    cases = [{"id": "a", "input": "Q"}]
    return {"evalsieve.yaml": settings, "cases.json": cases, "rules.py": READER, **app(returned)}


def answer(ran):
    return ran.case("a")["head"]["records"][0]["answer"]


def test_every_kind_of_target_returns_fields(repo, server):
    result = {"output": "Hi", "intent": "refund", "cost": 0.5}
    command = [sys.executable, "-c", f"print({json.dumps(result)!r})"]
    service = {"head": server.url, "output": "reply"}
    for target in ({"python": "app:ask"}, {"command": command}, {"http": service}):
        repo.write(project(server, INTENT, {"python": "rules:check"}, returned=result, target=target))
        server.script = lambda call: Raw(200, {"reply": "Hi", "intent": "refund"})
        ran = repo.run("--samples", 1)
        assert (ran.code, answer(ran)["fields"]) == (0, {"intent": "refund"}), ran.text


def test_a_text_check_reads_its_field_and_not_the_answer(repo, server):
    repo.write(project(server, {"contains": "Hi", "field": "intent"}, {"regex": "Four", "field": "context"}))
    ran = repo.run("--samples", 1)
    assert [check["passed"] for check in ran.case("a")["head"]["records"][0]["checks"]] == [False, True]
    assert '`intent` must mention "Hi"' in ran.out


@pytest.mark.parametrize(
    "check", [{"not": {"contains": "x", "field": "intent"}}, {"retrieval": {"relevant": [1]}}, FAITHFUL]
)
def test_a_missing_field_is_never_a_pass(repo, server, check):
    repo.write(project(server, check, returned="{'output': 'Hi', 'intent': None}"))
    ran = repo.run()
    assert (ran.code, server.calls) == (2, [])
    assert "Return it beside `output`" in ran.text


def test_a_prompt_has_no_fields(repo, server):
    files = {
        "prompt.md": "Hi",
        "cases.json": [{"id": "a", "input": "Q"}],
        "rules.py": "def check(o, fields): return fields == {}",
    }
    repo.write({"evalsieve.yaml": config(server, {"checks": [INTENT]}), **files})
    ran = repo.run()
    assert (ran.code, "a prompt has no fields" in ran.text, server.calls) == (2, True, [])
    repo.write({"evalsieve.yaml": config(server, {"checks": [{"python": "rules:check"}]})})
    assert repo.run().code == 0


@pytest.mark.parametrize(
    ("value", "why"), [("object()", "is not JSON"), ("'x' * 20_000_000", "limited to 1 MB")]
)
def test_a_field_that_cannot_be_kept_is_an_error_only_where_it_is_read(repo, server, value, why):
    returned = f"{{'output': 'Hi', 'intent': {value}, 'day': datetime.date(2020, 1, 2), 'p': float('nan')}}"
    repo.write(project(server, {"contains": "Hi"}, returned=returned))
    ran = repo.run("--samples", 1)
    assert (ran.code, answer(ran)["fields"]) == (0, {"day": "2020-01-02", "p": None})
    for check in ({"not": INTENT}, {"not": {"python": "rules:check"}}):
        repo.write(project(server, check, returned=returned))
        ran = repo.run("--samples", 1)
        assert (ran.code, why in ran.text) == (2, True), ran.text


def test_the_limit_is_on_all_fields_together_and_the_largest_go(repo, server):
    returned = "{'output': 'Hi', 'a': 'x' * 700_000, 'b': 'x' * 600_000, 'intent': 'refund'}"
    repo.write(project(server, INTENT, returned=returned))
    kept = answer(repo.run("--samples", 1))
    assert (list(kept["fields"]), list(kept["lost_fields"])) == (["b", "intent"], ["a"])


def test_a_secret_in_a_field_is_seen_by_free_checks_and_by_nothing_else(repo, server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-123456789")
    returned = "{'output': 'Hi', 'context': [os.environ['SHOP_TOKEN']]}"
    repo.write(project(server, FAITHFUL, returned=returned))
    assert repo.run().code == 0
    repo.write(project(server, {"not": {"regex": "tok-", "field": "context"}}, returned=returned))
    ran = repo.run()
    assert ran.code == 1
    stored = b"".join(file.read_bytes() for file in (repo.path / ".evalsieve").glob("*.sqlite*"))
    assert "123456789" not in f"{ran}{server.calls}{stored}"


@pytest.mark.parametrize(
    ("check", "context", "shown"),
    [
        (FAITHFUL, "'Found.'", "Found."),
        (FAITHFUL, "''", "(empty)"),
        ({**FAITHFUL, "context": "Own."}, "'x'", "Own."),
    ],
)
def test_the_judge_sees_the_field_before_the_variable(repo, server, check, context, shown):
    files = project(server, check, returned=f"{{'output': 'Hi', 'context': {context}}}")
    repo.write(files | {"cases.json": [{"id": "a", "vars": {"context": "Given."}}]})
    assert repo.run().code == 0
    assert (f">\n{shown}\n</context" in judged(server)[0].user, "Given." in judged(server)[0].user) == (
        True,
        False,
    )


def test_a_label_keeps_what_the_judge_saw(repo, server):
    repo.write(project(server, FAITHFUL))
    assert repo.run().code == 0
    asked = judged(server)[0].user
    assert "Fourteen days." in repo.cli("judge", "label", feed="p\n").text
    assert "Fourteen days." not in repo.cli("judge", "label", feed="p\n").text
    repo.write(app("{'output': 'Hi', 'context': 'Another.'}"))
    repo.cli("judge", "calibrate")
    assert [call.user for call in judged(server)] == [asked, asked]


def test_reports_show_both_sides_as_text_and_nothing_of_a_held_out_case(repo, server):
    returned = "{{'output': 'Hi', 'intent': '{}', '<b>@ann': question}}"
    files = project(server, INTENT, returned=returned.format("refund"), holdout="held.json")
    repo.commit(files | {"held.json": [{"id": "h", "input": "Hidden question"}]})
    repo.write(app(returned.format("</script>|@bob")))
    ran = repo.check("--html", repo.path.parent / "report.html")
    page = (repo.path.parent / "report.html").read_text()
    assert ran.code == 1
    assert "| Field&nbsp;before | `intent: refund` |" in ran.comment
    assert "| Field&nbsp;now | `intent: </script>\\|@bob` |" in ran.comment
    assert "| Field | `<b>@ann: Q` *(unchanged)* |" in ran.comment
    assert '["intent","\\u003c/script>|@bob"]' in page
    assert "Hidden question" not in f"{ran}{page}{repo.run()}"


def without_fields(data):
    if isinstance(data, dict):
        return {key: without_fields(value) for key, value in data.items() if key != "fields"}
    return list(map(without_fields, data)) if isinstance(data, list) else data


@pytest.mark.parametrize("check", [INTENT, {"python": "rules:check"}, FAITHFUL, {"contains": "Hi"}])
def test_an_answer_stored_without_fields_is_drawn_again_if_a_check_may_read_them(repo, server, check):
    repo.write(project(server, check))
    repo.run()
    (store,) = (repo.path / ".evalsieve").glob("*.sqlite")
    with closing(sqlite3.connect(store)) as db, db:
        for row, value in db.execute("SELECT rowid, body FROM answers").fetchall():
            older = json.dumps(without_fields(json.loads(value))).encode()
            db.execute("UPDATE answers SET body = ? WHERE rowid = ?", (older, row))
    ran = repo.run()
    assert (ran.code, ran.result["calls"]["made"]) == (0, 0 if "contains" in check else 3)


@pytest.mark.parametrize("check", [{"not": INTENT}, {"python": "rules:check"}, {"judge": "Is kind."}])
def test_a_snapshot_saved_without_fields_must_be_saved_again(repo, server, check):
    repo.commit(project(server, check))
    assert repo.cli("snapshot", "v1", "--samples", 1).code == 0
    name = "evalsieve-snapshots/v1.json"
    repo.write({name: without_fields(json.loads((repo.path / name).read_text()))})
    ran = repo.with_outputs("check", "--against", "v1")
    assert (ran.code, "save that again with --force" in ran.text) == (2, True), ran.text
