import re

import pytest

from evalsieve.project.project import open_project
from evalsieve.project.project_validation import validate_project
from evalsieve.project.yaml_text import parse_yaml
from tests.forges.shell import commit, evalsieve, git, write

PIN = "1" * 40
SOURCE = ("--source", f"acme/evalsieve@{PIN}")
PROMPTS = {
    "prompts/support.md": "Help {{ user.name }}.{% for o in orders %}{{ o.id }}{% endfor %}{% include 'policy.md' %}",
    "prompts/policy.md": "Refunds on the {{ plan }} plan take 14 days.",
    "prompts/README.md": "About these prompts.",
    "prompts/settings.json": '{"temperature": 0}',
    "prompts/chat.yaml": "- {role: system, content: 'Be {{ tone }}.'}",
    "agents/triage/system_prompt.txt": "Reply like {{{ this }}}.",
    "docs/prompting.md": "A guide.",
    ".github/prompts/review.prompt.md": "For an editor.",
}


@pytest.fixture
def repository(tmp_path):
    commit(tmp_path, PROMPTS)
    return tmp_path


def init(folder, *arguments, **environ):
    done = evalsieve(folder, "init", *SOURCE, *arguments, **environ)
    assert done.code == 0, done.output
    return done.output


def read(folder, path):
    return parse_yaml((folder / path).read_text(), path)


