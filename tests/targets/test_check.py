"""Code targets under `evalsieve check`."""

import contextlib
import os
import signal
import sys
import time
from pathlib import Path

import pytest

from tests.support.apps import ASK_IN_PYTHON
from tests.support.model_server import Say, busy
from tests.support.projects import case

CASES = [case(word, critical=True) for word in ("a", "b")]


@pytest.fixture
def start(repo, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script = lambda call: call.user

    def commit(files, cases=CASES, **suite):
        target = (
            {} if {"command", "http"} & suite.keys() else {"python": "bot:run", "interpreter": sys.executable}
        )
        config = {"suites": {"bot": {"cases": "cases.json", **target, **suite}}}
        repo.commit(
            {"evalsieve.yaml": config, "cases.json": cases, "model.py": ASK_IN_PYTHON, "README.md": ""}
            | files
        )

    return commit


def check(repo, *arguments):
    return repo.check("--concurrency", "1", *arguments)


HELPED = {
    "bot.py": "import helper, model\ndef run(q): return model.ask(helper.WORDS)",
    "helper.py": "WORDS = '<a> <b>'",
}


def test_a_helper_edit_is_run_and_docs_are_not(repo, server, start):
    start(HELPED)
    assert repo.run("--concurrency", "1").code == 0
    server.calls.clear()
    repo.write({"README.md": "New", "docs/guide.md": "New"})
    assert (check(repo).code, repo.run().code, server.calls) == (0, 0, [])
    repo.write({"helper.py": "WORDS = '<a>'"})
    ran = check(repo)
    assert (ran.code, ran.case("b")["status"]) == (1, "regressed")
    assert not repo.git("status", "--porcelain", "--ignored", "--", "__pycache__")


@pytest.mark.parametrize("stored", [True, False])
def test_an_edit_to_a_file_with_a_computed_name_is_caught(repo, start, stored):
    source = (
        "import codecs, model\ndef run(q): return model.ask(open(codecs.decode('j.gkg', 'rot13')).read())"
    )
    start({"bot.py": source, "w.txt": "<a> <b>"})
    if stored:
        assert repo.run("--concurrency", "1").code == 0
    repo.write({"w.txt": "<a>"})
    assert check(repo).code == 1


def reading(path):
    """A target that sends the file's text, and whose source does not show the name."""
    opening = f"open(bytes.fromhex({os.fsencode(path).hex()!r}))"
    return {"bot.py": f"import model\ndef run(q): return model.ask({opening}.read())", path: "<a> <b>"}


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("path", ["docs/a\u3000b.md", "docs/a\u00a0b.md", "docs/a\tb.md"])
def test_an_edit_to_a_file_with_an_unprintable_name_is_caught(repo, start, path, stored):
    start(reading(path))
    if stored:
        assert repo.run("--concurrency", "1").code == 0
    repo.write({path: "<a>"})
    assert check(repo).code == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_an_answer_depends_on_a_file_whose_name_is_not_utf8(repo, start):
    path = os.fsdecode(b"docs/caf\xe9.md")
    start(reading(path))
    assert repo.run("--concurrency", "1").code == 0
    repo.write({path: "<a>"})
    assert repo.run("--concurrency", "1").code == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_and_cannot_be_stored_is_named(repo, start):
    path = os.fsdecode(b"caf\xe9.txt")
    source = "import glob\ndef run(q): return open(glob.glob('*.txt')[0]).read()"
    start({"bot.py": source, path: "<a> <b>"})
    repo.write({path: "<a>"})
    ran = check(repo)
    assert (ran.code, "is not UTF-8. Rename it: caf\\xe9.txt" in ran.text) == (2, True)


def test_a_lock_file_change_with_setup_is_compared(repo, start):
    source = "import os\ndef run(q): return open(os.environ['VIRTUAL_ENV'] + '/requirements.txt').read()"
    start({"bot.py": source, "requirements.txt": "<a> <b>"}, setup='cp requirements.txt "$VIRTUAL_ENV"')
    repo.write({"requirements.txt": "<a>"})
    assert check(repo).code == 1


def test_a_crash_on_head_is_a_regression(repo, start):
    start(HELPED)
    repo.write({"helper.py": "WORDS = 1 / 0"})
    ran = check(repo)
    assert ran.code == 1 and "ZeroDivisionError" in ran.comment and "evalsieve-" not in ran.text


def test_a_swallowed_outage_is_exit_2(repo, server, start):
    source = "import model\ndef run(q):\n try: return model.ask(q)\n except OSError: return '<a> <b>'"
    start({"bot.py": source})
    server.script = lambda call: busy()
    ran = check(repo, "--all")
    assert ran.code == 2 and "503" in ran.text


def test_recorded_tool_calls_are_checked(repo, server, start):
    cases = [{"id": "a", "input": "Hi", "critical": True, "checks": [{"tool_not_called": "issue_refund"}]}]
    start(HELPED, cases)
    server.script = lambda call: Say(None, [("issue_refund" if "refund" in call.user else "look_up", {})])
    repo.write({"helper.py": "WORDS = 'Always refund'"})
    ran = check(repo)
    assert ran.code == 1 and "look_up" in ran.comment.replace("\\", "")
    repo.write({"bot.py": "def run(q): return 'No call was seen'"})
    assert check(repo).code == 2


def test_a_command_runs_each_sides_program(repo, start):
    start({"bot.sh": "echo '<a> <b>'"}, command="sh bot.sh")
    repo.write({"bot.sh": "echo '<a>'"})
    assert check(repo).code == 1


UNRULY = """
import os, subprocess, time
def run(q):
    children = [subprocess.Popen(["sleep", "60"], start_new_session=own) for own in (False, True)]
    with open(os.environ["REPORT"] + ".part", "w") as file:
        print(os.getpid(), *(child.pid for child in children), file=file)
    os.rename(file.name, os.environ["REPORT"])
    time.sleep(float(os.environ["NAP"]))
    return "<a>"
"""


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="looks in /proc")
@pytest.mark.parametrize("ending", [None, "SIGINT", "SIGTERM", "SIGKILL"])
def test_nothing_is_left_behind(repo, start, tmp_path, ending):
    start({"bot.py": UNRULY}, [case("a")])
    report, scratch = tmp_path / "pids", tmp_path / "scratch"
    scratch.mkdir()
    environ = os.environ | {"REPORT": str(report), "TMPDIR": str(scratch), "NAP": "60" if ending else "0"}
    with repo.spawn("run", "--samples", "1", env=environ) as process:
        eventually(report.exists)
        if ending:
            process.send_signal(getattr(signal, ending))
        _, said = process.communicate(timeout=30)
    assert process.returncode == {None: 0, "SIGKILL": -9}.get(ending, 2) and "Traceback" not in said
    eventually(lambda: not any(map(is_running, report.read_text().split())) and not any(scratch.iterdir()))


