"""Judges of context, the user's own prompt for a judge, and other vendors' tools."""

import json
import shutil

import pytest

from evalsieve.providers.config import Model
from evalsieve.providers.formats import converse_request
from tests.support.model_server import Raw

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
RAG = (
    "def call_api(prompt, options, context):\n    return {'output': {'text': 'It is red.', 'found': FOUND}}\n"
)


def verdict(score):
    return lambda call: json.dumps({"reason": "So it is.", "score": score})


def grading(importing, **options):
    return {"options": {"provider": importing.provider, **options}}


@pytest.mark.parametrize(
    "kind", ["context-faithfulness", "context-recall", "context-relevance", "answer-relevance"]
)
def test_a_share_must_reach_the_threshold(importing, repo, server, kind):
    test = {
        "vars": {"q": "a", "query": "Which colour?", "context": "The cup is red."},
        "assert": [{"type": kind, "value": "It is red", "threshold": 0.8}],
    }
    assert importing(providers=["echo"], tests=[test], defaultTest=grading(importing)).code == 0
    for score, code in ((0.8, 0), (0.7, 1)):
        server.script = verdict(score)
        assert (
            repo.run("--fresh", "--samples", "1").case("a-which-colour-the-cup-is-red")["status"] == "passed"
        ) == (not code)
    assert "The cup is red." in server.calls[0].user


@pytest.mark.parametrize("transform", ["file://found.py", pytest.param("output.found", marks=needs_node)])
def test_a_context_transform_reads_the_answer_before_the_tests_transform(importing, repo, server, transform):
    files = {
        "app.py": RAG.replace("FOUND", "['The cup is red.']"),
        "found.py": "def get_transform(output, context):\n    return output['found']\n",
        "text.py": "def get_transform(output, context):\n    return output['text']\n",
    }
    test = importing.test("a", {"type": "context-faithfulness", "contextTransform": transform})
    default, server.script = grading(importing, transform="file://text.py"), verdict(1)
    assert importing(providers=["file://app.py"], tests=[test], defaultTest=default, files=files).code == 0
    assert repo.run("--samples", "1").code == 0
    shown = "".join(server.calls[0].user.split())
    assert '"answer":"Itisred."' in shown and '"context":["Thecupisred."]' in shown
    repo.write({"app.py": RAG.replace("FOUND", "[]")})
    assert repo.run("--samples", "1").code != 0


@pytest.mark.parametrize(("kind", "threshold"), [("llm-rubric", 0), ("llm-rubric", 0.2), ("factuality", 0.1)])
def test_a_low_threshold_does_not_pass_what_the_judge_fails(importing, repo, server, kind, threshold):
    test = importing.test("a", {"type": kind, "value": "It is red", "threshold": threshold})
    ran, server.script = (
        importing(providers=["echo"], tests=[test], defaultTest=grading(importing)),
        verdict(0.2),
    )
    assert "raised to 0.5" in ran.out
    assert repo.run("--samples", "1").case("a")["status"] == "failed"


def test_nan_is_not_json(importing, repo):
    tests = [importing.test(q, {"type": "contains-json"}) for q in ('{"a": NaN}', '{"a": 1}')]
    assert importing(providers=["echo"], tests=tests).code == 0
    ran = repo.run("--samples", "1")
    assert [ran.case(name)["status"] for name in ("a-nan", "a-1")] == ["failed", "passed"]


def test_an_object_inside_a_broken_one_does_not_fit_the_schema(importing, repo):
    fits = {"type": "contains-json", "value": {"required": ["a"]}}
    answers = {"cut": '{"b": {"a": 1}, "c', "loose": '{b: [{"a": 1}]}', "after": 'Use {b}: {"a": 1}'}
    tests = [importing.test(q, fits, description=name) for name, q in answers.items()]
    assert importing(providers=["echo"], tests=tests).code == 0
    ran = repo.run("--samples", "1")
    assert [ran.case(name)["status"] for name in answers] == ["failed", "failed", "passed"]


def test_nullable_allows_null_and_a_copied_schema_is_named(importing, repo):
    schema = '{"properties": {"a": {"type": "string", "nullable": true}}}'
    fits = {"type": "is-json", "value": "file://s.json"}
    tests = [importing.test(q, fits) for q in ('{"a": null}', '{"a": 1}')]
    ran = importing(prompts=["{{q}}"], providers=["echo"], tests=tests, files={"s.json": schema})
    assert "was copied" in ran.out
    ran = repo.run("--samples", "1")
    assert [ran.case(name)["status"] for name in ("a-null", "a-1")] == ["passed", "failed"]


