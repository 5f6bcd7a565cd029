"""Code that asks a running server cannot show a change to that server, unless base has its own."""

import json
import shutil

import pytest

from tests.support.model_server import ModelServer, Raw
from tests.support.projects import case, project

PYTHON = """
import json, os, urllib.request
def post(path, body, url=os.environ["APP_URL"]):
    return urllib.request.urlopen(url + path, json.dumps(body).encode()).read().decode()
def run(question):
    BODY
"""
ASKS = PYTHON.replace("BODY", "return post('/ask', {'question': question})")
GETS = PYTHON.replace("BODY", "return urllib.request.urlopen(os.environ['APP_URL'] + '/ask').read().decode()")
CHATS = """
const body = JSON.stringify({ messages: [{ role: "user", content: "hi" }] });
export default async () => (await fetch(`${process.env.APP_URL}/api/chat`, { method: "POST", body })).text();
"""
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")


def serve(server, text):
    server.script, server.pages = lambda call: Raw(200, text.encode()), {"/ask": Raw(200, text.encode())}
    return server.url.removesuffix("/v1")


def config(url, **keys):
    suite = {"env": {"APP_URL": url}, "cases": "cases.json", **keys}
    return {"evalsieve.yaml": json.dumps({"suites": {"app": suite}})}


def start(repo, url, files, **keys):
    cases = [{"id": f"c{n}", "input": f"q{n}", "mustMention": ["ok"]} for n in range(4)]
    repo.commit({**config(url, **keys), **files, "cases.json": json.dumps(cases), "server/app.rb": "one"})


@pytest.mark.parametrize(
    ("keys", "files"),
    [
        ({"python": "ask:run"}, {"ask.py": ASKS}),
        ({"python": "ask:run"}, {"ask.py": GETS}),
        pytest.param({"javascript": "ask.mjs"}, {"ask.mjs": CHATS}, marks=needs_node),
        pytest.param({"command": "sh ask.sh"}, {"ask.sh": "curl -s \\\n -d {} URL/ask"}, marks=needs_curl),
        pytest.param(
            {"command": "sh ask.sh"}, {"ask.sh": 'curl -s -d {} "${APP_URL}/ask"'}, marks=needs_curl
        ),
    ],
)
@pytest.mark.parametrize("edits_client", [False, True])
def test_a_change_to_the_server_is_no_pass(repo, server, keys, files, edits_client):
    url = serve(server, "ok")
    files = {path: text.replace("URL/", f"{url}/") for path, text in files.items()}
    start(repo, url, files, **keys)
    assert repo.run("--samples", "1").code == 0
    repo.write({"server/app.rb": "two", **{path: text + "\n" * edits_client for path, text in files.items()}})
    ran = repo.check()
    assert ran.code == 2, ran.text
    assert "server/app.rb" in ran.text and "base_env" in ran.text


def test_the_change_that_adds_the_suite_is_checked(repo, server):
    repo.commit({"ask.py": ASKS})
    cases = json.dumps([{"id": "a", "input": "q", "mustMention": ["ok"]}])
    repo.write({**config(serve(server, "ok"), python="ask:run"), "cases.json": cases})
    ran = repo.check()
    assert ran.code == 0, ran.text


def test_base_gets_its_own_server(repo, server):
    old = ModelServer()
    try:
        start(repo, url := serve(server, "no"), {"ask.py": ASKS}, python="ask:run")
        repo.write({"server/app.rb": "two"})
        for base_env, code in (({"OTHER_URL": serve(old, "ok")}, 2), ({"APP_URL": serve(old, "ok")}, 1)):
            repo.write(config(url, python="ask:run", base_env=base_env))
            assert (ran := repo.check()).code == code, ran.text
    finally:
        old.stop()


def test_other_changes_and_a_declared_server_pass(repo, server):
    start(repo, url := serve(server, "ok"), {"ask.py": ASKS}, python="ask:run")
    repo.write({"README.md": "Hello", "ask.py": ASKS + "\n"})
    assert (ran := repo.check()).code == 0, ran.text
    repo.write({"server/app.rb": "two", **config(url, python="ask:run", shared=[url])})
    assert (ran := repo.check()).code == 0, ran.text


