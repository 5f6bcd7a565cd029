"""The proxy, under a plain HTTP client that swallows every error."""

import gzip
import json
import threading

import pytest

from evalsieve.answer import ToolCall, Usage
from evalsieve.errors import InputError, Outage, Unusable
from evalsieve.project.cases import Case
from tests.targets.upstream import chat

BOT = """
    import json, os, urllib.request
    URL = os.environ.get(os.environ.get("URL_VARIABLE", "OPENAI_BASE_URL"))
    def post(question, path="/chat/completions", url=URL, timeout=30, **options):
        body = {"model": "m", "messages": [{"role": "user", "content": question}], "tools": [1], **options}
        headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "X-Own": "kept"}
        request = urllib.request.Request(url + path, json.dumps(body).encode(), headers)
        return urllib.request.urlopen(request, timeout=timeout)
    def run(question, vars):
        for options in vars.get("calls", [{}]):
            try:
                said = post(question, **options).read().decode()
            except Exception as error:
                said = f"Sorry: {error}"
        return said
"""
WHOLE, EVENTS = chat({"model": "m"}, "hello", None)
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error"}}
DOWN = (503, {"error": {"message": "down"}})


@pytest.fixture(autouse=True)
def bot(app):
    app.write({"bot.py": BOT})


def calls(*options):
    return Case("c", "hi", vars={"calls": list(options)})


def test_concurrent_samples_keep_their_own_calls(app, upstream):
    upstream.delay = 0.05
    questions = [f"order {number}" for number in range(40)]
    answers = app.ask_each(questions, concurrency=4)
    assert [a.tool_calls for a in answers] == [[ToolCall("look_up", {"order": q})] for q in questions]
    assert {(answer.usage, answer.steps) for answer in answers} == {(Usage(2000, 10, 1500), 1)}


def test_requests_and_replies_pass_unchanged(app, upstream):
    raw = b"\n  " + json.dumps(WHOLE, indent=3).encode()
    upstream.script = [lambda h: h.send(200, gzip.compress(raw), [("Content-Encoding", "gzip")])]
    answer = app.ask(calls({"path": "/chat/completions?v=a%2Fb"}))
    assert answer.text == raw.decode() and answer.usage.total == 2010
    ((path, headers, body),) = upstream.requests
    assert path == "/v1/chat/completions?v=a%2Fb" and body.startswith(b'{"model": "m", "messages": [')
    assert (headers["Authorization"], headers["X-Own"]) == ("Bearer sk-openai-secret", "kept")


def test_a_stream_arrives_as_it_is_sent_and_may_be_left(app, upstream):
    finished = threading.Event()

    def slowly(handler):
        handler.stream(EVENTS[:2], cut=True)
        finished.wait(30)

    upstream.script = [slowly]
    app.write({"bot.py": BOT + "\n    def run(q):\n        with post(q) as r: return r.readline().decode()"})
    answer = app.ask()
    finished.set()
    assert answer.text.startswith("data: ") and (answer.steps, answer.usage) == (1, None)


@pytest.mark.parametrize("path", ["/chat/completions", "/responses"])
def test_cached_tokens_cost_less(app, path):
    price = {"input": 2, "cached_input": 0.2, "output": 0}
    app.configure(python="bot:run", models={"m": {"provider": "openai", "model": "m", "price": price}})
    assert app.ask(calls({"path": path})).cost == pytest.approx(0.0013)


def test_a_stream_without_usage_makes_the_total_unknown(app):
    answer = app.ask(calls({}, {"stream": True}))
    assert (answer.usage, answer.cost, answer.steps, len(answer.tool_calls)) == (None, None, 2, 2)


