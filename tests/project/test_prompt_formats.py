"""Prompt files of other tools are read by their own rules or refused, and an LFS pointer is never sent."""

import hashlib

import pytest

from evalsieve.project.project import open_project
from evalsieve.project.project_validation import validate_project
from tests.project.test_prompts import TOOL, sent
from tests.support.projects import case, config, project

FOREIGN = {
    "prompts.go:System": None,
    "prompts.TS": 'export const system = "Help."',
    "prompts.rb": 'export default "Help."',
    "chain.json": {"_type": "prompt", "template": "Help {input}"},
    "dumped.json": {"lc": 1, "type": "constructor", "kwargs": {}},
    "chain.yaml": "input_variables: [input]\ntemplate: Help {input}",
    "kernel.yaml": "name: a\ntemplate: Help {{$input}}\nexecution_settings: {}",
    "skill/skprompt.txt": "Help.",
    "roles.md": "---\ntitle: a\n---\n\nsystem:\nHelp.\n",
    "settings.md": "---\nname: a\nmodel: m\n---\nHelp.",
    "flow.jinja2": "# system:\nHelp.\n# user:\n{{ input }}",
    "tags.txt": '<message role="system">Help.</message>',
    "prompts.toml": 'system = "Help."',
}
GITHUB = """name: Support
model: openai/gpt-4o
modelParameters: {maxTokens: 50, temperature: 0.2, topP: 0.9}
responseFormat: json_schema
jsonSchema: '{"name": "reply", "schema": {"type": "object"}}'
messages:
  - {role: system, content: "<a> {{plan}} {% if %} {{ other }}"}
  - {role: user, content: "Q: {{input}}"}
testData: [{input: Hi}]
"""


@pytest.mark.parametrize("name", FOREIGN)
def test_another_tools_format_is_refused(repo, server, name):
    repo.write(project(server, [case("a")], suite={"prompt": name, "template": False}))
    repo.write({name: FOREIGN[name]} if FOREIGN[name] else {})
    ran = repo.run()
    assert (ran.code, server.calls) == (2, [])
    assert f"{name} is " in ran.text
    assert "`javascript` or `command` target" in ran.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.prompt", "Help."),
        ("examples.md", "Answer like this.\nUser:\nHi\nAssistant:\nHello"),
        ("ruled.md", "---\nHelp.\n---\nmodel: the bike's"),
        ("system.md", "System: you help."),
    ],
)
def test_ordinary_text_is_not_mistaken_for_one(repo, server, name, text):
    assert sent(repo, server, {name: text}, {"prompt": name})[0] == ("system", text)


def test_init_writes_only_suites_that_load(repo):
    usable = {
        "prompts/format.txt": 'Follow {policy}. Reply {{"a": 1}} to {question}',
        "prompts/hub.prompt.yml": GITHUB.replace("{{ other }}", ""),
        "prompts/json.md": 'Reply {"a": {answer}}',
    }
    unusable = {f"prompts/{name}": text for name, text in FOREIGN.items() if text}
    repo.commit(usable | unusable | {"prompts/shell.md": "Answer ${input}", "prompts/big.md": pointer("x")})
    ran = repo.cli("init", "--source", f"acme/evalsieve@{'1' * 40}")
    written = open_project(repo.path)
    validate_project(written)
    settings = {name: suite.config.template for name, suite in written.suites.items()}
    assert settings == {"format": "format", "hub": True, "json": True}
    assert "prompts/roles.md" in ran.text
    assert "prompts/shell.md" in ran.text


def github_project(server, text=GITHUB, **model):
    suite = {"prompt": "a.prompt.yml"}
    cases = [case("a", vars={"plan": "{{input}}"}, critical=True)]
    return project(server, cases, suite=suite, model=model) | {"a.prompt.yml": text}


def test_a_github_prompt_gives_the_messages_and_the_parameters(repo, server):
    repo.write(github_project(server, params={"temperature": 1, "seed": 3}))
    assert repo.run("--samples", 1).code == 0
    assert server.calls[0].body == {
        "model": "m",
        "messages": [
            {"role": "system", "content": "<a> {{input}} {% if %} {{ other }}"},
            {"role": "user", "content": "Q: Say a"},
        ],
        "max_tokens": 50,
        "temperature": 0.2,
        "top_p": 0.9,
        "seed": 3,
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "schema": {"type": "object"}},
        },
    }


