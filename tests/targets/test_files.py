"""A case's images and PDFs, as Python functions, commands, services and Python checks get them."""

import base64
import sys

import pytest

from tests.support.model_server import Raw
from tests.support.pictures import picture_case, png, word_in

READER = """
import os, re

def read(path):
    word = re.search(rb"<<(\\w+)>>", open(path, "rb").read())[1].decode()
    os.remove(path)
    return word
"""
APP = READER + "def run(question, files):\n    return ' '.join(read(path) for path in files) or 'nothing'\n"
COMMAND = READER + "import json, sys\nprint(*map(read, json.load(sys.stdin).get('files', [])), 'nothing')\n"
TEXT_CASE = {"id": "text", "input": "Hi", "mustMention": ["nothing"]}


def code_project(target, app, *cases):
    return {
        "evalsieve.yaml": {"suites": {"app": {**target, "cases": "cases.json"}}},
        "app.py": app,
        "cases.json": list(cases),
        **{f"{word}.png": png(word) for word in ("cat", "dog")},
    }


def answers(case, side="head"):
    return {record["answer"]["text"] for record in case[side]["records"]}


@pytest.mark.parametrize(
    ("target", "app"),
    [({"python": "app:run"}, APP), ({"command": [sys.executable, "app.py"], "uses": ["app.py"]}, COMMAND)],
    ids=["python", "command"],
)
def test_code_gets_its_own_copy_and_a_new_file_reaches_only_its_case(repo, target, app):
    repo.commit(code_project(target, app, picture_case("cat"), picture_case("dog"), TEXT_CASE))
    assert repo.run().code == 0
    repo.write({"cat.png": png("cat2")})
    ran = repo.check()
    assert ran.code == 0 and [case["id"] for case in ran.suite()["cases"]] == ["cat"]
    assert all(text.startswith("cat2") for text in answers(ran.case("cat")))


@pytest.mark.parametrize(
    ("function", "affected"),
    [
        ("def run(question, files): return open(files[0], 'rb').read()", False),
        ("def run(question, *, files=()): return [Path(file).read_bytes() for file in files]", False),
        ("def run(question, files): return read(files[-1])", False),
        ("def run(question, files): return open(question).read()", True),
        ("def run(files): return open(files).read()", True),
    ],
)
def test_opening_the_files_does_not_make_the_dependencies_unknown(repo, function, affected):
    app = f"from pathlib import Path\n{READER}\n{function}\n"
    repo.commit(code_project({"python": "app:run"}, app, picture_case("cat")))
    repo.write({"README.md": "New."})
    assert ("1 of 1 suite" in repo.cli("affected", "--base", "main").out) == affected


def test_both_sides_get_the_same_bytes(repo):
    repo.commit(code_project({"python": "app:run"}, APP, picture_case("cat"), picture_case("dog")))
    repo.write({"cat.png": png("cat2"), "app.py": APP + "run.__doc__ = 'Edited.'\n"})
    case = repo.check().case("cat")
    assert answers(case, "base") == answers(case) == {"cat2"}


def test_every_turn_gets_the_files(repo):
    app = "def run(question, history, files):\n    return f'cat {len(history)} {len(files)}'\n"
    repo.write(code_project({"python": "app:run"}, app, picture_case("cat", turns=["Sure?"])))
    assert answers(repo.run().case("cat")) == {"cat 2 1"}


@pytest.mark.parametrize("parameters", ["question", "question, **others", "files"])
def test_a_function_that_would_ignore_the_files_is_exit_2(repo, parameters):
    repo.commit(code_project({"python": "app:run"}, APP, picture_case("cat"), TEXT_CASE))
    repo.write({"app.py": f"def run({parameters}):\n    return 'cat nothing'\n"})
    for ran in (repo.run(), repo.check()):
        assert ran.code == 2 and "run(input, files)" in " ".join(ran.text.split())
        assert ran.result["calls"]["made"] == 0


def test_the_change_that_brings_in_files_holds_its_new_cases_to_the_floor(repo):
    repo.commit(code_project({"python": "app:run"}, "def run(question):\n    return 'nothing'\n", TEXT_CASE))
    repo.write({"app.py": APP, "cases.json": [TEXT_CASE, picture_case("cat")]})
    ran = repo.check()
    assert ran.code == 0 and "base cannot run it" in ran.case("cat")["note"]
    repo.write({"cat.png": png("dog")})
    ran = repo.check()
    assert (ran.code, ran.case("cat")["status"]) == (2, "failed")


def test_a_python_check_may_declare_files(repo):
    app = APP + "def right(output, files):\n    return output == read(files[0])\n"
    app += "def plain(output, **others):\n    return 'files' not in others\n"
    checks = [{"python": "app:right"}, {"python": "app:plain"}]
    repo.write(code_project({"python": "app:run"}, app, picture_case("cat", checks=checks)))
    assert repo.run().code == 0


def test_a_service_gets_the_content(repo, server):
    server.script = lambda call: Raw(
        200, {"output": word_in(base64.b64decode(call.body["files"][0]["data"]))}
    )
    repo.write(code_project({"http": server.url}, "", picture_case("cat"), picture_case("dog")))
    assert repo.run().code == 0
    (file,) = server.calls[0].body["files"]
    assert (file["name"], file["media_type"]) == ("file-1.png", "image/png")
