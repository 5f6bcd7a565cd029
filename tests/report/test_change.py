"""What every report says about the change itself: its files, their diffs, their consumers, and a shared error."""

import json

import pytest

from evalsieve import limits
from tests.report.page import Page
from tests.support.projects import BOT, case, project, python_bot

LOADER = 'from pathlib import Path\nDAYS = Path("prompts/policy.md").read_text()\n'


def diffs(ran):
    return {
        change["path"]: [line for hunk in change.get("hunks", []) for line in hunk["lines"]]
        for change in ran.result["changes"]
    }


def test_every_changed_file_that_reaches_a_suite_is_named_with_its_diff(repo):
    repo.commit(python_bot() | {"other.py": "A = 1\n"})
    repo.write({"bot.py": f"# A note\n{BOT}", "policy.py": 'DAYS = "30 days"\n', "other.py": "A = 2\n"})
    ran = repo.check()
    assert diffs(ran) == {
        "bot.py": ["+# A note", " from policy import DAYS", " def ask(question):"],
        "policy.py": ['-DAYS = "14 days"', '+DAYS = "30 days"'],
    }
    assert "bot.py and policy.py reach 1 suite: bot got worse" in Page(ran.comment).visible
    assert "policy.py → bot.py → suite bot" in Page(ran.comment).text
    assert "bot.py and policy.py reach 1 suite" in ran.out


def test_a_deleted_file_the_config_and_a_file_that_may_be_read(repo):
    reader = "import os, old\ndef ask(question):\n    return open(question.lower() + '.' + os.name).read()\n"
    files = python_bot(cases=1) | {"bot.py": reader, "old.py": "A = 1\n", "q0.posix": "14 days"}
    repo.commit(files)
    files["evalsieve.yaml"]["suites"]["bot"]["env"] = {"MODE": "new"}
    edits = {"bot.py": reader.replace(", old", ""), "old.py": None, "q0.posix": "30 days", "q1.posix": ""}
    repo.write(files | edits)
    ran = repo.check()
    assert "bot may also read q1.posix." in Page(ran.comment).visible
    kinds = {change["path"]: change.get("kind") for change in ran.result["changes"]}
    edited = dict.fromkeys(["bot.py", "evalsieve.yaml", "q0.posix"])
    assert kinds == edited | {"old.py": "deleted", "q1.posix": "added"}


def test_a_diff_shows_no_secret_and_nothing_held_out(repo, monkeypatch):
    key = "k7Qw93hTz0bLx5Vn81RcYu2m"
    monkeypatch.setenv("SHOP_API_KEY", key)
    files = python_bot(holdout="data/held.json", uses=["data", "prod.env"])

    def held_out(word):
        cases = [{"id": "h", "input": word, "checks": [{"json_schema": "schema.json"}]}]
        return {"data/held.json": cases, "schema.json": {"title": word}, "prod.env": f"NAME={word}\n"}

    repo.commit(files | held_out("alpaca"))
    repo.write(held_out("bison") | {"policy.py": f'DAYS = "14 days"\nKEY = "{key}"\n'})
    ran = repo.check()
    assert diffs(ran)["policy.py"][-1] == '+KEY = "[redacted SHOP_API_KEY]"'
    assert set(diffs(ran)) == {"policy.py", "prod.env"}
    assert not any(word in json.dumps(ran.result) for word in (key, "alpaca", "bison"))


def test_diffs_are_bounded(repo):
    repo.commit(python_bot(uses=["data"]) | {"data/keep.txt": ""})
    long, huge = "".join(f"{n}\n" for n in range(limits.DIFF_LINES + 5)), "x" * (limits.DIFFED_BYTES + 1)
    repo.write({"data/long.txt": long, "data/huge.txt": huge, "data/blob.bin": b"\0\1"})
    found = {c["path"]: c.get("left_out") or c["no_diff"] for c in repo.check().result["changes"]}
    assert found == {"data/long.txt": 5, "data/huge.txt": "large", "data/blob.bin": "binary"}


@pytest.mark.parametrize("changed", ["prompts/policy.md", "policy.py"])
def test_apps_behind_a_covered_loader_are_listed_as_affected_lists_them(repo, changed):
    apps = dict.fromkeys(["mailer.py", "web/chat.py", "tests/test_policy.py"], "from policy import DAYS\n")
    repo.commit(python_bot() | apps | {"policy.py": LOADER, "prompts/policy.md": "14 days"})
    repo.write({changed: (repo.path / changed).read_text() + "\n# More"})
    listed = json.loads(repo.cli("affected", "--base", "main", "--json").out)["uncovered"]
    assert listed == ["mailer.py", "web/chat.py"]
    assert "2 consumers have no eval: mailer.py and web/chat.py." in Page(repo.check().comment).visible


def test_a_prompt_that_reaches_no_suite_still_names_its_apps(repo, server):
    apps = {"policy.py": LOADER, "mailer.py": "import policy\n", "prompts/policy.md": "14 days"}
    repo.commit(project(server, [case("a")]) | apps)
    repo.write({"prompts/policy.md": "30 days"})
    visible = Page(repo.check().comment).visible
    assert "affects no eval" in visible and "no eval: policy.py and mailer.py" in visible


def test_a_broken_import_is_said_once_at_the_top(repo):
    files = python_bot(cases=10)
    files["cases.json"][3]["critical"] = True
    repo.commit(files)
    repo.write({"policy.py": "import missing_thing\n"})
    ran = repo.check()
    for text in (Page(ran.comment).text, ran.out):
        assert text.count("No module named 'missing_thing'") == 1
        assert "Blocked: 10 cases end in an error in bot" in text
        assert "c0, c1, c2 and 7 more in bot end in the same error" in text
        assert "Blocks:" not in text
    assert ran.comment.index("No module named") < ran.comment.index("| Slice")


def test_different_errors_keep_their_examples_and_share_one_line(repo):
    repo.commit(python_bot(cases=3))
    repo.write({"bot.py": "def ask(question):\n    raise KeyError(question)\n"})
    text = Page(repo.check().comment).text
    assert text.count("in an error") == 1 and all(f"KeyError: 'Q{n}'" in text for n in range(3))