@pytest.mark.parametrize(("written", "said"), [("{{ plan }}", "as `{{plan}}`"), ("{{tier}}", "undefined")])
def test_a_github_placeholder_that_would_stay_unfilled_is_an_error(repo, server, written, said):
    repo.write(github_project(server, GITHUB.replace("{{plan}}", written)))
    ran = repo.run()
    assert (ran.code, said in ran.text) == (2, True)


def test_a_github_prompt_writes_values_as_its_tool_does(repo, server):
    cases = [case("a", vars={"plan": {"b": [1.0, True, None], "a": "x y"}})]
    repo.write(github_project(server) | {"cases.json": cases})
    repo.run("--samples", 1)
    assert server.calls[0].system.startswith("<a> map[a:x y b:[1 true <nil>]] ")


def test_a_python_file_needs_a_name(repo, server):
    repo.write(project(server, [case("a")], suite={"prompt": "prompts.py"}) | {"prompts.py": "SYSTEM = 'Hi'"})
    ran = repo.run()
    assert (ran.code, "`prompts.py:NAME`" in ran.text) == (2, True)


def test_edits_to_a_github_prompts_settings_are_seen(repo, server):
    repo.commit(github_project(server))
    server.script = lambda call: "<a>" if call.body["max_tokens"] > 5 and call.model == "m" else "<"
    repo.write(github_project(server, GITHUB.replace("maxTokens: 50", "maxTokens: 1")))
    assert repo.check().code == 1
    repo.write(github_project(server, GITHUB.replace("gpt-4o", "tiny")))
    ran = repo.check()
    assert (ran.code, "`models`" in ran.text) == (2, True)
    repo.write(github_project(server, GITHUB.replace("gpt-4o", "tiny"), model="tiny"))
    assert repo.check().code == 1


def pointer(text):
    oid = hashlib.sha256(text.encode()).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(text)}\n"


@pytest.mark.parametrize("name", ["prompt.md", "part.md", "cases.json", "find.json", "schema.json", "doc.md"])
def test_an_lfs_pointer_is_named(repo, server, name):
    suite = {"tools": "find.json", "checks": [{"json_schema": "schema.json"}]}
    repo.write({"evalsieve.yaml": config(server, suite), "prompt.md": "{% include 'part.md' %}"})
    repo.write({"cases.json": [case("a", vars={"doc": {"$file": "doc.md"}})], "doc.md": "Text"})
    repo.write({"part.md": "Help.", "find.json": TOOL, "schema.json": {}, name: pointer("x")})
    ran = repo.run()
    assert (ran.code, server.calls) == (2, [])
    assert f"{name} is a Git LFS pointer" in ran.text
    assert "git lfs pull" in ran.text


def test_a_pointer_on_base_is_read_from_the_clone_or_stops_the_run(repo, server):
    files = project(server, [case("a", critical=True)])
    repo.commit(files | {"prompt.md": pointer("<a>"), ".gitattributes": "*.md filter=lfs -text\n"})
    repo.write({"prompt.md": "<a>"})
    assert (repo.check().code, server.calls) == (0, [])
    repo.write({"prompt.md": "Say no."})
    ran = repo.check()
    assert (ran.code, "git lfs fetch" in ran.text, server.calls) == (2, True, [])
    oid = hashlib.sha256(b"<a>").hexdigest()
    repo.write({f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}": "<a>"})
    assert repo.check().code == 1
    assert {call.system for call in server.calls} == {"<a>", "Say no."}


def test_cases_that_base_has_only_as_a_pointer_are_not_taken_for_invalid(repo, server):
    files = project(server, [case("a")])
    repo.commit(files | {"cases.json": pointer("[]")})
    repo.write(files)
    ran = repo.check()
    assert (ran.code, "Git LFS" in ran.text) == (2, True)
