"""`show`, and the transcripts in a result."""

import base64
import json
import os
import shutil
import sqlite3
import sys
import zlib
from contextlib import closing

import pytest

from evalsieve.result.conversation import turns_in
from evalsieve.result.files import decode_result
from tests.commands.test_blame_code import CHAIN
from tests.support.model_server import Raw, Say
from tests.support.projects import case, config, project, prompt, python_bot

KEY = "sk-9fK2xQ7wLm4Zp8Rt3Vb6"
TOOL = {
    "name": "lookup",
    "description": "Finds an order.",
    "parameters": {"type": "object", "properties": {}},
}
JAVASCRIPT = """\
export async function answer(question) {
  const messages = [{ role: "system", content: "Be brief." }, { role: "user", content: question }];
  const file = "QUJD".repeat(100000);
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions?key=Zx81kQ92mmPa77`, {
    method: "POST",
    body: JSON.stringify({ model: "m", messages, file }),
  });
  return (await reply.json()).choices[0].message.content;
}
"""


def shown(repo, *arguments):
    path = repo.path.with_suffix(".shown")
    ran = repo.cli("show", *arguments, "--json", path)
    assert ran.code == 0, ran.text
    return json.loads(path.read_text())["case"], ran.out


def said(side):
    return [(turn["role"], turn.get("text", "")) for turn in side["transcript"]["conversation"]]


def stored(repo):
    """All that the store holds, with its compressed memos opened."""
    with closing(sqlite3.connect(repo.path / ".evalsieve/store.sqlite")) as db:
        rows = [
            row for t in ("answers", "comparisons", "memos") for (row,) in db.execute(f"SELECT body FROM {t}")
        ]
    opened = (zlib.decompress(base64.b64decode(row)) if row.startswith(b'"eA') else row for row in rows)
    return b"\n".join(opened).decode()


def test_it_shows_what_each_side_sent_even_after_a_replay_and_a_later_edit(repo, server):
    repo.commit(project(server, [case("a"), case("b")]))
    repo.write({"prompt.md": prompt("b")})
    assert repo.check().code == repo.check().code == 1
    repo.write({"prompt.md": "Something else"})
    sent, server.calls = [call.body for call in server.calls if call.user == "Say a"], []
    found, out = shown(repo, "a")
    base, head = (found[side]["transcript"]["requests"] for side in ("base", "head"))
    assert base[0]["body"] in sent and head[0]["body"] in sent and not server.calls
    assert head[0]["url"] == f"{server.url}/chat/completions"
    assert said(found["base"]) == [("system", "<a> <b>"), ("user", "Say a"), ("assistant", "<a> <b>")]
    assert said(found["head"])[0] == ("system", "<b>")
    assert 'FAIL         must mention "<a>"' in out and "Something else" not in out


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_every_step_and_turn_is_there(repo, server, provider):
    suite = {"tools": "tools.json", "tool_results": {"lookup": "Shipped"}}
    files = project(server, [case("a", turns=["Thanks"])], suite=suite, model={"provider": provider})
    repo.commit({**files, "tools.json": [TOOL]})
    server.in_turn(Say("", [("lookup", {"id": 7})]), "It shipped.", "Bye")
    ran = repo.run("--samples", "1")
    found, out = shown(repo, "a")
    assert [each["body"] for each in found["head"]["transcript"]["requests"]] == [
        c.body for c in server.calls
    ]
    assert said(found["head"])[2:] == [
        ("assistant", ""),
        ("tool", "Shipped"),
        ("assistant", "It shipped."),
        ("user", "Thanks"),
        ("assistant", "Bye"),
    ]
    assert out.count("lookup returned Shipped") == 1 and "Request 3 of 3" in out
    result = decode_result(json.dumps(ran.result).encode(), "result")
    assert [each.body for each in result.suites[0].cases[0].head.transcript.requests] == [
        call.body for call in server.calls
    ]