def contents(folder):
    files = git(folder, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    return {path: (folder / path).read_bytes() for path in files}


def test_each_prompt_gets_a_valid_suite(repository):
    init(repository, ANTHROPIC_API_KEY="set")
    project = open_project(repository)
    validate_project(project)
    assert {name: (suite.config.prompt, suite.config.template) for name, suite in project.suites.items()} == {
        "support": ("prompts/support.md", True),
        "chat": ("prompts/chat.yaml", True),
        "triage": ("agents/triage/system_prompt.txt", False),
    }
    assert project.config.models["chat"].provider == "anthropic"
    assert "secrets.ANTHROPIC_API_KEY" in (repository / ".github/workflows/evalsieve.yml").read_text()


@pytest.mark.parametrize(
    "path", ["prompts/no.md", "prompts/007.md", "prompts/a: b #c.md", "prompts/客服.md", "prompt.md"]
)
def test_odd_names_make_a_valid_config(tmp_path, path):
    commit(tmp_path, {path: "Be brief."})
    init(tmp_path)
    project = open_project(tmp_path)
    validate_project(project)
    assert [suite.config.prompt for suite in project.suites.values()] == [path]


def test_a_folder_with_no_prompt_and_no_git_gets_a_stand_in(tmp_path):
    assert "No prompt was found" in init(
        tmp_path, "--base-url", "http://127.0.0.1:1/v1", "--model", "tiny:1b"
    )
    validate_project(open_project(tmp_path))
    assert "secrets." not in (tmp_path / ".github/workflows/evalsieve.yml").read_text()


def test_nothing_is_overwritten_and_a_second_run_changes_nothing(repository):
    theirs = {"evals/support.yaml": "mine", ".github/workflows/evalsieve-nightly.yml": "mine too"}
    write(repository, theirs)
    before = contents(repository)
    init(repository, "--owner", "@acme/ai", "--nightly")
    after = contents(repository)
    assert before.items() < after.items()
    validate_project(open_project(repository))
    assert "wrote" not in init(repository, "--owner", "@acme/ai")
    assert contents(repository) == after


def test_codeowners_gains_lines_only_for_what_nobody_owns(repository):
    write(repository, {"CODEOWNERS": "/prompts/ @acme/writers"})
    init(repository, "--owner", "@acme/ai")
    lines = (repository / "CODEOWNERS").read_text().splitlines()
    assert lines[0] == "/prompts/ @acme/writers"
    for path in ("evalsieve.yaml", "evals/support.yaml", ".github/workflows/evalsieve.yml", "CODEOWNERS"):
        assert f"/{path} @acme/ai" in lines
    assert not any("/prompts/" in line for line in lines[1:])
    assert not (repository / ".github/CODEOWNERS").exists()  # it would hide theirs


def test_the_workflow_cannot_be_skipped_into_green(repository):
    init(repository)
    workflow = read(repository, ".github/workflows/evalsieve.yml")
    assert workflow["on"] == {"pull_request": None, "merge_group": None, "push": {"branches": ["main"]}}
    assert workflow["concurrency"]["cancel-in-progress"] is True
    assert workflow["permissions"] == {}
    (job,) = workflow["jobs"].values()
    assert not job.keys() & {"if", "needs", "continue-on-error"}
    assert (job["name"], job["timeout-minutes"]) == ("evalsieve", 30)
    steps = {step.get("name"): step for step in job["steps"]}
    assert not steps["Check"].keys() & {"if", "continue-on-error"}
    assert "|" not in steps["Check"]["run"]
    assert {steps[name]["if"] for name in ("Upload the report", "Publish", "Save the store")} == {"always()"}
    assert all(re.search("@[0-9a-f]{40}$", step["uses"]) for step in job["steps"] if "uses" in step)
    assert f"https://github.com/acme/evalsieve.git {PIN}" in steps["Install evalsieve"]["run"]


def test_optional_workflows_are_added_later_and_check_out_nothing(repository):
    init(repository)
    config = repository / "evalsieve.yaml"
    config.write_text(config.read_text().replace("review: optional", "review: required"))
    assert "`evalsieve/review`" in init(repository, "--forks")
    for name in ("review", "forks"):
        text = (repository / f".github/workflows/evalsieve-{name}.yml").read_text()
        assert "actions/checkout" not in text
        assert "secrets." not in text


@pytest.mark.parametrize("forge", ["github", "gitea", "gitlab"])
def test_nothing_is_scheduled_unless_asked_for(repository, forge):
    def schedules():
        return any(b"schedule" in text for text in contents(repository).values())

    init(repository, "--forge", forge)
    assert not schedules()
    if forge == "gitlab":  # its jobs share one file
        assert "Delete that file" in init(repository, "--forge", forge, "--nightly")
        (repository / ".gitlab/evalsieve.yml").unlink()
    init(repository, "--forge", forge, "--nightly")
    assert schedules()


def test_a_subproject_has_its_own_workflow_and_check(tmp_path):
    commit(tmp_path, {"apps/shop/prompts/main.md": "Sell.", "apps/help/prompts/main.md": "Help."})
    for name in ("shop", "help"):
        init(tmp_path / "apps" / name)
    job = read(tmp_path, ".github/workflows/evalsieve-apps-shop.yml")["jobs"]["evalsieve"]
    assert job["name"] == "evalsieve (apps/shop)"
    assert "--config apps/shop/evalsieve.yaml" in str(job)
    assert [suite.prompt.path for suite in open_project(tmp_path / "apps/help").suites.values()] == [
        "apps/help/prompts/main.md"
    ]


def test_gitlab_is_found_from_the_remote(repository):
    git(repository, "remote", "add", "origin", "git@gitlab.example.invalid:acme/shop.git")
    init(repository)
    assert read(repository, ".gitlab-ci.yml") == {"include": [{"local": ".gitlab/evalsieve.yml"}]}
    job = read(repository, ".gitlab/evalsieve.yml")["evalsieve-check"]
    assert job["cache"][0]["when"] == job["artifacts"]["when"] == "always"


def test_an_existing_gitlab_pipeline_is_left_alone(repository):
    write(repository, {".gitlab-ci.yml": "test: {script: make}\n"})
    assert "- local: .gitlab/evalsieve.yml" in init(repository)
    assert (repository / ".gitlab-ci.yml").read_text() == "test: {script: make}\n"


@pytest.mark.parametrize(
    ("files", "stage"),
    [
        ({}, "test"),
        ({".gitlab-ci.yml": "stages: [build, test]"}, "test"),
        ({".gitlab-ci.yml": "stages: [.pre, lint, deploy]"}, "lint"),
        ({".gitlab-ci.yml": "include: ci/base.yml", "ci/base.yml": "stages: [verify]"}, "verify"),
    ],
)
def test_gitlabs_jobs_are_in_a_stage_that_the_pipeline_has(repository, files, stage):
    write(repository, files)
    init(repository, "--forge", "gitlab")
    assert read(repository, ".gitlab/evalsieve.yml")[".evalsieve"]["stage"] == stage


def test_gitea_keeps_to_the_folder_that_it_already_reads(repository):
    write(repository, {".github/workflows/test.yml": "on: push"})
    init(repository, "--forge", "gitea")
    assert not (repository / ".gitea").exists()
    assert "merge_group" not in read(repository, ".github/workflows/evalsieve.yml")["on"]


@pytest.mark.parametrize(
    ("source", "installed"),
    [
        (
            f"git+https://me:hunter2@git.example.invalid/e.git@{PIN}",
            f"https://git.example.invalid/e.git {PIN}",
        ),
        (f"git@git.example.invalid:acme/e.git@{PIN}", f"https://git.example.invalid/acme/e.git {PIN}"),
        (
            f"https://example.invalid/e.whl#sha256={'2' * 64}",
            f"@ https://example.invalid/e.whl#sha256={'2' * 64}",
        ),
    ],
)
def test_sources_are_pinned_and_lose_their_passwords(repository, source, installed):
    init(repository, "--source", source)
    assert installed in (repository / ".github/workflows/evalsieve.yml").read_text()


def test_a_wheel_on_this_machine_must_be_uploaded(repository):
    said = init(repository, "--source", f"file:///wheels/e.whl#sha256={'2' * 64}")
    assert "Upload that file" in said and f"--source URL#sha256={'2' * 64}" in said


def test_a_clone_is_pinned_at_its_commit(repository, tmp_path_factory):
    head = commit(clone := tmp_path_factory.mktemp("clone"), {})
    assert "a hosted runner cannot reach" in init(repository, "--source", clone, "--forge", "gitlab")
    git(clone, "remote", "add", "origin", "git@git.example.invalid:acme/e.git")
    init(repository, "--source", clone, "--forge", "github")
    assert (
        f"https://git.example.invalid/acme/e.git {head}"
        in (repository / ".github/workflows/evalsieve.yml").read_text()
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ("--source", "acme/evalsieve@main"),
        ("--source", "evalsieve"),
        ("--source", f"https://example.invalid/$(id)@{PIN}"),
        ("--owner", "acme"),
        ("--base-url", "http://127.0.0.1:1/v1"),
        ("--forge", "gitlab", "--forks"),
    ],
)
def test_bad_options_write_nothing(repository, arguments):
    before = contents(repository)
    assert evalsieve(repository, "init", *SOURCE, *arguments).code == 2
    assert contents(repository) == before


def test_the_change_that_adds_the_gate_passes_it_and_a_refusal_then_fails_it(repo, server):
    repo.commit(PROMPTS)
    assert repo.cli("init", *SOURCE, "--base-url", server.url, "--model", "m").code == 0
    first = repo.check()
    assert first.code == 0, first.text
    assert server.calls
    repo.commit()
    repo.write({"prompts/chat.yaml": "- {role: system, content: \"I'm sorry, but I can't help with that.\"}"})
    assert repo.check().code == 1


def test_it_says_when_it_guessed_the_forge_or_ci_cannot_reach_the_model(repository):
    git(repository, "remote", "add", "origin", "https://git.example.invalid/acme/shop.git")
    said = init(repository, "--base-url", "http://localhost:11434/v1", "--model", "m")
    assert "--forge gitlab" in said
    assert "Model `chat` is on this machine" in said
    assert "--forge gitlab" not in init(repository, "--forge", "github")
