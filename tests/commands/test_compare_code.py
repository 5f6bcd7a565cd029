"""`compare` on code, whose candidates are sets of environment variables."""

import pytest
import yaml

from tests.support.candidates import by_name, cases, compare
from tests.support.model_server import Raw

BOT = """
import json, os, urllib.request

def ask(question):
    body = {"model": os.environ.get("BOT_SIZE", "small"), "messages": [{"role": "user", "content": question}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"""


def write(repo, code, **suite):
    bot = {"python": "bot:ask", "cases": "cases.json", **suite}
    repo.commit({"evalsieve.yaml": {"suites": {"bot": bot}}, "cases.json": cases(20), "bot.py": code})


def variables(repo, *sets):
    return compare(repo, options=[word for each in sets for word in ("--env", each)])


def test_variables_choose_the_model_and_a_misspelt_one_is_named(repo, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    write(repo, BOT)
    server.script = lambda call: "right" if call.model == "big" or int(call.user) < 4 else "wrong"
    ran = variables(repo, "BOT_SIZE=big", "BOTSIZE=big", "BOT_SIZE=small")
    assert (ran.code, ran.result["best"]) == (0, "BOT_SIZE=big")
    assert yaml.safe_load(ran.result["edit"]["yaml"]) == {"suites": {"bot": {"env": {"BOT_SIZE": "big"}}}}
    assert by_name(ran)["BOTSIZE=big"]["same_as"] == "current" and "never reads BOTSIZE" in ran.out
    assert "`BOT_SIZE=small` sent the same first request" in ran.result["notes"][0]


def test_an_unread_variable_cannot_win_by_luck_where_no_call_is_recorded(repo):
    write(repo, "import random\ndef ask(question):\n    return f'right {random.random()}'\n")
    ran = variables(repo, "MODE=fast")
    assert ran.code == 2 and by_name(ran)["MODE=fast"]["status"] == "same"


def test_checks_never_get_a_candidates_variables_and_a_crash_is_no_loss(repo):
    code = (
        "import os\n"
        "def ask(question):\n    return {'a': 'right', 'b': 'right too'}[os.environ.get('MODE', 'a')]\n"
        "def grade(output):\n    return 'MODE' not in os.environ and output == 'right too'\n"
    )
    write(repo, code, checks=[{"python": "bot:grade"}])
    ran = variables(repo, "MODE=b API_TOKEN=tok-4f9a81c2d7e6b3a5", "MODE=c")
    assert ran.result["best"].startswith("MODE=b") and "4f9a81c2" not in ran.text + str(ran.result)
    assert by_name(ran)["MODE=c"]["status"] == "error" and "KeyError" in by_name(ran)["MODE=c"]["error"]


@pytest.mark.parametrize("text", ["MODE", "A=1,B=2", "A=1, B=2", "A='1"])
def test_variables_that_are_written_wrongly_are_refused(repo, text):
    write(repo, BOT)
    ran = variables(repo, text)
    assert ran.code == 2 and 'as --env "MODEL=small TOP_K=3"' in ran.err


def test_the_note_on_a_crash_leaves_its_traceback_to_the_answers(repo):
    code = (
        "import os\n"
        "def ask(question):\n"
        "    return f'right {1 / int(question)}' if os.environ.get('MODE') else 'wrong'\n"
    )
    write(repo, code)
    ran = variables(repo, "MODE=new")
    assert by_name(ran)["MODE=new"]["note"].endswith("ZeroDivisionError: division by zero")
    crashed = next(case for case in ran.result["cases"] if case["id"] == "c0")
    assert "bot.py:3" in crashed["answers"]["MODE=new"]["reason"]


def test_holding_the_pick_to_the_floor_pays_for_no_answer_twice(repo, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    write(repo, BOT)
    gone = Raw(404, {"error": {"message": "The model does not exist."}})
    server.script = lambda call: {"big": "right", "tiny": "wrong"}.get(call.model, gone)
    ran = variables(repo, "BOT_SIZE=big", "BOT_SIZE=tiny")
    assert "which it meets" in ran.result["notes"][0], ran.text
    assert sum(call.model == "big" for call in server.calls) == by_name(ran)["BOT_SIZE=big"]["samples"]


CACHING_BOT = """
import os, pathlib

def ask(question):
    file = pathlib.Path.home() / f"answer-{question}"
    if not file.exists():
        file.write_text("wrong" if os.environ.get("MODE") else "right")
    return file.read_text()
"""


def test_candidates_cannot_share_answers_through_the_home_folder(repo, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    write(repo, CACHING_BOT)
    ran = variables(repo, "MODE=cheap")
    assert (ran.code, ran.result["best"]) == (2, None) and "HOME: .home" in " ".join(ran.out.split()), (
        ran.text
    )
    write(repo, CACHING_BOT, env={"HOME": ".home"})
    found = by_name(variables(repo, "MODE=cheap"))
    assert (found["current"]["score"], found["MODE=cheap"]["score"]) == (1, 0)
