"""`command` and `http` targets."""

import json

import pytest

from evalsieve.answer import ToolCall, Usage
from evalsieve.checks.kinds.text import Equals
from evalsieve.errors import CaseError, InputError, Outage, Unusable
from evalsieve.project.cases import Case

CASE = Case("c", "hé", [Equals("secret")], {"stops": ["Oslo"]}, ["more"], expected="secret")
SENT = {"id": "c", "input": "hé", "vars": {"stops": ["Oslo"]}, "turns": ["more"]}


def test_a_command_sees_the_question_only(app):
    app.configure(command=["cat"])
    answer = app.ask(CASE)
    assert json.loads(answer.text) == SENT and answer.tool_calls is None


def test_a_command_may_print_a_result(app):
    result = {"output": "hi", "tool_calls": [{"name": "find"}], "usage": {"input": 1, "output": 2}}
    app.configure(command=["echo", json.dumps(result)])
    answer = app.ask("unread " * 100_000)
    assert (answer.text, answer.tool_calls, answer.usage) == ("hi", [ToolCall("find", {})], Usage(1, 2))


@pytest.mark.parametrize(
    ("command", "error", "said"),
    [
        ("echo half; echo broken >&2; exit 4", CaseError, "exited with status 4:\nbroken"),
        ("echo", CaseError, "printed no answer"),
        (["./absent"], CaseError, "could not be started"),
        ("yes", CaseError, "16 MB"),
        ("""echo '{"output": null}'""", CaseError, "no `output`"),
        ("sleep 60", Outage, "raise `timeout`"),
    ],
)
def test_command_errors(app, command, error, said):
    app.configure(command=command, timeout=0.2 if error is Outage else 60)
    with pytest.raises(error, match=said):
        app.ask()


def test_a_background_child_does_not_hold_up_the_answer(app):
    app.configure(command="sleep 60 & echo done", timeout=20)
    assert app.ask().text == "done"


def busy(handler):
    handler.send(503, b"busy", [("Retry-After", "0")])


def test_each_side_calls_its_own_service(app, upstream):
    app.environ |= {"PREVIEW": upstream.url, "AUTH": "Bearer 0123456789"}
    urls = {"head": "$PREVIEW/new", "base": f"{upstream.url}/old"}
    app.configure(http=urls | {"headers": {"Authorization": "AUTH"}, "output": "data.0"})
    app.commit()
    upstream.script = [(200, {"data": ["old"]}), busy, (200, {"data": ["Bearer 0123456789"], "cost": 1})]
    assert app.ask(side="base").text == "old"
    answer = app.ask(CASE)
    assert (answer.text, answer.cost) == ("[redacted AUTH]", 1)
    assert [path for path, _, _ in upstream.requests] == ["/old", "/new", "/new"]
    _, headers, body = upstream.requests[-1]
    assert headers["Authorization"] == "Bearer 0123456789" and json.loads(body) == SENT


@pytest.mark.parametrize(
    ("script", "error"), [([busy] * 4, Outage), ([(422, b"no")], CaseError), ([(200, b"")], CaseError)]
)
def test_service_errors(app, upstream, script, error):
    app.configure(http=upstream.url)
    upstream.script = list(script)
    with pytest.raises(error):
        app.ask()
    assert len(upstream.requests) == len(script)


def test_service_that_cannot_be_called(app):
    app.configure(http="${PREVIEW}/ask")
    app.commit()
    with pytest.raises(Unusable, match="no `base` URL"):
        app.ask(side="base")
    with pytest.raises(InputError, match="PREVIEW is not set"):
        app.ask()