def test_a_rejected_request_is_shown(repo, server):
    repo.commit(project(server, [case("a"), case("b")]))
    refusal = Raw(400, {"error": {"message": "The maximum context length was exceeded."}})
    server.script = lambda call: refusal if call.user == "Say b" else call.system
    repo.run()
    found, out = shown(repo, "b")
    assert said(found["head"])[-1] == ("user", "Say b")
    assert "Request 1 of 1" in out and "context length" in out


@pytest.mark.parametrize("kind", ["function", "command"])
def test_a_chains_calls_are_shown_with_their_replies(repo, server, kind):
    main = "\nif __name__ == '__main__':\n    print(answer(json.loads(input())['input']))\n"
    target = {"python": "app:answer"} if kind == "function" else {"command": [sys.executable, "app.py"]}
    suite = {**target, "cases": "cases.json", "env": {"OPENAI_BASE_URL": server.url}}
    files = {"cases.json": [case("a")], "app.py": CHAIN + main, "prompt.md": "<a>"}
    repo.commit({"evalsieve.yaml": config(server, suites={"bot": suite}), **files})
    assert repo.run("--samples", "1").code == 0
    found, _ = shown(repo, "a")
    requests = found["head"]["transcript"]["requests"]
    assert [each["body"] for each in requests] == [call.body for call in server.calls]
    assert [each["reply"]["text"] for each in requests] == ["prompt", "plain<a>"]
    assert said(found["head"]) == [("user", "Say a"), ("assistant", "plain<a>")]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_a_javascript_targets_call_is_shown_without_its_query_or_its_file(repo, server):
    suite = {"javascript": "app.mjs:answer", "cases": "cases.json", "env": {"OPENAI_BASE_URL": server.url}}
    files = {"cases.json": [case("a")], "app.mjs": JAVASCRIPT}
    repo.commit({"evalsieve.yaml": config(server, suites={"bot": suite}), **files})
    repo.run("--samples", "1")
    found, out = shown(repo, "a")
    (request,) = found["head"]["transcript"]["requests"]
    assert request["body"] == server.calls[0].body | {"file": "[400000 characters left out]"}
    assert "Zx81k" not in out + stored(repo)


def test_secrets_files_and_huge_texts_are_not_kept(repo, server, monkeypatch):
    monkeypatch.setenv("CHAT_KEY", KEY)
    picture = base64.b64encode(os.urandom(300)).decode()
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{picture}"}}
    params = {"search": {"api_key": "Hq72LmzP01xK9w", "headers": {"X-Team": "blue-falcon"}}}
    url = server.url.replace("/v1", "/Tk93mQ1zXw84LpA7/v1")
    files = project(server, [case("a")], model={"api_key_env": "CHAT_KEY", "base_url": url, "params": params})
    messages = [
        {"role": "system", "content": f"{KEY} " + "word " * 50_000},
        {"role": "user", "content": [image]},
    ]
    files["evalsieve.yaml"]["suites"]["bot"]["prompt"] = "prompt.json"
    repo.commit({**files, "prompt.json": messages})
    server.script = lambda call: "No"
    ran = repo.run("--samples", "1")
    found, out = shown(repo, "a")
    everything = out + json.dumps([found, ran.result]) + stored(repo)
    for secret in (KEY, picture[:50], "Hq72LmzP01xK9w", "blue-falcon", "Tk93mQ1zXw84LpA7"):
        assert secret not in everything
    assert "[redacted CHAT_KEY]" in out and "[image]" in out and len(out) < 110_000


@pytest.mark.parametrize(("text", "params"), [(KEY, {}), ("Hi", {"auth": {"token": KEY[::-1]}})])
def test_a_short_request_loses_its_secrets_too(repo, server, monkeypatch, text, params):
    monkeypatch.setenv("OTHER_API_KEY", KEY)
    repo.commit({**project(server, [case("a")], model={"params": params}), "prompt.md": text})
    repo.run()
    assert "[redacted" in shown(repo, "a")[1]
    assert KEY not in stored(repo) and KEY[::-1] not in stored(repo)


