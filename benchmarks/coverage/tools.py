"""Runs a coverage tool on a world, in a folder of its own. Each returns the lines that it calls covered."""

import json
import subprocess
import sys

_CLASTOGEN_TESTS = """import json, urllib.request
import pytest
import app

@pytest.mark.clastogen(target="app:PROMPT", max_mutants={lines})
@pytest.mark.parametrize("question", {questions!r})
def test_answer(question):
    messages = [dict(role="system", content=app.PROMPT), dict(role="user", content=question)]
    body = json.dumps(dict(model="m", messages=messages)).encode()
    with urllib.request.urlopen("{url}/chat/completions", body) as reply:
        assert "correct" in json.load(reply)["choices"][0]["message"]["content"]
"""


def evalsieve(world, url, folder):
    config = {
        "models": {"chat": {"provider": "openai", "base_url": url, "model": "m"}},
        "suites": {"bot": {"prompt": "prompt.md", "model": "chat", "cases": "cases.json"}},
    }
    cases = [{"input": question, "mustMention": ["correct"]} for question in world.questions]
    (folder / "evalsieve.yaml").write_text(json.dumps(config))
    (folder / "cases.json").write_text(json.dumps(cases))
    (folder / "prompt.md").write_text(world.prompt)
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    command = [sys.executable, "-m", "evalsieve", "coverage", "--json", "-"]
    found = json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)
    return {each["line"] - 1 for each in found["lines"] if each["status"] == "covered"}


def clastogen(python, world, url, folder):
    """With one mutant for each line, and otherwise its defaults. A killed mutant's line counts as covered."""
    (folder / "app.py").write_text(f"PROMPT = {world.prompt!r}\n")
    tests = _CLASTOGEN_TESTS.format(lines=len(world.lines), questions=world.questions, url=url)
    (folder / "test_app.py").write_text(tests)
    command = [python, "-m", "pytest", "--clastogen", "--clastogen-json=found.json"]
    subprocess.run(command, cwd=folder, check=False, capture_output=True)  # a flaky case may fail its test
    results = json.loads((folder / "found.json").read_text())["results"]
    killed = {each["original_snippet"] + "." for each in results if each["status"] == "KILLED"}
    return set(map(world.lines.index, killed))
