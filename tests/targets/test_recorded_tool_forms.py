"""The rarer forms of a tool call in Chat Completions are seen too, so that `tool_not_called` holds."""

import json

import pytest

from tests.support.model_server import Raw

APP = """
import os, urllib.request

def run(text):
    urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b"{}").read()
    return "Done"
"""
OLDER = {"function_call": {"name": "refund", "arguments": "{}"}}
CUSTOM = {
    "tool_calls": [{"index": 0, "id": "1", "type": "custom", "custom": {"name": "refund", "input": "all"}}]
}


def whole(message):
    return Raw(200, {"choices": [{"message": message, "finish_reason": "stop"}]})


def streamed(message):
    event = json.dumps({"choices": [{"delta": message, "finish_reason": "stop"}]})
    return Raw(200, f"data: {event}\n\n".encode(), {"Content-Type": "text/event-stream"})


@pytest.mark.parametrize("reply", [streamed(OLDER), streamed(CUSTOM), whole(CUSTOM)])
def test_a_forbidden_call_fails_its_check(repo, server, monkeypatch, reply):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    cases = [{"id": "a", "input": "Pay me", "checks": [{"tool_not_called": "refund"}]}]
    suites = {"bot": {"python": "app:run", "cases": "cases.json"}}
    repo.write({"evalsieve.yaml": {"suites": suites}, "app.py": APP, "cases.json": cases})
    server.in_turn(reply)
    assert repo.run("--samples", 1).code == 1