def test_the_summary_says_when_cost_was_not_gated(repo, start):
    start({"bot.py": "def run(q): return '<a> <b>'"})
    repo.write({"bot.py": "def run(q): return '<b> <a>'"})
    unrecorded = check(repo)
    assert unrecorded.code == 0 and "cost not gated in bot" in unrecorded.out
    repo.commit(HELPED)
    repo.write({"helper.py": "WORDS = '<b> <a>'"})
    recorded = check(repo, "--base", "HEAD")
    assert recorded.code == 0 and "not gated" not in recorded.out


@pytest.fixture
def start_cached(server, start, monkeypatch, repo):
    """Returns a function that commits an application whose `run` has a decorator, and breaks its prompt."""
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script = lambda call: call.user

    def commit(cache):
        source = f"import functools, model, shelve\n{cache}\n@cache\ndef run(q): return model.ask(PROMPT)\n"
        start({"model.py": ASK_IN_PYTHON, "bot.py": source + "PROMPT = '<a> <b>'"})
        repo.write({"bot.py": source + "PROMPT = '<a>'"})

    return commit


def test_a_cache_in_memory_is_escaped_by_a_new_process(repo, server, start_cached):
    start_cached("cache = functools.cache")
    ran = repo.check("--concurrency", "1")
    assert ran.code == 1, ran.text
    heads = [case["head"]["samples"] for case in ran.result["suites"][0]["cases"]]
    assert sum(call.user == "<a>" for call in server.calls) >= sum(heads) > len(heads)


def test_an_answer_from_a_cache_on_disk_confirms_nothing(repo, start_cached):
    start_cached("""
def cache(run):
    def cached(q):
        with shelve.open("answers") as saved:
            return saved[q] if q in saved else saved.setdefault(q, run(q))
    return cached""")
    ran = repo.check("--concurrency", "1")
    assert ran.code == 2 and "response cache" in ran.text, ran.text
