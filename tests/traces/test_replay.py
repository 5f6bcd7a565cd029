"""Imported cases load as they are, and gate a change."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsieve.project.documents import parse_document
from evalsieve.traces.case_file import encode_cases
from tests.support.model_server import Say
from tests.traces.exports import called, chat, otlp

TEXT = "=1+1 {{ input }} {% include 'prompt.md' %} file://prompt.md\n${HOME}"
SOURCE = ("--source", "acme/evalsieve@" + "0" * 40)


def config(server, cases, **suite):
    model = {"provider": "openai", "model": "m", "base_url": server.url}
    return {
        "models": {"m": model},
        "judge": "m",
        "suites": {"s": {"prompt": "prompt.md", "cases": cases, **suite}},
    }


@pytest.mark.parametrize("out", ["cases.yaml", "cases.json", "cases.jsonl"])
def test_text_stays_text_and_each_call_gets_its_own_result(repo, server, out):
    uses = [
        ("weather", {"city": "Oslo"}, "Snow"),
        ("weather", {"city": "New York"}, "Sun"),
        ("read", {}, TEXT),
    ]
    uses += [("poll", {}, "Waiting"), ("poll", {}, "Ready")]
    messages = [message for number, use in enumerate(uses) for message in called(*use, f"c{number}")]
    variables = {"llm.prompt_template.variables": json.dumps({"note": {"$file": "prompt.md"}, "text": TEXT})}
    tools = [{"name": name} for name in ("weather", "read", "poll")]
    repo.write({"t.json": otlp(chat(TEXT, *messages, attributes=variables)), "tools.json": tools})
    repo.commit(
        {"evalsieve.yaml": config(server, out, tools="tools.json"), "prompt.md": "Old {{ note }} {{ text }}"}
    )
    assert f"add {out} to a suite's `cases`" in repo.cli("cases", "import", "t.json", "--out", out).text
    repo.commit()
    asked = [
        ("weather", {"city": "new york, NY"}),
        ("weather", {"city": "Oslo"}),
        ("read", {}),
        *[("poll", {})] * 2,
    ]
    server.script = lambda call: "Done" if call.body["messages"][-1]["role"] == "tool" else Say(None, asked)
    repo.write({"prompt.md": "New {{ note }} {{ text }}"})
    assert repo.check().code == 0
    sent = {tuple(m["content"] for m in call.body["messages"]) for call in server.calls}
    assert {
        (f'{side} {{"$file":"prompt.md"}} {TEXT}', TEXT, None, "Sun", "Snow", TEXT, "Waiting", "Ready")
        for side in ("Old", "New")
    } <= {tuple(text or None for text in each) for each in sent}


def test_malformed_recorded_calls_are_refused_before_any_call(repo, server):
    case = {
        "id": "a",
        "input": "Hi",
        "mustMention": ["a"],
        "tool_results": {"read": {"$calls": [{"result": 1}]}},
    }
    files = {"cases.json": [case], "prompt.md": "Hi", "tools.json": {"name": "read"}}
    repo.commit({"evalsieve.yaml": config(server, "cases.json", tools="tools.json"), **files})
    ran = repo.run()
    assert (ran.code, "`{arguments, result}`" in ran.text, server.calls) == (2, True, [])


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.text("ab -:#\n\t\r'\"{[|>&*!%@`1.e_~=<\x85\u2028\ufeff\0é😀", max_size=12)
    | st.sampled_from(["no", "null", "1e3", "0o7", "<<"])
)
def test_any_text_comes_back_from_yaml(text):
    cases = [{"id": "a", "input": text, "vars": {text: [text]}}]
    assert parse_document(encode_cases(cases, ".yaml").decode(), "cases.yaml") == cases


def test_init_gives_imported_cases_to_the_suite_of_their_name(repo):
    prompts = {
        "prompts/support.md": "You help the customers of a shop.",
        "prompts/title.md": "You write a short title.",
    }
    repo.commit({"t.json": otlp(chat("Why?")), **prompts})
    for name in ("support", "other"):
        assert (
            "Next: evalsieve init"
            in repo.cli("cases", "import", "t.json", "--out", f"evals/{name}.yaml").text
        )
    assert "Add evals/other.yaml to the `cases`" in repo.cli("init", *SOURCE).text
    written = parse_document((repo.path / "evalsieve.yaml").read_text(), "evalsieve.yaml")
    assert written["judge"] == "chat"
    assert {name: s["cases"] for name, s in written["suites"].items()} == {
        n: f"evals/{n}.yaml" for n in ("support", "title")
    }
    assert "Why?" in (repo.path / "evals/support.yaml").read_text()
