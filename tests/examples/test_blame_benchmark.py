"""The real-model benchmark of blame, against a scripted model that knows the policy by heart."""

import subprocess
import sys
from pathlib import Path

from benchmarks.real_model.blame import pull_requests

ROOT = Path(__file__).parents[2]


def test_each_pull_request_edits_every_line_of_the_policy_once():
    lines = (ROOT / "examples/support-bot/prompts/policy.md").read_text().splitlines()
    for harmful, change in pull_requests():
        edited = [at for old, _ in change.replacements for at, line in enumerate(lines, 1) if old in line]
        assert (edited[0], sorted(edited)) == (harmful, list(range(1, len(lines) + 1)))


def test_it_reports_the_line_that_was_named(server):
    server.script = lambda call: f"{call.system} returns team" if "policy" in call.system else "returns"
    command = [sys.executable, "-m", "benchmarks.real_model", "--blame", "blame-2", "--base-url", server.url]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True)
    assert "| within 14 days → within 30 days | 2 | fail | yes | none | support: named" in done.stdout
