"""An imported project asks what promptfoo asks, and grades as it grades."""

import shutil
from pathlib import Path

import pytest

PROJECTS = Path(__file__).parent / "projects"
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
ANSWERS = 10  # in each of those projects


def sent(server):
    return sorted(call.user for call in server.calls)


@needs_node
@pytest.mark.parametrize("project", ["assertions", "code"])
def test_every_kind_of_assertion_gives_promptfoos_verdicts(importing, repo, server, project):
    """verdicts.txt has a mark for each test and answer, recorded when the parity benchmark found no difference."""
    shutil.copytree(PROJECTS / project, repo.path, dirs_exist_ok=True)
    with (repo.path / "promptfooconfig.yaml").open("a") as config:
        config.write(f"env: {{OPENAI_BASE_URL: '{server.url}'}}\n")
    assert repo.cli("import", "promptfoo").code == 0
    server.script = lambda call: call.user.removeprefix("Repeat: ")
    ran = repo.run("--samples", "1")
    cases = importing.read("evals/cases.yaml")
    marks = "".join("+" if ran.case(case["id"])["status"] == "passed" else "-" for case in cases)
    found = [f"{marks[n : n + ANSWERS]} {cases[n]['description']}" for n in range(0, len(cases), ANSWERS)]
    assert found == (PROJECTS / project / "verdicts.txt").read_text().splitlines()


def test_the_request_has_promptfoos_defaults(importing, repo, server):
    server.script = lambda call: "ok"
    assert importing(prompts=["Ask {{q}}{{absent}} {{Q}}{{ tone | default('calmly') }}"]).code == 0
    assert repo.run("--samples", "1").code == 0
    messages = [{"role": "user", "content": "Ask a calmly"}]
    assert server.calls[0].body == {"model": "m", "messages": messages, "temperature": 0, "max_tokens": 1024}


def test_the_users_prompt_files_stay_the_ones_to_edit(importing, repo, server):
    server.script = lambda call: "ok"
    files = {
        "p/a.md": "A {{q}}\n",
        "p/b.txt": "\nB {{q}}\n\n",
        "p/c.json": [{"role": "user", "content": "C"}],
    }
    assert importing("--output", "gate", prompts=["file://p/*"], files=files).code == 0
    repo.commit()
    repo.write(
        {"p/a.md": "A2 {{q}}\n", "p/b.txt": "B2 {{q}}", "p/c.json": [{"role": "user", "content": "C2"}]}
    )
    assert repo.run("--samples", "1", cwd="gate").code == 0
    assert sent(server) == ["A2 a\n", "B2 a", "C2"]
    affected = repo.cli("affected", "--base", "main", "--json", cwd="gate").out
    assert all(f'"{name}"' in affected for name in ("a", "b", "c", *files))


def test_without_git_the_new_config_uses_nothing_above_its_folder(importing, repo):
    shutil.rmtree(repo.path / ".git")
    tests = [importing.test("ok"), importing.test("b", {"type": "python", "value": "file://rule.py"})]
    files = {"p.txt": "{{ q }}", "rule.py": "def get_assert(output, context):\n    return True\n"}
    ran = importing("--output", "gate", prompts="file://p.txt", providers=["echo"], tests=tests, files=files)
    assert ran.code == 2 and "must be a script in" in ran.out and "INCOMPLETE" in ran.out
    assert repo.run("--samples", "1", cwd="gate").code == 0


def test_outside_the_repository_prompts_are_copied(importing, repo, server, tmp_path):
    server.script = lambda call: "ok"
    output = tmp_path / "new/place"
    assert importing("--output", output, prompts="file://a.txt", files={"a.txt": "A {{q}}\n---\nB"}).code == 0
    (repo.path / "a.txt").unlink()
    assert repo.run("--samples", "1", cwd=output).code == 0
    assert sent(server) == ["A a", "B"]


