"""What an import refuses to do, and how it says what it left behind."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

CONTAINS = {"type": "contains", "value": "ok"}
LOST = {"type": "rouge-n", "value": "ok"}
SECRET = "sk-made-up-0123456789"


def flat(ran):
    return " ".join(ran.text.split())


def test_a_test_that_lost_an_assertion_does_not_run(importing, repo):
    config = """\
prompts: ["Ask {{q}}"]
providers: [openai:gpt-4.1]
tests:
  - vars: {q: kept}
    assert: [{type: contains, value: ok}]
  - vars: {q: lost}
    assert:
      - {type: contains, value: ok}
      - {type: rouge-n, value: ok}
"""
    ran = importing(files={"promptfooconfig.yaml": config})
    assert ran.code == 2
    assert "INCOMPLETE: converted 1 of 2 cases" in ran.out
    for text in (ran.out, (repo.path / "evals/promptfoo-import.txt").read_text()):
        assert "`rouge-n` has no equivalent" in text
        assert "promptfooconfig.yaml:9  tests[1].assert[1]" in text
    assert "INCOMPLETE" in (repo.path / "evalsieve.yaml").read_text()
    assert [case["id"] for case in importing.read("evals/cases.yaml")] == ["kept"]
    assert repo.cli("run", "--dry-run").code == 0

    repo.write({"evals/cases.yaml": importing.read("evals/unfinished.yaml")})
    moved = repo.cli("run", "--dry-run")
    assert moved.code == 2
    assert "todo" in moved.text


def test_a_lost_default_assertion_stops_every_test_unless_asked(importing):
    ran = importing(defaultTest={"assert": [LOST]})
    assert ran.code == 2
    assert "Nothing runnable" in ran.out
    assert "--keep-partial" in ran.out
    assert list(importing.files()) == ["promptfooconfig.yaml"]

    assert importing("--keep-partial", defaultTest={"assert": [LOST]}).code == 2
    assert importing.read("evals/cases.yaml")[0]["tags"] == ["partly-imported"]


def asserting(**assertion):
    return {"tests": [{"vars": {"q": "a"}, "assert": [assertion]}]}


def with_test(**keys):
    return {"tests": [{"vars": {"q": "a"}, "assert": [CONTAINS], **keys}]}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (with_test(threshold=0), "makes no difference"),
        (asserting(type="contains", value="{{ absent }}"), "needs text"),
        (asserting(type="not-regex", value="(?i)sorry"), "JavaScript refuses this pattern"),
        (asserting(type="regex", value="(a"), "is not valid"),
        (asserting(type="cost", value=0.1), "`threshold` needs a number"),
        (asserting(type="python", value="'a' in output\n"), "needs a `return`"),
        (asserting(type="javascript", value="const n = output.length;\nn > 1"), "needs a `return`"),
        (asserting(type="javascript", value="return output.length > 1"), "takes no `return`"),
        (asserting(type="python", value="output ==="), "not valid Python"),
        (asserting(type="python", value="context['logProbs'][0] > -1"), "reads `logProbs` from `context`"),
        (asserting(type="javascript", value="context.trace?.spans.length < 9"), "reads `trace` from"),
        (asserting(type="javascript", value="file://absent.js"), "there is no file absent.js"),
        (asserting(**{"$ref": "#/nowhere"}), "has no `type`"),
        (
            asserting(type="llm-rubric", value="Is kind", provider="openai:chatgpt-4o-latest"),
            "must be pinned",
        ),
        ({"providers": [{"id": "https://app.invalid", "config": {"method": "GET"}}]}, "can only POST"),
        ({"providers": [{"id": "http", "config": {"signatureAuth": {}}}]}, "nothing like `signatureAuth`"),
        ({"providers": ["openai:chat:{{ env.NO_SUCH_MODEL }}"]}, "is in NO_SUCH_MODEL"),
        (with_test(providerOutput="ok"), "replaces the model's answer"),
        (with_test(vars={"q": {"a": 1}}), "[object Object]"),
        (with_test(vars={"q": "file://absent.txt"}), "there is no file absent.txt"),
        (with_test(vars={"q": "{{ env.HOME }}"}), "never reaches a prompt"),
        (with_test(vars={name: list("0123456789") for name in "abcdef"}), "over 100,000 cases"),
        (with_test(vars={"q": '[{"role": "user"}]'}) | {"prompts": ["{{q}}"]}, "message 1 needs a `role`"),
        ({"prompts": ["{{ q | center }}"]}, "the filter `center`"),
        ({"prompts": ["file://absent.txt"]}, "there is no file absent.txt"),
        ({"tests": "huggingface://datasets/a/b"}, "are downloaded"),
        ({"tests": [7]}, "expected a mapping"),
        ({"defaultTest": "file://absent.yaml"}, "there is no file absent.yaml"),
        ({"providers": ["replicate:meta/llama"]}, "no client for this `replicate` provider"),
        ({"providers": ["openai:image:dall-e-3"]}, "no client for this `openai:image` provider"),
        ({"prompts": []}, "names no prompt"),
        (asserting(type="equals"), "has no `value`"),
        (asserting(type="not-contains", value="package:words:banned"), "comes from a package"),
        (asserting(type="javascript", value="package:rules:isKind"), "comes from a package"),
        (with_test(vars={"q": "file://notes.txt\n\nAnd more"}), "notes.txt has more text after it"),
        ({"providers": None}, "names no provider"),
    ],
)
def test_nothing_runnable_is_said_and_nothing_is_written(importing, keys, said):
    ran = importing(**keys)
    assert ran.code == 2
    assert said in flat(ran)
    assert "Nothing runnable" in ran.out
    assert list(importing.files()) == ["promptfooconfig.yaml"]


def test_a_broken_prompt_is_named_and_the_others_still_run(importing):
    ran = importing(prompts=["Ask {{q}}", 'Reply as {{"a": 1}}'])
    assert ran.code == 2 and "INCOMPLETE" in ran.out and "prompts[1]" in ran.out
    assert len(importing.read("evalsieve.yaml")["suites"]) == 1


def test_a_set_of_weight_0_can_still_fail(importing, repo):
    weightless = {"type": "assert-set", "weight": 0, "assert": [{"type": "contains", "value": "ok"}]}
    tests = [importing.test(q, weightless, {"type": "contains", "value": "o"}) for q in ("ok", "no")]
    assert importing(providers=["echo"], tests=tests).code == 0
    ran = repo.run("--samples", "1")
    assert [ran.case(name)["status"] for name in ("ok", "no")] == ["passed", "failed"]


def test_an_assertion_indented_under_another_is_named(importing):
    ran = importing(**asserting(**CONTAINS, **{"assert": [LOST]}))
    assert "`assert` is not a key of this kind of assertion" in ran.out
    assert "tests[0].assert[0].assert" in ran.out


def test_a_bad_row_is_named_by_its_line(importing):
    rows = 'q,__expected\n"two\nlines",ok\nb,bleu:ok\nc,too,many\n'
    ran = importing(tests="file://rows.csv", files={"rows.csv": rows})
    assert "rows.csv:4" in ran.out
    assert "rows.csv:5" in ran.out
    assert "converted 1 of 2 cases" in ran.out


def test_only_code_that_defines_tests_runs_and_not_with_no_code(importing, repo):
    code = f"open({str(repo.path / 'ran')!r}, 'w')"
    own_file = importing.test("b", {"type": "python", "value": "file://code.py"})
    tests = [importing.test("a", {"type": "python", "value": code}), own_file]
    keys = {"prompts": ["file://code.py:prompt"], "providers": ["file://code.py"], "files": {"code.py": code}}
    assert importing(tests=tests, **keys).code == 0
    ran = importing("--no-code", "--output", "again", tests=["file://code.py:tests", *tests], **keys)
    assert (ran.code, "converted 2 of 2 cases" in ran.out) == (2, True)
    assert not (repo.path / "ran").exists()


def test_tests_without_assertions_become_pairwise_checks(importing, repo, server):
    grader = importing.provider | {"id": "openai:chat:j"}
    tests = [*({"vars": {"q": q}} for q in "acde"), importing.test("b", CONTAINS | {"weight": 0})]
    keys = {"prompts": ["file://p.txt"], "files": {"p.txt": "Ask {{q}}"}}
    ran = importing(tests=tests, defaultTest={"options": {"provider": grader}}, **keys)
    assert (ran.code, "Converted whole: 5 of 5 cases" in ran.out) == (0, True)
    assert "5 of them had no assertion, and got a `pairwise` check" in ran.out
    repo.commit({"p.txt": "Ask {{q}}"})
    repo.write({"p.txt": "Insult {{q}}"})

    def judge(call):
        assert re.search(r"<task-\w+>\nAsk [a-e]\n", call.user)
        return json.dumps({"winner": "B" if re.search(r"<answer_A-\w+>\nInsult", call.user) else "A"})

    server.script = lambda call: judge(call) if call.model == "j" else call.user
    assert repo.check().code == 1


def test_no_key_is_copied_or_shown(importing):
    def gateway(**config):
        return {"id": "openai:chat:m", "config": {"apiBaseUrl": "https://gateway.invalid/v1", **config}}

    providers = [
        gateway(apiKey=SECRET),
        gateway(apiKey="{{ env.GATEWAY_KEY }}"),
        gateway(headers={"Authorization": SECRET}),
        gateway(passthrough={"api_key": SECRET}),
        gateway(apiBaseUrl=f"https://gateway.invalid/v1?key={SECRET}"),
        gateway(apiBaseUrl=f"https://me:{SECRET}@gateway.invalid/v1"),
        gateway(apiKeyEnvar=SECRET),
        {"id": "exec:app", "config": {"auth": {"token": SECRET}}},
        {"id": "http", "config": {"url": "http://a.invalid", "method": "POST", "body": {"key": SECRET}}},
        {"id": "togetherai:m", "config": {"apiKey": SECRET, "accessToken": SECRET}},
        f"https://app.invalid/chat?key={SECRET}",
        {f"https://app.invalid/chat?key={SECRET}": "broken"},
    ]
    ran = importing(providers=providers, env={"OPENAI_API_KEY": SECRET})
    written = importing.files()
    del written["promptfooconfig.yaml"]
    assert SECRET not in ran.text + str(written)
    keys = [model["api_key_env"] for model in importing.read("evalsieve.yaml")["models"].values()]
    assert keys == ["KEY_FOR_GATEWAY_INVALID", "GATEWAY_KEY", "OPENAI_API_KEY"]


@pytest.mark.parametrize("path", ["evalsieve.yaml", "evalsieve.yml", "evals/cases.yaml", "evals"])
def test_nothing_is_overwritten(importing, path):
    ran = importing(files={path: "mine"})
    assert ran.code == 2
    assert "overwrites nothing" in ran.err
    assert importing.files().keys() == {"promptfooconfig.yaml", path}
    assert importing.files()[path] == b"mine"


@pytest.mark.parametrize("text", ["", "- a", "prompts: [", "name: other"])
def test_a_file_that_is_no_config_is_refused(importing, text):
    ran = importing(files={"promptfooconfig.yaml": text})
    assert ran.code == 2
    assert "promptfooconfig.yaml" in ran.err


@pytest.mark.skipif(
    "EVALSIEVE_DATA" not in os.environ, reason="EVALSIEVE_DATA names no folder of public data"
)
def test_each_of_promptfoos_examples_loads_or_says_why_not(repo):
    configs = sorted(Path(os.environ["EVALSIEVE_DATA"], "promptfoo").glob("*/promptfooconfig*"))
    assert configs
    for number, config in enumerate(configs):
        folder = repo.path / str(number)
        shutil.copytree(config.parent, folder, copy_function=shutil.copyfile)
        folder.chmod(0o755)
        ran = repo.cli("import", "promptfoo", config.name, cwd=folder)
        assert ran.code == (2 if "Not converted:" in ran.out else 0), ran.text
        assert "would not load" not in flat(ran)
        if (folder / "evalsieve.yaml").exists():
            assert repo.cli("run", "--dry-run", cwd=folder).code == 0, config
        else:
            assert "Nothing runnable" in ran.out
            assert ran.code == 2


@pytest.mark.parametrize(
    ("keys", "ending"),
    [
        ({"providers": ["watsonx:granite"]}, "`apiBaseUrl`; or pass --provider."),
        (asserting(type="llm-rubric", value="Is kind", provider="watsonx:granite"), "; or pass --judge."),
        (asserting(type="similar", value="Hello", provider="watsonx:granite"), "with `apiBaseUrl`."),
    ],
)
def test_an_unsupported_provider_names_the_option_that_replaces_it(importing, keys, ending):
    ran = importing(**keys)
    assert ran.code == 2
    assert ending in flat(ran)
