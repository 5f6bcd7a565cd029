"""What all commands share in writing files and printing."""

import json
import os

import pytest

from tests.support.projects import case, project


@pytest.mark.parametrize("name", ["evalsieve.yaml", "cases.json", "data.XLSX", "bot.ts", "chat.prompty"])
@pytest.mark.parametrize("command", [["run"], ["report", "../result.json"], ["calibrate"], ["show", "a"]])
def test_no_output_overwrites_an_input(repo, server, command, name):
    repo.commit({name: "mine", **project(server, [case("a")])})
    assert repo.cli("run", "--json", "../result.json").code == 0
    ran = repo.cli(*command, "--json", name)
    assert (ran.code, "not a report" in ran.text, repo.git("status", "--porcelain")) == (2, True, "")


@pytest.mark.parametrize("text", ["Answer {{ input }}", "### Task\nAnswer {{ input }}"])
def test_markdown_overwrites_a_report_but_no_prompt(repo, server, text):
    repo.commit({"other.md": text, **project(server, [case("a")])})
    ran = repo.cli("run", "--markdown", "other.md")
    assert (ran.code, "not a report" in ran.text, repo.git("status", "--porcelain")) == (2, True, "")
    (repo.path / "report.md").touch()
    compare = ["compare", "bot", "--prompt", "other.md"]
    for command in (["run"], [*compare, "--dry-run"], compare, ["run"]):
        assert repo.cli(*command, "--markdown", "report.md").code == 0


def test_a_case_file_with_a_byte_order_mark_is_not_overwritten(repo, server):
    repo.commit(project(server, [case("a")]))
    (repo.path / "cases.json").write_text(json.dumps([case("a")]), encoding="utf-8-sig")
    assert "not a report" in repo.cli("run", "--json", "cases.json").text
    assert repo.run().code == 0


@pytest.mark.parametrize("command", ["calibrate", "coverage"])
def test_json_does_not_swallow_the_name_of_a_suite(repo, server, command):
    repo.commit(project(server, [case("a")]))
    ran = repo.cli(command, "--json", "bot")
    assert (ran.code, "Put the suite before --json" in ran.text, server.calls) == (2, True, [])


def test_a_pipe_gets_one_document(repo, server):
    repo.commit(project(server, [case("a")]))
    reader, writer = os.pipe()
    with os.fdopen(reader) as pipe:
        ran = repo.cli("calibrate", "--json", f"/dev/fd/{writer}")
        os.close(writer)
        assert (ran.code, json.load(pipe)["verdict"]) == (0, "pass")


def test_a_name_that_the_console_cannot_show_fails_no_command(repo, server):
    repo.commit({f"返金/{name}": content for name, content in project(server, [case("a")]).items()})
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    for command in (["snapshot", "v1"], ["cache"]):
        process = repo.spawn(*command, "--config", "返金", env=env, encoding="cp1252")
        out, err = process.communicate()
        assert (process.returncode, err) == (0, "") and "??" in out