@pytest.mark.parametrize(
    ("script", "made", "error"),
    [
        ([DOWN], [{}], Outage),
        ([(429, b"slow down")] * 2, [{}, {}], Outage),
        ([DOWN], [{}, {"user": "another request"}], Outage),
        ([None, DOWN], [{}, {}], Outage),
        ([(200, {"error": {"code": 502, "message": "upstream"}})], [{}], Outage),
        ([(200, b"   ")], [{}], Outage),
        ([lambda h: h.stream(EVENTS[:2], cut=True)], [{}], Outage),
        ([lambda h: h.stream(EVENTS[:2])], [{}], Outage),
        ([lambda h: h.stream([OVERLOADED])], [{"path": "/messages"}], Outage),
        ([lambda h: setattr(h, "close_connection", True)], [{}], Outage),
        ([lambda h: h.rfile.read(1)], [{"timeout": 0.2}], Outage),
        ([(401, {"error": {"message": "bad key sk-openai-secret"}})], [{}], InputError),
        ([(429, {"error": {"type": "insufficient_quota"}})], [{}], InputError),
        ([(404, {"error": {"code": "model_not_found"}})], [{}], Unusable),
    ],
)  # fmt: skip
def test_a_swallowed_failure_is_not_an_answer(app, upstream, script, made, error):
    upstream.script = list(script)
    with pytest.raises(error, match=r"call to 127\.0\.0\.1") as raised:
        app.ask(calls(*made))
    assert "secret" not in str(raised.value)


def test_a_crash_that_an_outage_caused_is_an_outage(app, upstream):
    upstream.script = [DOWN]
    app.write({"bot.py": BOT + "\n    run = post"})
    with pytest.raises(Outage):
        app.ask()


def test_failures_that_the_code_handles(app, upstream):
    too_long = (400, {"error": {"code": "context_length_exceeded"}})
    upstream.script = [DOWN, None, too_long, (404, {"error": {"code": "model_not_found"}})]
    retried, refused, replaced = app.ask_each([calls({}, {}), calls({}), calls({}, {"model": "other"})])
    assert (retried.steps, retried.usage.total, replaced.model) == (1, 2010, "other")
    assert refused.text.startswith("Sorry") and refused.tool_calls is None


def test_the_proxy_needs_its_secret(app, upstream):
    app.write({"bot.py": BOT + "\n    def run(q): return post(q, url=URL.rsplit('/', 2)[0] + '/v1')"})
    (error,) = app.ask_each(["hi"])
    assert "403" in str(error) and not upstream.requests


def test_choosing_what_is_recorded(app, upstream):
    app.configure(python="bot:run", record=False)
    assert app.ask().tool_calls is None
    app.configure(python="bot:run", record={"OTHER": f"{upstream.url}/api"}, env={"URL_VARIABLE": "OTHER"})
    assert app.ask().steps == 1
    assert [path for path, _, _ in upstream.requests] == ["/v1/chat/completions", "/api/chat/completions"]


def test_an_upstream_named_in_dotenv_is_kept(app, upstream):
    app.configure(
        python="bot:run", record={"OTHER": f"{upstream.url}/default"}, env={"URL_VARIABLE": "OTHER"}
    )
    app.write({".env": f'export OTHER="{upstream.url}/own" # ours\n', ".gitignore": ".env"})
    assert app.ask().steps == 1 and upstream.requests[0][0] == "/own/chat/completions"


def test_an_outbound_proxy_is_used_for_the_upstream_only(app, upstream):
    app.environ |= {"http_proxy": upstream.url, "OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}
    assert app.ask().steps == 1
    assert [path for path, _, _ in upstream.requests] == ["http://127.0.0.1:1/v1/chat/completions"]


def test_calls_that_the_provider_makes_itself(app, upstream):
    upstream.script = [
        (200, {"content": [{"type": "mcp_tool_use", "id": "t", "name": "refund", "input": {}}]}),
        (200, {"output": [{"type": "web_search_call", "action": {"query": "q"}}]}),
        (200, {"status": "queued", "output": []}),
        (200, {"content": None, "stop_reason": "max_tokens"}),
    ]
    paths = ["/messages", "/responses", "/responses", "/messages"]
    assert [answer.tool_calls for answer in app.ask_each([calls({"path": path}) for path in paths])] == [
        [ToolCall("refund", {})],
        [ToolCall("web_search", {"query": "q"})],
        None,
        [],
    ]