@pytest.mark.parametrize(
    "body",
    [
        "return post('/collections/docs/points/search', {}) and 'ok'",
        "post('/lookup', {}); return post('/v1/chat/completions', {'model': 'm', 'messages': []}) and 'ok'",
    ],
)
def test_a_database_and_a_model_are_no_such_server(repo, server, body):
    server.script = lambda call: "ok" if "chat" in call.path else Raw(200, [])
    start(
        repo,
        server.url.removesuffix("/v1"),
        {"ask.py": (code := PYTHON.replace("BODY", body))},
        python="ask:run",
    )
    for files in ({"server/app.rb": "two"}, {"ask.py": code + "\n"}):
        repo.write(files)
        assert (ran := repo.check()).code == 0, ran.text


LOOKS_UP = "post('/lookup', {})"
CALLS = "post('/chat/completions', {'model': 'm', 'messages': []}, os.environ['CHAT'])"


@pytest.fixture
def lookup(server, monkeypatch):
    """The address of a second server. The first is the model."""
    server.script, other = lambda call: "ok", ModelServer()
    monkeypatch.setenv("CHAT", server.url)
    yield serve(other, "ok")
    other.stop()


@pytest.mark.parametrize("is_warm", [False, True])
@pytest.mark.parametrize(("steps", "code"), [((LOOKS_UP, CALLS), 2), ((CALLS, LOOKS_UP), 0)])
def test_code_that_also_calls_a_model(repo, server, lookup, steps, code, is_warm):
    source = PYTHON.replace("BODY", "; ".join([*steps, "return 'ok'"]))
    start(repo, lookup, {"ask.py": source, "server/app.py": ""}, python="ask:run")
    assert not is_warm or repo.run("--samples", "1").code == 0
    server.calls.clear()
    repo.write({"README.md": "Hello"})
    assert ((ran := repo.check()).code, ran.suite()["caveats"]) == (0, [])
    repo.write({"server/app.py": "LIMIT = 1"})
    ran = repo.check()
    assert ran.code == code and ("base_env" if code else "may ask $APP_URL") in ran.text, ran.text
    repo.write(config(lookup, python="ask:run", shared=["$APP_URL"]))
    assert ((ran := repo.check()).code, ran.suite()["caveats"], server.calls) == (0, [], [])


def test_a_file_that_the_server_may_use_too_is_in_the_headline(repo, server):
    start(repo, serve(server, "ok"), {"ask.py": f"import words{ASKS}", "words.py": ""}, python="ask:run")
    repo.write({"words.py": "LIMIT = 1"})
    assert (ran := repo.check()).code == 0 and "may ask $APP_URL" in ran.text


def test_a_tool_functions_server_is_in_the_headline_without_its_password(repo, server):
    source = "URL = 'postgresql://app:hunter/2@127.0.0.1:5432/app'\ndef answer(name): return URL"
    files = {"tools.py": source, "tool.json": {"name": "find", "parameters": {"type": "object"}}}
    repo.commit(
        project(server, [case("a")], suite={"tools": "tool.json", "tool_results": "tools:answer"}) | files
    )
    repo.write({"ingest.py": "LIMIT = 1"})
    ran = repo.check()
    assert ran.code == 0 and "may ask postgresql://localhost:5432," in ran.text and "hunter" not in ran.text


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("proxy.yaml", "model_list: []"),
        ("Modelfile", "FROM m"),
        ("api.py", "@app.post('/v1/chat/completions')"),
    ],
)
def test_an_edit_to_a_server_of_models_is_in_the_headline(repo, server, path, text):
    repo.commit(project(server, [case("a")]))
    repo.write({path: text})
    assert (ran := repo.check()).code == 0 and f"did not start the model server in {path}" in ran.text


@pytest.mark.parametrize(
    "line",
    [
        "URL = 'https://api.example.com/search'",
        "URL = 'http://localhost:8080/v1'",
        "URL = 'http://localhost:99999'",
        "URL = 'http://[bad'",
        "OTLP_ENDPOINT = 'http://localhost:4318'",
        "# See http://localhost:3000",
    ],
)
def test_other_addresses_in_the_code_are_not(repo, line):
    start(repo, "", {"ask.py": f"{line}\ndef run(q): return 'ok'"}, python="ask:run")
    repo.write({"server/app.py": "LIMIT = 1"})
    assert ((ran := repo.check()).code, ran.suite()["caveats"]) == (0, [])