def test_a_judge_of_context_needs_one(importing):
    ran = importing(tests=[importing.test("a", {"type": "context-faithfulness"})])
    assert ran.code == 2 and "needs a `context` variable" in ran.text


def test_a_rubric_prompt_reaches_the_judge(importing, repo, server):
    prompt = [
        {"role": "system", "content": "Count {{ q }}s. {{ rubric }}"},
        {"role": "user", "content": "{{output}}"},
    ]
    test, server.script = importing.test("pear", {"type": "llm-rubric", "value": "Wants two"}), verdict(1)
    assert (
        importing(providers=["echo"], tests=[test], defaultTest=grading(importing, rubricPrompt=prompt)).code
        == 0
    )
    assert repo.run("--samples", "1").code == 0
    assert "Count pears. Wants two" in server.calls[0].user


@pytest.mark.parametrize(
    "prompt",
    [
        "Grade {{ output.text }}",
        "Grade it",
        [{"role": "user", "content": [{"type": "image_url"}, "{{output}}"]}],
    ],
)
def test_a_rubric_prompt_that_needs_more_is_not_converted(importing, prompt):
    ran = importing(
        tests=[importing.test("a", {"type": "llm-rubric", "value": "Good", "rubricPrompt": prompt})]
    )
    assert ran.code == 2 and "`rubricPrompt`" in ran.text


def test_extensions_do_not_run_and_leave_the_import_incomplete(importing):
    ran = importing(extensions=["file://h.py:hook"], files={"h.py": "def hook(name, context): ..."})
    assert ran.code == 2 and "`extensions` do not run" in ran.out and "Running" not in ran.text


@pytest.mark.parametrize(("arguments", "passes"), [({"city": "Oslo"}, True), ({"city": 1}, False)])
def test_a_legacy_function_call_is_held_to_its_schema(importing, repo, server, arguments, passes):
    function = {
        "name": "weather",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
    }
    message = {"content": None, "function_call": {"name": "weather", "arguments": json.dumps(arguments)}}
    server.script = lambda call: Raw(
        200, {"choices": [{"message": message, "finish_reason": "function_call"}]}
    )
    importing.provider["config"]["functions"] = "file://functions.json"
    named = {"type": "python", "value": "output['name'] == 'weather'"}
    test = importing.test("a", {"type": "is-valid-openai-function-call"}, named)
    assert importing(tests=[test], files={"functions.json": json.dumps([function])}).code == 0
    assert (repo.run("--samples", "1").code == 0) == passes


@pytest.mark.parametrize(("setting", "code"), [("timeout", 0), ("maxTokens", 0), ("mcp", 2)])
def test_only_a_setting_that_promptfoo_uses_is_a_loss(importing, setting, code):
    importing.provider["config"][setting] = 5
    assert importing().code == code


def test_a_reasoning_model_on_azure_keeps_its_limit(importing):
    config = {"apiHost": "x.openai.azure.com", "max_tokens": 6000}
    assert importing(providers=[{"id": "azure:chat:prod-gpt-5", "config": config}]).code == 0
    params = importing.read("evalsieve.yaml")["models"]["prod-gpt-5"]["params"]
    assert params == {"reasoning_effort": "medium", "max_completion_tokens": 6000}


def test_bedrocks_model_settings_get_converses_names(importing):
    config = {
        "inferenceConfig": {"max_new_tokens": 9},
        "tools": [{"name": "add", "input_schema": {"type": "object"}}],
        "tool_choice": {"type": "tool", "name": "add"},
    }
    assert importing(providers=[{"id": "bedrock:m", "config": config}]).code == 0
    model = Model("bedrock", "m", params=importing.read("evalsieve.yaml")["models"]["m"]["params"])
    assert converse_request.build(model, [], [], None) == {
        "messages": [],
        "inferenceConfig": {"maxTokens": 9},
        "toolConfig": {
            "tools": [{"toolSpec": {"name": "add", "inputSchema": {"json": {"type": "object"}}}}],
            "toolChoice": {"tool": {"name": "add"}},
        },
    }