def test_awkward_text_arrives_unchanged(importing, repo, server):
    texts = [
        "007",
        "no",
        "1e3",
        "~",
        "- a: b",
        " a\n\n- b\n",
        "a \n\tb\n- c",
        "a\r\nb",
        "a\x1b\u00a0b",
        "{#",
        "é 😀",
    ]
    texts += ["1_000", "0x1F", "2027-01-02", "+1.", "=", "a\n\n\n", "# a\njudge: b\n\n"]
    tests = [importing.test(f"{text}\n", {"type": "equals", "value": "{{ q }}."}) for text in texts]
    server.script = lambda call: call.user.removeprefix("Ask ") + "."
    assert importing(tests=tests).code == 0
    assert repo.run("--samples", "1", "--threshold", "1").code == 0
    assert sent(server) == sorted(f"Ask {text}" for text in texts)


def test_ids_survive_reordering(importing, repo):
    tests = [
        importing.test("Where's my order?"),
        importing.test(["tea", "cup"], description="Refund"),
        importing.test("one", description="Twin"),
        importing.test("two", description="Twin"),
    ]
    importing(tests=tests)
    importing("--output", "again", tests=tests[::-1])
    first, second = (
        {c["vars"]["q"]: c["id"] for c in importing.read(f"{f}evals/cases.yaml")} for f in ("", "again/")
    )
    assert first == second
    assert list(first.values())[:3] == ["wheres-my-order", "refund-tea", "refund-cup"]
    assert first["one"] != first["two"]


def test_default_assertions_apply_to_cases_added_later(importing, repo, server):
    server.script = lambda call: "ok a"
    importing(
        prompts=["A {{q}}", "B {{q}}"], defaultTest={"assert": [{"type": "contains", "value": "{{q}}"}]}
    )
    repo.write({"evals/cases.yaml": [*importing.read("evals/cases.yaml"), {"id": "new", "vars": {"q": "z"}}]})
    ran = repo.run("--samples", "1")
    assert [[case["status"] for case in suite["cases"]] for suite in ran.result["suites"]] == [
        ["passed", "failed"]
    ] * 2


def test_graders_and_overrides(importing, repo):
    rubric = {"type": "llm-rubric", "value": "Is kind", "threshold": 0.8, "provider": "vertex:gemini"}
    arguments = ("--provider", "openrouter:a/b", "--judge", "anthropic:claude-sonnet-5")
    assert importing(*arguments, providers=["file://app.py"], tests=[importing.test("a", rubric)]).code == 0
    config = importing.read("evalsieve.yaml")
    assert config["models"][config["judge"]]["provider"] == "anthropic"
    assert config["models"][config["suites"]["ask-q"]["model"]]["model"] == "a/b"
    assert importing.read("evals/cases.yaml")[0]["checks"] == [{"judge": "Is kind", "min_score": 0.8}]


