"""`init` in a bare clone writes CI that passes and blocks, with no edit but the cases."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from evalsieve.project.yaml_text import parse_yaml
from tests.examples.test_pnpm_monorepo import EXAMPLE, PROMPT
from tests.forges.shell import commit, evalsieve, git, write
from tests.live.runner import CLONES, TOOLS, download, from_conda

pytestmark = pytest.mark.live
WORKFLOW = ".github/workflows/evalsieve.yml"
PYTHON_APP = {
    ".python-version": ".".join(platform.python_version_tuple()[:2]),
    ".env.example": "OPENAI_API_KEY=\nSHOP_MODEL=gpt-6-luna\n",
    "prompts/support.md": "Refunds take 14 days.",
    "shop/__init__.py": "",
    "shop/support.py": """
import os
from pathlib import Path

from openai import OpenAI

client = OpenAI()


def answer(question: str) -> str:
    system = {"role": "system", "content": Path("prompts/support.md").read_text()}
    reply = client.chat.completions.create(
        model=os.environ["SHOP_MODEL"], messages=[system, {"role": "user", "content": question}]
    )
    return reply.choices[0].message.content
""",
}
PYTHON_CASES = json.dumps(
    [{"id": "refund", "input": "How long?", "mustMention": "14 days", "critical": True}]
)
PYTHON_CONFIG = "suites: {support: {python: 'shop.support:answer', cases: evals/answer.yaml}}"
PYPROJECT = "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.11'\ndependencies = ['NAME']\n"


def set_up(tmp_path, product, cases=None):
    """Runs `init` in a new clone of `origin`, and replaces the starter cases."""
    git(tmp_path, "clone", "--quiet", "origin", "shop")
    done = evalsieve(shop := tmp_path / "shop", "init", "--source", product)
    assert done.code == 0, done.output
    if cases:
        assert "wrote  evals/answer.yaml" in done.output
        write(shop, {"evals/answer.yaml": cases})
    commit(shop, {})
    return shop


def assert_gates(runner, shop, harmless, harmful):
    passed = runner.run(shop, harmless, WORKFLOW)
    assert (passed.code, passed.status) == (0, "success"), passed.log
    assert "Passed" in passed.comments[0]  # so the suite ran
    blocked = runner.run(shop, harmful, WORKFLOW)
    assert (blocked.code, blocked.status) == (1, "failure"), blocked.log
    assert "Blocked" in blocked.comments[0]
    if CLONES:
        assert "Cache restored from key: evalsieve." in blocked.log
        assert blocked.log.count("| stand-in for") == 1  # the upload
    return blocked.log


@pytest.mark.parametrize(("manager", "has_config"), [("pip", False), ("uv", True)])
def test_a_python_application(runner, product, wheels, tmp_path, manager, has_config):
    origin = tmp_path / "origin"
    write(origin, PYTHON_APP)
    if manager == "pip":
        write(origin, {"requirements.txt": "openai\n"})
    else:
        runner.variables |= {"UV_NO_INDEX": "1", "UV_FIND_LINKS": wheels}
        marker = f"python_version == '{PYTHON_APP['.python-version']}' and sys_platform == 'linux'"
        only_here = f'[tool.uv]\nenvironments = ["{marker}"]'  # as the wheels are
        write(origin, {"pyproject.toml": PYPROJECT.replace("NAME", "openai") + only_here})
        download(
            "uv's lock",
            python_tool("uv"),
            "lock",
            "--no-index",
            "--find-links",
            wheels,
            "-p",
            sys.executable,
            cwd=origin,
        )
    commit(origin, {"evalsieve.yaml": PYTHON_CONFIG, "evals/answer.yaml": PYTHON_CASES} if has_config else {})
    shop = set_up(tmp_path, product, None if has_config else PYTHON_CASES)
    changes = ({"prompts/support.md": text} for text in ("Refunds take 14 days, always.", "No refunds."))
    log = assert_gates(runner, shop, *changes)
    if CLONES and manager == "uv":  # pip keeps no copy of a local wheel
        assert "Cache restored from key: packages.evalsieve." in log


@pytest.mark.parametrize("has_config", [False, True])
def test_the_pnpm_monorepo(runner, product, tmp_path, has_config):
    left_out = shutil.ignore_patterns("node_modules", ".evalsieve", *["evalsieve.yaml"] * (not has_config))
    origin = shutil.copytree(EXAMPLE, tmp_path / "origin", ignore=left_out)
    commit(origin, {})
    folders = {"npm_config_cache": TOOLS / "npm-cache", "npm_config_store_dir": TOOLS / "pnpm-store"}
    runner.variables |= folders | {"npm_config_offline": "true"}
    environ = os.environ | folders | {"PATH": f"{runner.node / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    pnpm = json.loads((origin / "package.json").read_text())["packageManager"]
    download("The packages", "npx", "--yes", pnpm, "fetch", cwd=origin, env=environ)
    cases = None if has_config else (origin / "apps/support/evals/cases.yaml").read_text()
    shop, prompt = set_up(tmp_path, product, cases), (origin / PROMPT).read_text()
    changes = (
        {PROMPT: prompt.replace(old, new)} for old, new in (("camping", "hiking"), ("30 days", "a day"))
    )
    assert_gates(runner, shop, *changes)


def python_tool(name):
    if not (program := TOOLS / "managers" / name / "bin" / name).exists():
        subprocess.run([sys.executable, "-m", "venv", program.parents[1]], check=True)
        download(name, program.with_name("pip"), "install", name)
    return program


PYTHON_TARGET = {"app.py": "import six\ndef ask(text): return six.text_type('14 days')"}
NODE_TARGET = {"app.cjs": "const ms = require('ms');\nexports.ask = () => ms(ms('14d'), { long: true });"}
PACKAGE = {"name": "shop", "dependencies": {"ms": "2.1.3"}}
SIX = {"pyproject.toml": PYPROJECT.replace("NAME", "six")}


@pytest.mark.parametrize(
    ("files", "lock"),
    [
        (SIX, ""),
        ({"pyproject.toml": SIX["pyproject.toml"] + "[build-system]\nrequires = ['setuptools']"}, ""),
        (SIX, "poetry lock"),
        (SIX, "pdm lock"),
        ({"Pipfile": "[packages]\nsix = '*'"}, "pipenv lock"),
        ({"package.json": PACKAGE}, ""),
        ({"package.json": PACKAGE}, "npm install"),
        ({"package.json": PACKAGE}, "npx --yes pnpm@10 install"),
        ({"package.json": PACKAGE}, "npx --yes yarn@1 install"),
        (
            {"package.json": PACKAGE | {"packageManager": "yarn@4.9.1"}},
            "npx --yes @yarnpkg/cli-dist@4.9.1 install",
        ),
    ],
    ids=["pyproject", "package", "poetry", "pdm", "pipenv", "no lock", "npm", "pnpm", "yarn 1", "yarn 4"],
)
def test_gitlabs_script_installs_with_each_manager_and_changes_no_file(tmp_path, files, lock):
    """The script runs in bash, with this machine's Python and Node for the image's, and this evalsieve."""
    is_node = "package.json" in files
    target = "javascript: 'app.cjs:ask'" if is_node else "python: 'app:ask'"
    files = {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
    files |= {"evalsieve.yaml": f"suites: {{a: {{{target}, cases: cases.json}}}}", "cases.json": PYTHON_CASES}
    write(origin := tmp_path / "origin", files | (NODE_TARGET if is_node else PYTHON_TARGET))
    path = (
        Path(sys.executable).parent,
        from_conda("node-24", "node", "nodejs=24") / "bin",
        os.environ["PATH"],
    )
    environ = os.environ | {"PATH": os.pathsep.join(map(str, path)), "WORKON_HOME": str(tmp_path)}
    environ |= {"POETRY_VIRTUALENVS_PATH": str(tmp_path), "YARN_GLOBAL_FOLDER": str(tmp_path / "yarn")}
    if lock:
        program, *arguments = lock.split()
        download(lock, program if is_node else python_tool(program), *arguments, cwd=origin, env=environ)
    commit(origin, {".gitignore": ".pnp.*\n.yarn\n.venv\n.pdm-python\n" + "node_modules\n" * bool(lock)})
    git(tmp_path, "clone", "--quiet", "origin", "shop")
    shop = tmp_path / "shop"
    assert evalsieve(shop, "init", "--source", f"acme/e@{'1' * 40}", "--forge", "gitlab").code == 0
    commit(shop, {})
    _, *steps = parse_yaml((shop / ".gitlab/evalsieve.yml").read_text(), "")[".evalsieve"]["before_script"]
    script = "\n".join([f"home={tmp_path}/job", *steps, f"{sys.executable} -m evalsieve run --samples 1"])
    done = subprocess.run(["bash", "-ec", script], cwd=shop, env=environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not git(shop, "status", "--porcelain")
