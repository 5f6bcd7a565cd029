"""The user's code runs unchanged and in place, so that an edit to it is gated."""

import shutil

import pytest

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
JS_PROVIDER = "module.exports = class { async callApi(prompt) { return { output: prompt + 'WORD' }; } };"
PY_PROVIDER = "def call_api(prompt, options, context):\n    return {'output': prompt + 'WORD'}\n"
SHELL = 'echo "$1 WORD"'


def with_word(files, word):
    return {path: text.replace("WORD", word) for path, text in files.items()}


@pytest.mark.parametrize(
    ("keys", "files"),
    [
        pytest.param({"providers": ["file://app.js"]}, {"app.js": JS_PROVIDER}, marks=needs_node),
        ({"providers": ["python:app.py"]}, {"app.py": PY_PROVIDER}),
        ({"providers": ["exec: sh app.sh"]}, {"app.sh": ". ./more.sh", "more.sh": SHELL}),
        ({"providers": ["echo"], "prompts": "file://p.txt"}, {"p.txt": "ok\n---\n{{ q }} WORD"}),
        (
            {"providers": ["file://app.py"], "prompts": "file://p.md"},
            {"app.py": PY_PROVIDER.replace("WORD", ""), "p.md": "WORD"},
        ),
        pytest.param(
            {"prompts": "file://p.mjs"},
            {
                "p.mjs": "import w from './w.mjs';\nexport default ({ vars }) => vars.q + w;",
                "w.mjs": "export default 'WORD';",
            },
            marks=needs_node,
        ),
        (
            {"prompts": "file://lib/p.py:ask", "providers": ["echo"]},
            {"lib/p.py": "from w import W\ndef ask(context):\n    return W\n", "lib/w.py": "W = 'WORD'"},
        ),
        (
            {"prompts": "file://p.json"},
            {"p.json": '[{"role": "user", "content": "file://w.md"}]', "w.md": "WORD"},
        ),
        (
            {"prompts": "{{ w }}", "defaultTest": {"vars": {"w": "file://w.py"}}},
            {"w.py": "def get_var(name, prompt, variables):\n    return {'output': 'WORD'}\n"},
        ),
        (
            {"prompts": "{{ q }}", "tests": "file://t.py"},
            {
                "t.py": "def generate_tests():\n"
                "    return [{'vars': {'q': open('w.md').read()}, 'assert': [{'type': 'contains', 'value': 'ok'}]}]\n",
                "w.md": "WORD\n",
            },
        ),
    ],
)
def test_a_harmful_edit_is_blocked_and_another_costs_nothing(importing, repo, server, keys, files):
    server.script = lambda call: call.user
    ran = importing(files=with_word(files, "ok"), **keys)
    assert ran.code == 0, ran.text
    repo.commit()
    repo.write({"notes/plan.txt": "More tea."})
    assert (repo.check().code, server.calls) == (0, [])
    repo.write(with_word(files, "no"))
    ran = repo.check()
    assert ran.code == 1, ran.text


@pytest.mark.parametrize(
    ("name", "code"),
    [
        pytest.param("rule.js", "module.exports = (output) => output.includes('WORD');", marks=needs_node),
        ("rule.py", "def get_assert(output, context):\n    return 'WORD' in output\n"),
    ],
)
def test_a_change_cannot_loosen_an_assertions_file(importing, repo, server, name, code):
    server.script = lambda call: call.user
    test = importing.test(
        "a", {"type": "python" if ".py" in name else "javascript", "value": f"file://{name}"}
    )
    importing(prompts="file://p.md", tests=[test], files=with_word({name: code, "p.md": "WORD"}, "ok"))
    repo.commit()
    repo.write({name: code.replace("WORD", "o"), "p.md": "no"})
    assert repo.check().code == 1


def test_a_models_files_stay_the_ones_to_edit(importing, repo, server):
    server.script = lambda call: call.body["tools"][0]["function"]["description"]
    tools = '[{"type": "function", "function": {"name": "find", "description": "WORD"}}]'
    importing.provider["config"]["tools"] = "file://tools.json"
    assert importing(files=with_word({"tools.json": tools}, "ok")).code == 0
    repo.commit()
    assert '"ask-q"' in repo.cli("affected", "tools.json", "--json").out
    repo.write(with_word({"tools.json": tools}, "no"))
    assert repo.check().code == 1


@pytest.mark.parametrize(
    ("assertion", "files", "said"),
    [
        pytest.param(
            ("javascript", "file://a.mjs"), {"a.mjs": "import 'absent';"}, "absent", marks=needs_node
        ),
        pytest.param(
            ("javascript", "!context.providerResponse.tokenUsage?.total"),
            {},
            "reads `tokenUsage`",
            marks=needs_node,
        ),
        (("python", "file://a.py"), {"a.py": "import absent"}, "absent"),
        (("python", "not context['providerResponse'].get('cost')"), {}, "reads `cost`"),
    ],
)
def test_code_that_cannot_run_as_it_did_is_no_verdict(importing, repo, server, assertion, files, said):
    server.script = lambda call: "ok"
    test = importing.test("a", dict(zip(("type", "value"), assertion, strict=True)))
    assert importing(tests=[test], files=files).code == 0
    ran = repo.run("--samples", "1")
    assert (ran.code, said in ran.text) == (2, True)