@pytest.mark.parametrize(
    ("provider", "model"),
    [
        ("openai:gpt-5-mini", {"provider": "openai", "model": "gpt-5-mini", "api": "chat"}),
        ("openai:chat:gpt-6-luna", {"provider": "openai", "model": "gpt-6-luna", "api": "chat"}),
        (
            {"id": "openai:gpt-6-luna", "config": {"reasoning": {"effort": "low"}, "max_output_tokens": 99}},
            {"provider": "openai", "model": "gpt-6-luna", "api": "responses"}
            | {"params": {"max_output_tokens": 99, "reasoning": {"effort": "low"}}},
        ),
        (
            {"anthropic:messages:claude-haiku-4-5": {"config": {"top_p": 0.9}}},
            {
                "provider": "anthropic",
                "model": "claude-haiku-4-5",
                "params": {"max_tokens": 1024, "top_p": 0.9},
            },
        ),
        (
            {"id": "ollama:chat:llama3.3:70b", "config": {"num_predict": 9}},
            {"provider": "openai", "model": "llama3.3:70b", "base_url": "http://localhost:11434/v1"}
            | {"params": {"max_tokens": 9}},
        ),
        (
            {"id": "azure:chat:o3", "config": {"apiHost": "shop.invalid", "apiVersion": "2025-01-01"}},
            {"provider": "azure", "model": "o3", "api_key_env": "AZURE_API_KEY"}
            | {"base_url": "https://shop.invalid", "api_version": "2025-01-01"}
            | {"params": {"reasoning_effort": "medium", "max_completion_tokens": 1024}},
        ),
        (
            {"id": "google:gemini-x", "config": {"topK": 3, "generationConfig": {"seed": 1}}},
            {
                "provider": "gemini",
                "model": "gemini-x",
                "params": {"topK": 3, "generationConfig": {"seed": 1}},
            },
        ),
        (
            {"id": "vertex:gemini-x", "config": {"projectId": "shop"}},
            {"provider": "gemini", "model": "gemini-x", "region": "us-central1", "project": "shop"},
        ),
        (
            {
                "id": "bedrock:converse:us.amazon.nova-pro-v1:0",
                "config": {"region": "eu-west-1", "maxTokens": 9},
            },
            {"provider": "bedrock", "model": "us.amazon.nova-pro-v1:0", "region": "eu-west-1"}
            | {"params": {"maxTokens": 9}},
        ),
        ("openai:responses:o3", {"provider": "openai", "model": "o3", "api": "responses"}),
    ],
)
def test_providers(importing, provider, model):
    assert importing(providers=[provider]).code == 0
    assert list(importing.read("evalsieve.yaml")["models"].values()) == [model]


def test_the_project_of_many_prompts_and_providers_loads(repo):
    shutil.copytree(PROJECTS / "requests", repo.path, dirs_exist_ok=True)
    assert repo.cli("import", "promptfoo").code == 0
    assert repo.cli("run", "--dry-run").code == 0


@needs_node
def test_the_project_of_judges_converts_whole(repo):
    shutil.copytree(PROJECTS / "judges", repo.path, dirs_exist_ok=True)
    assert "Converted whole: 52 of 52 cases" in repo.cli("import", "promptfoo").out


def test_the_project_of_programs_converts_whole(repo):
    shutil.copytree(PROJECTS / "programs", repo.path, dirs_exist_ok=True)
    assert "Converted whole: 4 of 4 cases, in 32 suites" in repo.cli("import", "promptfoo").out


def test_a_python_assertions_own_file_is_part_of_the_suite(importing, repo):
    test = importing.test("a", {"type": "python", "value": "file://rules/length.py"})
    importing(tests=[test], files={"rules/length.py": "def get_assert(output, context):\n    return True\n"})
    assert '"ask-q"' in repo.cli("affected", "rules/length.py", "--json").out


def test_a_file_variable_stays_a_reference(importing, repo, server):
    server.script = lambda call: call.user
    test = importing.test("a") | {"vars": {"q": "a", "system": "file://system.md"}}
    files = {"system.md": "Say ok to {{q}}.\n"}
    assert importing("--output", "gate", prompts=["{{system}}"], tests=[test], files=files).code == 0
    assert importing.read("gate/evals/cases.yaml")[0]["vars"]["system"] == {"$file": "../system.md"}
    repo.commit()
    repo.write({"system.md": "Say no to {{q}}.\n"})
    assert repo.check(cwd="gate").code == 1
    assert set(sent(server)) == {"Say ok to a.", "Say no to a."}


def test_a_variable_that_names_a_file_variable_follows_the_file(importing, repo, server):
    server.script = lambda call: "ok"
    test = importing.test("a") | {"vars": {"q": "{{ system | dump }}!", "system": "file://system.md"}}
    assert importing(tests=[test], files={"system.md": "Help."}).code == 0
    repo.write({"system.md": 'Say "hi".'})
    assert repo.run("--samples", "1").code == 0
    assert sent(server) == ['Ask "Say \\"hi\\"."!']


def test_a_huge_template_is_refused_on_import(importing):
    ran = importing(prompts=["{{ q }}{{ 'x' * 400000000 }}"])
    assert (ran.code, "16,777,216" in ran.text) == (2, True)
