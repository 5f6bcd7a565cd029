"""Evals in code, directly and under pytest."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from evalsieve.api import EvalFailed, Evals, EvalsieveError, Model, Price
from tests.support.model_server import Say, busy
from tests.support.projects import case, project


@pytest.fixture
def opened(repo, server):
    repo.write(project(server, [case("a")], model={"price": {"input": 1, "output": 1}}, judge="chat"))
    with Evals(repo.path) as evals:
        yield evals


def test_most_samples_must_pass_every_assertion_together(opened, server):
    server.in_turn("red {{ x }}", "red {{ x }} blue", "blue")
    samples = opened.suite("bot").ask("Colours?").mentions("RED").matches(r"\{\{ x }}").costs_at_most(0.001)
    with pytest.raises(EvalFailed, match="1 of 3 samples passed"):
        samples.mentions("blue")


def test_it_shares_the_store_with_the_command_line(repo, server):
    repo.write(project(server, [case("a")]))
    repo.run()
    with Evals(repo.path / "evalsieve.yaml") as evals:
        assert [answer.text for answer in evals.suite("bot").ask("Say a").equals("<a>").answers] == [
            "<a>"
        ] * 3
    assert len(server.calls) == 3


def test_tools_and_the_judge(opened, repo, server):
    def script(call):
        if "Criteria" in str(call.user):
            return json.dumps({"reason": "Curt.", "score": 0.4})
        return "Done" if len(call.body["messages"]) > 2 else Say(None, [("find", {"id": 7})])

    server.script = script
    repo.write({"find.json": {"name": "find"}})
    samples = opened.prompt("prompt.md", tools="find.json").ask("Go", tool_results={"find": "ok"}, samples=1)
    samples.calls("find", {"id": 7}, count=1).does_not_call("refund").completes().satisfies(
        "Kind", min_score=0.3
    )
    with pytest.raises(EvalFailed, match="Curt"):
        samples.satisfies("Kind")
    assert len(server.calls) == 3


def test_a_misspelt_tool_is_refused_as_in_a_case_file(opened, repo):
    repo.write({"refund.json": {"name": "issue_refund"}})
    samples = opened.prompt("prompt.md", tools="refund.json").ask("Go", samples=1)
    with pytest.raises(EvalsieveError, match="Did you mean `issue_refund`"):
        samples.does_not_call("issue_refnud")


def test_it_needs_no_config_and_works_inside_an_event_loop(tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.md").write_text("Plan: {{ plan }}")
    (tmp_path / "app.py").write_text("def shout(text):\n    return text.upper()\n")

    async def ask():
        with Evals() as evals:
            model = Model("openai", "m", server.url, price=Price(1, 1))
            evals.prompt("p.md", model).ask("Hi", vars={"plan": "pro"}).equals("Plan: pro")
            return evals.python("app:shout").ask("hi", samples=1).answers[0].text

    assert asyncio.run(ask()) == "HI"


def test_an_outage_is_not_an_assertion_failure(opened, server):
    server.in_turn(busy())
    with pytest.raises(EvalsieveError) as raised:
        opened.suite("bot").ask("Hi")
    assert not isinstance(raised.value, AssertionError)


def test_assert_live(opened, server):
    with pytest.raises(EvalsieveError, match="lists no models"):
        opened.assert_live("chat")
    server.pages["/v1/models"] = {"data": [{"id": "m"}]}
    opened.assert_live("chat")
    with pytest.raises(EvalFailed, match="retired"):
        opened.assert_live(Model("openai", "old", server.url))


TESTS = """
import pytest

def test_plain():
    assert True

def test_good(evals):
    evals.suite("bot").ask("One").mentions("<a>")

def test_bad(evals):
    evals.suite("bot").ask("Two").mentions("14 days")

@pytest.mark.xfail
def test_outage(evals):
    evals.suite("bot").ask("Down").mentions("<a>")
"""


@pytest.fixture
def run_pytest(repo, server):
    repo.write(project(server, [case("a")]) | {"test_evals.py": TESTS})
    server.script = lambda call: busy() if call.user == "Down" else call.system

    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-q", "-p", "evalsieve.pytest_plugin", *arguments]
        environ = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(command, cwd=repo.path, env=environ, capture_output=True, text=True)

    return run


def test_a_plain_pytest_run_spends_nothing(run_pytest, server):
    done = run_pytest()
    assert (done.returncode, "1 passed, 3 skipped" in done.stdout, server.calls) == (0, True, [])


def test_a_failure_is_exit_1_with_a_report(run_pytest, repo):
    done = run_pytest("--evals", "-k", "not outage", "--evals-markdown", "evals.md")
    assert (done.returncode, "1 failed, 2 passed" in done.stdout) == (1, True), done.stdout
    report = (repo.path / "evals.md").read_text(encoding="utf-8")
    assert all(words in report for words in ("test_bad", "14 days", "<a>", "6 calls"))


def test_an_outage_is_an_error_and_exit_2_also_across_workers(run_pytest, repo):
    done = run_pytest("--evals", "-p", "xdist.plugin", "-n", "2", "--evals-json", "evals.json")
    assert (done.returncode, "1 failed, 2 passed, 1 error" in done.stdout) == (2, True), done.stdout
    result = json.loads((repo.path / "evals.json").read_bytes())
    statuses = {c["id"]: c["status"] for c in result["suites"][0]["cases"]}
    assert statuses == {"test_good": "passed", "test_bad": "failed", "test_outage": "error"}
    assert result["calls"]["made"] == 6


def test_asking_for_evals_and_running_none_is_not_green(run_pytest):
    done = run_pytest("--evals", "-k", "plain")
    assert (done.returncode, "No eval ran" in done.stdout) == (2, True)


def test_checks_given_to_a_target_are_refused_and_not_ignored(opened):
    with pytest.raises(EvalsieveError, match="`checks` would have no effect"):
        opened.prompt("prompt.md", "chat", checks=[{"equals": "never"}])


def test_it_may_be_closed_early(repo, server):
    repo.write(project(server, [case("a")]))
    with Evals(repo.path) as evals:
        samples = evals.suite("bot").ask("Say a")
        evals.close()
    assert len(samples.answers) == 3


UNFINISHED = """
import pytest

@pytest.fixture
def late(evals):
    yield
    evals.suite("bot").ask("Hi").mentions("never")

def test_first(evals):
    evals.suite("bot").ask("Hi").completes()

def test_plain():
    assert False

def test_late(late):
    pass
"""


@pytest.mark.parametrize(("arguments", "words"), [(["-x"], "did not finish"), (["-k", "late"], "teardown")])
def test_a_run_cut_short_or_a_failed_teardown_is_no_pass(run_pytest, repo, arguments, words):
    repo.write({"test_unfinished.py": UNFINISHED})
    done = run_pytest("test_unfinished.py", "--evals", "--evals-json", "out.json", *arguments)
    result = json.loads((repo.path / "out.json").read_text())
    assert (done.returncode, result["verdict"], words in result["errors"][0]) == (2, "error", True)


def test_an_unwritable_report_is_a_usage_error(run_pytest, server):
    done = run_pytest("--evals", "--evals-json", ".")
    assert (done.returncode, "cannot write" in done.stderr, server.calls) == (4, True, [])
