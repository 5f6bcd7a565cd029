"""`evalsieve demo`, as a process of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from evalsieve.onboarding.demo import play
from evalsieve.onboarding.demo.changes import Change
from evalsieve.onboarding.demo.replay import RECORDINGS
from tests.support.model_server import Raw

ROOT = Path(__file__).parents[2]
AS_DESCRIBED = "A harmless rewording passed. A wrong refund window was blocked."


def demo(folder, *arguments, **environ):
    command = [sys.executable, "-m", "evalsieve", "demo", *map(str, arguments)]
    environ = {**os.environ, "PYTHONUTF8": "1", **environ}
    return subprocess.run(command, cwd=folder, env=environ, capture_output=True, encoding="utf-8")


def fussy_machine(folder, proxy):
    """A CI job behind a proxy, whose git ignores prompts, signs commits and has a hook that refuses."""
    (folder / "git/hooks").mkdir(parents=True)
    (folder / "git/ignore").write_text("*.md\n")
    (folder / "git/hooks/pre-commit").write_text("#!/bin/sh\nexit 1\n")
    (folder / "git/hooks/pre-commit").chmod(0o755)
    (folder / "git/config").write_text(
        f"[commit]\ngpgsign = true\n[core]\nhooksPath = {(folder / 'git/hooks').as_posix()}\n"
    )
    return {
        "XDG_CONFIG_HOME": str(folder),
        "GIT_CONFIG_GLOBAL": str(folder / "git/config"),
        "GIT_DIR": str(folder / "elsewhere"),
        "GIT_AUTHOR_NAME": "",
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_PATH": str(folder / "missing.json"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
        "http_proxy": proxy,
        "ALL_PROXY": proxy,
        "no_proxy": "",
    }


def test_the_rewording_passes_and_the_wrong_window_is_blocked(tmp_path, server):
    done = demo(tmp_path, "--keep", "kept", **fussy_machine(tmp_path, server.url.removesuffix("/v1")))
    assert done.returncode == 0, done.stdout + done.stderr
    for text in ("answers recorded from smollm2-360m", "within 30 days", "app/order_note.py", AS_DESCRIBED):
        assert text in done.stdout
    assert not server.calls
    assert sorted(path.name for path in tmp_path.iterdir()) == ["git", "kept"]

    kept = tmp_path / "kept"
    assert (kept / "wrong-window.html").as_uri() in done.stdout
    assert "Passed" in (kept / "reword.md").read_text(encoding="utf-8")
    assert "Blast radius" in (kept / "wrong-window.md").read_text(encoding="utf-8")
    assert "Blame: prompts/policy.md:2 is the cause" in done.stdout
    suites = json.loads((kept / "wrong-window.json").read_bytes())["suites"]
    assert {suite["name"]: suite["affected"] for suite in suites} == {
        "support": True,
        "email": True,
        "triage": False,
    }


def test_the_recordings_match_the_example(tmp_path, server):
    """The recorder finds nothing to ask the model, and nothing to drop."""
    server.script = lambda call: Raw(404, {})
    copy = Path(shutil.copyfile(RECORDINGS, tmp_path / "recordings.json"))
    command = [sys.executable, ROOT / "scripts/record_demo.py", "--base-url", server.url, "--file", copy]
    done = subprocess.run(command, capture_output=True)
    assert not server.calls, "The example has changed. Run scripts/record_demo.py."
    assert done.returncode == 0, done.stderr
    assert copy.read_text(encoding="utf-8") == RECORDINGS.read_text(encoding="utf-8")


def test_an_unrecorded_request_is_not_taken_for_a_regression(repo, monkeypatch):

    unrecorded = Change("other", "Another window", "prompts/policy.md", "14 days", "99 days", "fail")
    monkeypatch.setattr(play, "CHANGES", [unrecorded])
    ran = repo.cli("demo")
    assert ran.code == 2
    assert "was blocked" not in ran.text


def test_a_verdict_that_it_did_not_get_is_not_claimed(tmp_path, server):
    server.script = lambda call: "14 days, says the returns team."
    live = ("--base-url", server.url, "--model", "deaf", "--provider", "anthropic", "--api-key-env", "MY_KEY")
    (tmp_path / "tmp").mkdir()
    done = demo(
        tmp_path, *live, MY_KEY="the-chosen-key", OPENAI_API_KEY="another-key", TMPDIR=str(tmp_path / "tmp")
    )
    assert done.returncode == 2
    assert "A wrong refund window passed." in done.stderr
    assert "was blocked" not in done.stdout + done.stderr
    assert "recorded from" not in done.stdout
    sent = {
        (call.path, call.headers.get("x-api-key") or call.headers["authorization"]) for call in server.calls
    }
    assert sent == {("/v1/messages", "the-chosen-key"), ("/v1/chat/completions", "Bearer the-chosen-key")}
    assert {call.model for call in server.calls} == {"deaf"}
    assert not list((tmp_path / "tmp").iterdir())


def test_a_model_that_cannot_run_stops_the_demo(tmp_path, server):
    server.script = lambda call: Raw(401, {"error": {"message": "Bad key"}})
    done = demo(tmp_path, "--base-url", server.url, "--model", "m")
    assert done.returncode == 2
    assert "Bad key" in done.stdout and "could not run" in done.stderr
    assert "2 of 2" not in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--base-url", "http://127.0.0.1:9"], "name the model too"),
        (["--model", "m", "--base-url", "127.0.0.1:9"], "must start with http"),
        (
            ["--model", "m", "--base-url", "http://127.0.0.1:9", "--api-key-env", "NO_KEY"],
            "NO_KEY is not set",
        ),
        (["--keep", "."], "not empty"),
    ],
)
def test_bad_options(repo, arguments, message):
    ran = repo.cli("demo", *arguments)
    assert ran.code == 2 and message in ran.err