def test_a_held_out_cases_requests_are_nowhere(repo, server):
    held = {"id": "hidden", "input": "The unseen question", "mustMention": ["<a>"]}
    repo.commit(
        {**project(server, [case("a"), case("b")], suite={"holdout": "held.json"}), "held.json": [held]}
    )
    repo.write({"prompt.md": prompt("b")})
    results = [repo.check().result, repo.run().result]
    assert any(call.user == held["input"] for call in server.calls)
    assert "unseen" not in json.dumps(results) + stored(repo)
    assert repo.cli("show", "hidden").code == 2
    repo.write({"cases.json": [case("b")], "held.json": [held, case("a")]})
    assert "There is no case `a`" in repo.cli("show", "a").err


def test_a_long_prompt_is_kept_once(repo, server):
    text = "The policy: " + " ".join(os.urandom(3).hex() for _ in range(500))
    repo.commit({**project(server, [case(f"w{n}") for n in range(30)]), "prompt.md": text})
    server.script = lambda call: "No"
    ran = repo.run()
    assert all("transcript" in each["head"] for each in ran.suite()["cases"])
    assert json.dumps(ran.result).count(text) == stored(repo).count(text) == 1


def test_it_says_what_to_do_about_a_name_that_it_cannot_show(repo, server):
    other = {"prompt": "prompt.md", "model": "chat", "cases": "cases.json"}
    repo.commit(project(server, [case("refund")], suites={"other": other}))
    assert "evalsieve run --case refund" in repo.cli("show", "refund").err
    repo.run()
    assert "Did you mean `refund`?" in repo.cli("show", "refnd").err
    assert "--suite bot" in repo.cli("show", "refund").err
    assert "refund in other" in repo.cli("show", "refund", "--suite", "other").out
    assert shown(repo, "refund", "--suite", "bot", "--sample", "3")[0]["head"]["transcript"]["sample"] == 2
    assert repo.cli("show", "refund", "--suite", "bot", "--sample", "4").code == 2


def test_it_shows_a_run_that_had_no_config(repo, server):
    repo.write({"cases.json": [case("a")], "prompt.md": "Hello"})
    repo.run("--set", "cases.json", "--prompt", "prompt.md", "--model", "m", "--base-url", server.url)
    assert said(shown(repo, "a", "--set", "cases.json")[0]["head"])[0] == ("system", "Hello")


@pytest.mark.parametrize(
    "body",
    [
        {
            "instructions": "S",
            "input": [
                {"role": "user", "content": [{"type": "input_text", "text": "Q"}]},
                {"type": "reasoning", "summary": []},
                {"type": "function_call", "call_id": "1", "name": "f", "arguments": '{"a": 1}'},
                {"type": "function_call_output", "call_id": "1", "output": "R"},
            ],
        },
        {
            "systemInstruction": {"parts": [{"text": "S"}]},
            "contents": [
                {"role": "user", "parts": [{"text": "Q"}]},
                {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {"a": 1}}}]},
                {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": "R"}}]},
            ],
        },
        {
            "system": [{"text": "S"}],
            "messages": [
                {"role": "user", "content": [{"text": "Q"}]},
                {
                    "role": "assistant",
                    "content": [{"toolUse": {"toolUseId": "1", "name": "f", "input": {"a": 1}}}],
                },
                {"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [{"text": "R"}]}}]},
            ],
        },
    ],
    ids=["responses", "gemini", "converse"],
)
def test_each_wire_format_reads_as_the_same_conversation(body):
    turns = [(t.role, t.text, t.tool, [(c.name, c.arguments) for c in t.tool_calls]) for t in turns_in(body)]
    assert turns == [
        ("system", "S", "", []),
        ("user", "Q", "", []),
        ("assistant", "", "", [("f", {"a": 1})]),
        ("tool", "R", "f", []),
    ]


def test_a_secret_that_was_not_known_then_is_hidden_in_earlier_turns_too(repo, monkeypatch):
    files = python_bot() | {"bot.py": f"def ask(question):\n    return {KEY!r}\n"}
    repo.commit(files | {"cases.json": [case("a", turns=[f"Is it {KEY}?"])]})
    repo.run()
    assert KEY in shown(repo, "a")[1]
    monkeypatch.setenv("OTHER_API_KEY", KEY)
    assert KEY not in str(shown(repo, "a"))
