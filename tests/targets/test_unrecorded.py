"""A model call that cannot be recorded never passes for no call, nor for a free one."""

import shutil
import sys

import pytest

from tests.support.apps import ASK_IN_NODE, ASK_IN_PYTHON, GOOD
from tests.support.model_server import Raw, Say, openai_reply
from tests.support.projects import case, project

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")

# Each is refused by the server or finds none, and the application goes on, as it would after throttling.
PYTHON = """
import asyncio, contextlib, os, model
URL = os.environ["OPENAI_BASE_URL"]
def run(question):
    with contextlib.suppress(OSError, *ERRORS):
        call()
    return model.ask(question)
"""
WEBSOCKETS = """
import websockets.sync.client, websockets.exceptions
ERRORS = [websockets.exceptions.WebSocketException]
def call(): websockets.sync.client.connect({}.replace("http", "ws"), proxy=None)
"""
AIOHTTP = """
import aiohttp
ERRORS = [aiohttp.ClientError]
async def talk():
    async with aiohttp.ClientSession() as session:
        await session.ws_connect(URL + "/realtime")
def call(): asyncio.run(talk())
"""
NODE = """
import http from "node:http"; import http2 from "node:http2"; import ask from "./model.mjs";
const url = process.env.OPENAI_BASE_URL;
await new Promise((done) => {{ {} }});
console.log(await ask("a")); process.exit();
"""
NODE_WEBSOCKET = 'http.get(url + "/realtime", { headers: { Upgrade: "websocket" } }, done).on("error", done)'
NODE_GRPC = """http2.connect(new URL(url).origin).on("error", done).request({
  ":method": "POST", ":path": "/%s", "content-type": "application/grpc" }).on("error", done).end()"""


def in_python(source):
    return {"python": "bot:run", "interpreter": sys.executable}, {"bot.py": PYTHON + source}


def in_node(source):
    return {"command": "node bot.mjs"}, {"bot.mjs": NODE.format(source)}


@pytest.fixture
def check(repo, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script = lambda call: GOOD

    def compare(suite, files, **more):
        config = {"suites": {"bot": {"cases": "c.json", "max_latency_increase": None, **suite, **more}}}
        common = {"model.py": ASK_IN_PYTHON, "model.mjs": ASK_IN_NODE, "c.json": [case("a")]}
        repo.commit({"evalsieve.yaml": config, **common, **files})
        return repo.check("--all")

    return compare


def assert_is_said(check, app, transport):
    ran = check(*app)
    assert ran.code == 0 and f"calls a model over {transport}" in headline(ran)
    assert "cost" not in ran.suite()["overall"]
    assert check(*app, checks=[{"tool_not_called": "refund"}]).code == 2


def headline(ran):
    return next(line for line in ran.comment.splitlines() if "Passed" in line)


@pytest.mark.parametrize(
    ("app", "transport"),
    [
        (in_python(WEBSOCKETS.format('(URL + "/realtime?model=m")')), "WebSocket"),
        (in_python(AIOHTTP), "WebSocket"),
        pytest.param(in_node(NODE_WEBSOCKET), "WebSocket", marks=needs_node),
        pytest.param(in_node(NODE_GRPC % "xai_api.Chat/GetCompletion"), "gRPC", marks=needs_node),
    ],
)
def test_beside_a_recorded_call(check, app, transport):
    assert_is_said(check, app, transport)


GRPC = """
import grpc
ERRORS = [grpc.RpcError]
def call():
    grpc.insecure_channel(URL.split("/")[2]).unary_unary(
        "/google.ai.generativelanguage.v1beta.GenerativeService/GenerateContent")(b"", timeout=1)
"""
PYCURL = """
import pycurl
ERRORS = [pycurl.error]
def call(): pycurl.Curl().setopt(pycurl.URL, URL + "/chat/completions")
"""
CURL_CFFI = """
import curl_cffi
ERRORS = []
def call(): curl_cffi.post(URL + "/chat/completions", json={"model": "m", "messages": []})
"""


@pytest.mark.parametrize(
    ("library", "source", "transport"),
    [("grpc", GRPC, "gRPC"), ("pycurl", PYCURL, "libcurl"), ("curl_cffi", CURL_CFFI, "libcurl")],
    ids=lambda value: value[:9],
)
def test_through_native_code(check, library, source, transport):
    pytest.importorskip(library)
    assert_is_said(check, in_python(source), transport)


@pytest.mark.parametrize(
    "app",
    [
        in_python(WEBSOCKETS.format('URL.replace("/v1", "/notifications")')),
        pytest.param(in_node(NODE_GRPC % "qdrant.Points/Search"), marks=needs_node),
    ],
)
def test_a_connection_to_something_else_changes_nothing(check, app):
    ran = check(*app, checks=[{"tool_not_called": "refund"}])
    assert ran.code == 0 and "record" not in headline(ran) and ran.suite()["overall"]["cost"]


@pytest.mark.parametrize(("suite", "more"), [({"command": f"echo '{GOOD}'"}, {}), (None, {"record": False})])
def test_where_no_call_at_all_is_recorded(check, suite, more):
    plain, files = in_python("ERRORS, call = [], str")
    ran = check(suite or plain, files, **more)
    assert ran.code == 0 and "`bot` made no model call that was recorded" in headline(ran)


def test_a_change_that_loses_its_token_counts_is_in_the_headline(repo, server):
    repo.commit(project(server, [case("a")]))
    repo.write({"prompt.md": "Long <a>"})
    silent = {key: value for key, value in openai_reply(Say("<a>"), "m").items() if key != "usage"}
    server.script = lambda call: Raw(200, silent) if "Long" in call.system else "<a>"
    assert "cost is not gated" in headline(repo.check())


@pytest.mark.parametrize("price", [None, {"input": 1, "output": 1}])
def test_so_is_a_new_model_whose_price_is_unknown(repo, server, price):
    repo.commit(project(server, [case("a")], model={"price": price}))
    repo.write(project(server, [case("a")], model={"model": "grand", "price": price}))
    assert ("a price is unknown" in headline(repo.check())) == (price is None)