def test_generated_tests_that_copy_a_prompt_are_a_loss(importing):
    code = "def generate_tests():\n    return [{'vars': {'q': open('w.md').read() + '!'}}]\n"
    default = {"assert": [{"type": "contains", "value": "ok"}]}
    ran = importing(tests="file://t.py", defaultTest=default, files={"t.py": code, "w.md": "Help."})
    assert (ran.code, "this code reads w.md" in ran.out) == (2, True)


@needs_node
def test_a_config_in_javascript_keeps_its_functions(repo):
    config = """export default {
      prompts: [({ vars }) => `Say ${vars.q}`],
      providers: [async (prompt) => ({ output: prompt.toUpperCase() })],
      defaultTest: { assert: [{ type: "javascript", value: (output) => output === "SAY TEA" }] },
      tests: ["tea", "cup"].map((q) => ({ vars: { q } })),
    };"""
    repo.write({"promptfooconfig.mjs": config})
    assert repo.cli("import", "promptfoo").code == 0
    ran = repo.run("--samples", "1")
    assert [ran.case(name)["status"] for name in ("tea", "cup")] == ["passed", "failed"]


def test_settings_that_a_prompt_function_returns_are_sent_and_cannot_drift(importing, repo, server):
    server.script = lambda call: "ok"
    code = (
        "def ask(c):\n    return {'prompt': 'Hi', 'config': {'seed': 7} if c['vars']['q'] == 'b' else {}}\n"
    )
    tests = [importing.test("a"), importing.test("b", options={"temperature": 1})]
    assert importing(prompts="file://p.py:ask", tests=tests, files={"p.py": code}).code == 0
    assert repo.run("--samples", "1").code == 0
    assert {(call.body.get("seed"), call.body["temperature"]) for call in server.calls} == {(None, 0), (7, 1)}
    repo.write({"p.py": code.replace("7", "8")})
    ran = repo.run("--samples", "1")
    assert (ran.code, "now returns the config" in ran.text) == (2, True)


@pytest.mark.parametrize(
    ("reply", "code"), [('{"pass": true, "score": 1}', 0), ('{"pass": false, "score": 1}', 1), ("Hm", 2)]
)
def test_a_judge_that_is_code_gets_the_rubric_and_the_answer(importing, repo, server, reply, code):
    server.script = lambda call: "Gladly"
    judge = "def call_api(p, *_):\n    assert 'Is kind' in p and p.endswith('Gladly')\n"
    judge += f"    return {{'output': {reply!r}}}\n"
    rubric = {"type": "llm-rubric", "value": "Is kind", "provider": "file://judge.py"}
    assert importing(tests=[importing.test("a", rubric)], files={"judge.py": judge}).code == 0
    assert repo.run("--samples", "1").code == code


@pytest.mark.parametrize(("keys", "code"), [({}, 0), ({"threshold": 0.9}, 1)])
def test_a_scoring_function_gets_a_threshold_only_if_the_test_has_one(importing, repo, server, keys, code):
    server.script = lambda call: "ok"
    decide = "def decide(scores, context):\n"
    decide += "    return {'pass': scores['m'] >= context.get('threshold', 0.5), 'score': 1, 'reason': ''}\n"
    assertions = [{"type": "contains", "value": value, "metric": "m"} for value in ("ok", "no")]
    test = importing.test("a", *assertions, assertScoringFunction="file://s.py:decide", **keys)
    assert importing(tests=[test], files={"s.py": decide}).code == 0
    assert repo.run("--samples", "1").code == code


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("app.py", "W = open('w.md').read()\ndef call_api(*_):\n    return {'output': W}\n"),
        pytest.param(
            "app.cjs",
            "const output = require('fs').readFileSync('w.md', 'utf8');\nmodule.exports = async () => ({ output });",
            marks=needs_node,
        ),
    ],
)
def test_code_keeps_its_working_folder_under_another_output(importing, repo, name, code):
    ran = importing("--output", "gate", providers=[f"file://{name}"], files={name: code, "w.md": "ok"})
    assert ran.code == 0
    repo.commit()
    repo.write({"notes/plan.txt": "More tea."})
    assert repo.check(cwd="gate").code == 0
    repo.write({"w.md": "no"})
    assert repo.check(cwd="gate").code == 1


def test_a_prompt_function_that_only_names_a_config_does_not_run_on_import(importing):
    code = "import absent\ndef ask(config):\n    if 'vars' in config:\n        return 'Hi'\n"
    ran = importing(prompts="file://p.py:ask", files={"p.py": code})
    assert ran.code == 0 and "Running" not in ran.text
