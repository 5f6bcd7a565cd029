"""The action and the generated workflows, under act, actionlint, zizmor and shellcheck."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from evalsieve.project.yaml_text import parse_yaml
from tests.forges.act import MODEL_PORT
from tests.forges.shell import commit, evalsieve, git, write
from tests.forges.shop import BAD, FIXED, project

pytestmark = pytest.mark.live
ROOT = Path(__file__).parents[2]
TOOLS = Path(tempfile.gettempdir()) / "evalsieve-live"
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
STAND_IN = (
    "name: x\ndescription: x\nruns: {using: composite, steps: [{shell: bash, run: 'echo stand-in for NAME'}]}"
)


def download(what, *command):
    try:
        subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        pytest.skip(f"{what} cannot be downloaded: {error}")


@pytest.fixture(scope="module")
def tools():
    names, prefix = ("act", "actionlint", "zizmor", "shellcheck"), TOOLS / "actions"
    if not all((prefix / "bin" / name).exists() for name in names):
        download(
            ", ".join(names), "micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", *names
        )
    return prefix / "bin"


@pytest.fixture(scope="module")
def wheels():
    folder, pip = TOOLS / "wheels", (sys.executable, "-m", "pip", "download", "--quiet", "--dest")
    download("The dependencies", *pip, folder, "--require-hashes", "-r", ROOT / "requirements.lock")
    download("The build backend", *pip, folder, "hatchling")
    return folder


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    """The working tree, as a repository that can be pinned."""
    folder = tmp_path_factory.mktemp("product")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("action.yml", "pyproject.toml", "requirements.lock", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    commit(folder, {})
    return folder


@pytest.fixture
def act(tools, wheels, tmp_path):
    def run(folder, change, workflow, *local_actions, event="pull_request"):
        base = commit(folder, {})
        git(folder, "checkout", "--quiet", "-b", "topic")
        head = commit(folder, change)
        pull = {"number": 7, "head": {"sha": head, "ref": "topic"}, "base": {"sha": base, "ref": "main"}}
        write(tmp_path, {"event.json": json.dumps({"number": 7, "pull_request": pull})})
        command = [
            *(
                tools / "act",
                event,
                "-C",
                folder,
                "-W",
                folder / workflow,
                "-e",
                tmp_path / "event.json",
            ),
            *("-P", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--no-cache-server"),
            *("--env=PIP_NO_INDEX=1", f"--env=PIP_FIND_LINKS={wheels}"),
            *(f"--local-repository={mapping}" for mapping in local_actions),
        ]
        isolated = ["unshare", "--net", *["--map-root-user"] * (os.geteuid() != 0)]
        isolated += ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environ = {"PATH": path, "HOME": str(tmp_path), "ACT_DISABLE_VERSION_CHECK": "1"}
        driver = [sys.executable, "-m", "tests.forges.act", head]
        done = subprocess.run(
            [*isolated, *driver, *command], cwd=ROOT, env=environ, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize(
    ("change", "arguments", "verdict", "said", "state"),
    [
        (BAD, "", "fail", "Blocked", "failure"),
        (FIXED, "--fresh --concurrency 2", "pass", "Passed", "success"),
        (FIXED, "--dry-run", "error", "Could not run", "error"),
    ],
    ids=["worse", "fine", "dry run"],
)
def test_the_action_comments_and_then_fails(act, product, tmp_path, change, arguments, verdict, said, state):
    workflow = ".github/workflows/gate.yml"
    commit(tmp_path / "shop", project(MODEL) | {workflow: USES_THE_ACTION.replace("ARGS", arguments)})
    code, log, comments, status = act(tmp_path / "shop", change, workflow, f"acme/evalsieve@v1={product}")
    assert f"verdict is {verdict}" in log, log
    assert (code == 0, [said in body for body in comments], status) == (verdict == "pass", [True], state), log


@pytest.fixture
def generated(act, product, tmp_path):
    """GitHub's cache and artifact actions need its services, so stand-ins show that their steps run."""

    def run(name, change, **options):
        workflow, shop, mappings = f".github/workflows/{name}.yml", tmp_path / "shop", []
        commit(shop, project(MODEL))
        git(tmp_path, "init", "--quiet", "--bare", "origin.git")
        git(shop, "remote", "add", "origin", tmp_path / "origin.git")
        assert evalsieve(shop, "init", "--source", product, "--nightly").code == 0
        for action, pin in re.findall(
            r"uses: actions/((?!checkout)\S+)@(\w+)", (shop / workflow).read_text()
        ):
            write(tmp_path, {f"{action}/action.yml": STAND_IN.replace("NAME", action)})
            repository = action.partition("/")[0]
            mappings.append(f"actions/{repository}@{pin}={tmp_path / repository}")
        return act(shop, change, workflow, *mappings, **options)

    return run


def test_the_generated_workflow_publishes_and_saves_after_a_failure(generated):
    code, log, comments, status = generated("evalsieve", BAD)
    assert (code, ["Blocked" in body for body in comments], status) == (1, [True], "failure"), log
    assert re.findall(r"\| stand-in for (\S+)", log) == ["cache/restore", "upload-artifact", "cache/save"]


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
        "suites": {"app": {"python": "app:run", "cases": "cases.json"}},
        "gate": {"review": "required"},
    }
    files = {"evalsieve.yaml": json.dumps(config), "cases.json": "[]", "evals/judge-labels.jsonl": ""}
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
    write(every_option, {f"{name}.sh": "\n".join(before + job["script"]) for name, job in jobs.items()})
    assert len(jobs) == 3
    lint(tools / "shellcheck", "--shell=bash", *every_option.glob("*.sh"))


def lint(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
