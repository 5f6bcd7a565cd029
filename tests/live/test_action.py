"""The action and the generated workflows, under act, actionlint, zizmor and shellcheck."""

import json
import re
import subprocess

import pytest

from evalsieve.project.yaml_text import parse_yaml
from tests.forges.act import MODEL_PORT
from tests.forges.shell import commit, evalsieve, git, write
from tests.forges.shop import BAD, FIXED, project
from tests.live.runner import ROOT

pytestmark = pytest.mark.live
MODEL = f"http://127.0.0.1:{MODEL_PORT}"
USES_THE_ACTION = """
on: pull_request
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: acme/evalsieve@v1
        id: gate
        with: {args: "ARGS"}
      - if: always()
        run: |
          test -s "${{ steps.gate.outputs.report }}/report.html"
          echo "verdict is ${{ steps.gate.outputs.verdict }}"
"""
HAS_AN_OLD_PYTHON = """
      - run: |
          cd "$RUNNER_TEMP" && echo "exit 1" >python3 && chmod +x python3 && pwd >>"$GITHUB_PATH"
"""
IMPORTS_THE_EXTRAS = """
      - run: |
          "${{ steps.gate.outputs.report }}/../venv/bin/python" -c "import azure.identity, botocore, google.auth"
          echo "the extras load"
"""


@pytest.mark.parametrize(
    ("change", "arguments", "verdict", "said", "state"),
    [
        (BAD, "", "fail", "Blocked", "failure"),
        (FIXED, "--fresh --concurrency 2", "pass", "Passed", "success"),
        (FIXED, "--dry-run", "error", "Could not run", "error"),
    ],
    ids=["worse", "fine", "dry run"],
)
def test_the_action_comments_and_then_fails(
    runner, product, tmp_path, change, arguments, verdict, said, state
):
    workflow = ".github/workflows/gate.yml"
    commit(tmp_path / "shop", project(MODEL) | {workflow: USES_THE_ACTION.replace("ARGS", arguments)})
    code, log, comments, status = runner.run(
        tmp_path / "shop", change, workflow, f"acme/evalsieve@v1={product}"
    )
    assert f"verdict is {verdict}" in log, log
    assert (code == 0, [said in body for body in comments], status) == (verdict == "pass", [True], state), log


@pytest.mark.parametrize(("extras", "code"), [("azure, bedrock vertex", 0), ("aws", 1)])
def test_the_action_installs_extras_beside_an_old_python(runner, product, tmp_path, extras, code):
    workflow = ".github/workflows/gate.yml"
    text = USES_THE_ACTION.replace('args: "ARGS"', f'extras: "{extras}"') + IMPORTS_THE_EXTRAS
    text = text.replace("      - uses: acme", f"{HAS_AN_OLD_PYTHON}      - uses: acme")
    commit(tmp_path / "shop", project(MODEL) | {workflow: text})
    done = runner.run(tmp_path / "shop", FIXED, workflow, f"acme/evalsieve@v1={product}")
    assert done.code == code, done.log
    assert ("has no extra 'aws'" if code else "| the extras load") in done.log


@pytest.fixture
def generated(runner, product, tmp_path):
    def run(name, change, **options):
        commit(shop := tmp_path / "shop", project(MODEL))
        git(tmp_path, "init", "--quiet", "--bare", "origin.git")
        git(shop, "remote", "add", "origin", tmp_path / "origin.git")
        assert evalsieve(shop, "init", "--source", product, "--nightly").code == 0
        return runner.run(shop, change, f".github/workflows/{name}.yml", **options)

    return run


def test_the_generated_workflow_publishes_and_saves_after_a_failure(generated):
    code, log, comments, status = generated("evalsieve", BAD)
    assert (code, ["Blocked" in body for body in comments], status) == (1, [True], "failure"), log
    ran = re.findall(r"Success - Main (Restore the store|Upload the report|Save the store)", log)
    assert ran == ["Restore the store", "Upload the report", "Save the store"]


def test_the_nightly_workflow_pushes_a_record(generated, tmp_path):
    code, log, _, _ = generated("evalsieve-nightly", FIXED, event="workflow_dispatch")
    assert code == 0, log
    assert ".json" in git(tmp_path / "origin.git", "ls-tree", "-r", "--name-only", "evalsieve-history")


@pytest.fixture
def every_option(tmp_path):
    """A subproject that needs each optional step."""
    config = {
        "models": {"chat": {"provider": "openai", "model": "m"}},
        "judge": "chat",
        "suites": {
            "app": {"python": "app:run", "cases": "cases.json"},
            "web": {"javascript": "web/app.ts:run", "cases": "cases.json"},
        },
        "gate": {"review": "required"},
    }
    files = {"evalsieve.yaml": json.dumps(config), "cases.json": "[]", "evals/judge-labels.jsonl": ""}
    files |= {
        "app.py": "import openai, os\nos.environ['MODEL'], os.environ['REGION']",
        ".env.example": "MODEL=gpt-x",
        ".python-version": "3.10",
        "uv.lock": "",
        "web/app.ts": "import '@ai-sdk/google';",
        "web/package.json": "{}",
        "web/pnpm-lock.yaml": "",
        "web/.npmrc": "_authToken=${NPM_TOKEN}",
    }
    commit(tmp_path, {"prompts/main.md": "Hello."} | {f"my app/{path}": text for path, text in files.items()})
    return tmp_path


@pytest.mark.parametrize("forge", ["github", "gitea"])
@pytest.mark.parametrize("source", [f"acme/e@{'1' * 40}", f"https://example.invalid/e.whl#sha256={'2' * 64}"])
def test_generated_workflows_pass_actionlint_and_zizmor(tools, every_option, forge, source):
    options = ["--source", source, "--forge", forge, "--nightly", *["--forks"] * (forge == "github")]
    for folder in (every_option, every_option / "my app"):
        assert evalsieve(folder, "init", *options).code == 0
        write(every_option, {".gitmodules": ""})
    files = sorted(every_option.glob(f".{forge}/workflows/*.yml"))
    assert len(files) == {"github": 7, "gitea": 5}[forge]
    # Gitea's artifact service takes only the version of the action that GitHub has retired.
    allowed = ["-ignore", "upload-artifact.* is too old"] * (forge == "gitea")
    lint(tools / "actionlint", "-shellcheck", tools / "shellcheck", *allowed, *files)
    lint(tools / "zizmor", "--offline", "--strict-collection", *files, ROOT / "action.yml")


def test_the_gitlab_scripts_pass_shellcheck(tools, every_option):
    assert (
        evalsieve(
            every_option / "my app",
            "init",
            "--source",
            f"acme/e@{'1' * 40}",
            "--forge",
            "gitlab",
            "--nightly",
        ).code
        == 0
    )
    jobs = parse_yaml((every_option / ".gitlab/evalsieve-my-app.yml").read_text(), "pipeline")
    before = jobs.pop(".evalsieve-my-app")["before_script"]
    write(
        every_option,
        {
            f"{name}.sh": "\n".join(before + job.get("after_script", []) + job["script"])
            for name, job in jobs.items()
        },
    )
    assert len(jobs) == 3
    lint(tools / "shellcheck", "--shell=bash", *every_option.glob("*.sh"))


def lint(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
