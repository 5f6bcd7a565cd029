"""Code that only asks a running server cannot show a change to that server, unless base has its own."""

import json
import shutil

import pytest

from tests.support.model_server import ModelServer, Raw

PYTHON = """
import json, os, urllib.request
def post(path, body):
    return urllib.request.urlopen(os.environ["APP_URL"] + path, json.dumps(body).encode()).read().decode()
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
