"""A change of the runtime that a target runs on is compared, with base on its own if that is installed."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.apps import BAD, GOOD, install
from tests.support.projects import case
from tests.support.remedies import paste_accept

EXACT = "{}.{}.{}".format(*sys.version_info)
NOW = "{}.{}".format(*sys.version_info)
NODE = shutil.which("node")
needs_node = pytest.mark.skipif(not NODE, reason="needs Node")
CI = ".github/workflows/evals.yml"
SETUP_STEP = """
on: pull_request
jobs:
  evals: {steps: [{uses: actions/setup-python@v5, with: {python-version: "%s"}}, {run: evalsieve check}]}
"""
PINS = {
    ".python-version": "%s\n",
    ".tool-versions": "terraform 1.9.0\npython %s # ours\n",
    "mise.toml": '[tools]\npython = {version = "%s"}\n',
    "pyproject.toml": '[project]\nname = "app"\nrequires-python = "==%s.*"\n',
    CI: SETUP_STEP,
    ".gitlab-ci.yml": "default: {image: 'python:%s-slim'}\nevals: {script: [evalsieve check]}",
}


def start(repo, files, answer=GOOD, **suite):
    suite = suite or {"python": "bot:run", "interpreter": sys.executable}
    config = {"suites": {"bot": {"cases": "c.json", "max_latency_increase": None, **suite}}}
    cases = [case(word, critical=True) for word in "ab"]
    common = {"c.json": cases, "bot.py": f"def run(q): return {answer!r}", ".gitignore": ".venv"}
    repo.commit({"evalsieve.yaml": config, **common, **files})


def other_python():
    from evalsieve.targets.code.packages.installed_runtimes import find_runtime

    others = (f"3.{minor}" for minor in range(9, 16) if minor != sys.version_info[1])
    found = next((each for each in others if find_runtime("python", [each], os.environ)), None)
    return found or pytest.skip("needs a second version of Python")


@pytest.mark.parametrize("path", PINS)
def test_without_bases_runtime_a_case_that_fails_may_be_the_bumps_doing(repo, path):
    start(repo, {path: PINS[path] % "3.4"}, BAD)
    repo.write({path: PINS[path] % NOW})
    ran = repo.check()
    assert ran.code == 2 and "Python 3.4" in ran.suite()["error"]
    paste_accept(repo, ran)
    assert repo.check().code == 0


def test_a_bump_after_which_every_case_passes_needs_no_line_but_hides_no_other_change(repo):
    start(repo, {".python-version": "3.4"})
    repo.write({".python-version": NOW})
    ran = repo.check()
    assert (ran.code, ran.suite()["status"]) == (0, "pass") and "ran base without its Python 3.4" in ran.text
    repo.write({"bot.py": f"def run(q): return {BAD!r}"})
    assert repo.check().code == 1


def requires(versions):
    return {"pyproject.toml": f'[project]\nname = "app"\nrequires-python = "{versions}"\n'}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (requires(">=3.8"), requires(">=3.9, <4")),
        ({".python-version": NOW}, {".python-version": EXACT}),
        ({".python-version": NOW}, {".python-version": None, ".tool-versions": f"python {NOW}"}),
        ({"Dockerfile": f"FROM python:{EXACT}-slim"}, {"Dockerfile": f"FROM python:{NOW}-slim"}),
        ({".nvmrc": "18"}, {".nvmrc": "20"}),
        ({".tool-versions": "terraform 1\ngolang 1.21"}, {".tool-versions": "terraform 2\ngolang 1.22"}),
        ({"other/.python-version": "3.4"}, {"other/.python-version": NOW}),
        ({CI: SETUP_STEP % NOW, ".python-version": "3.4"}, {".python-version": NOW}),
    ],
)
def test_an_edit_that_leaves_the_runtime_alone_runs_nothing(repo, old, new):
    start(repo, old)
    repo.write(new)
    ran = repo.check()
    assert (ran.code, ran.suite()["status"], ran.suite()["caveats"]) == (0, "skipped", [])


def test_a_runtime_that_nothing_ran_on_is_in_the_headline(repo):
    start(repo, {".python-version": NOW})
    repo.write({".python-version": "3.99"})
    ran = repo.check()
    assert (ran.code, ran.result["calls"]["made"]) == (0, 0) and "did not run on Python 3.99" in ran.text


def test_a_move_within_a_series_that_cannot_be_compared_is_in_the_headline(repo):
    start(repo, {".python-version": f"{NOW}.98"}, BAD)
    repo.write({".python-version": f"{NOW}.99"})
    assert f"did not run on Python {NOW}.99" in repo.check().text
    repo.write({".python-version": EXACT})
    ran = repo.check()
    assert (ran.code, ran.suite()["status"]) == (0, "skipped")
    assert f"was not compared with its old Python {NOW}.98" in ran.text


def test_another_languages_runtime_overrules_uses(repo):
    start(
        repo, {".tool-versions": "ruby 3.2.0", "bot.sh": f"echo '{BAD}'"}, command="sh bot.sh", uses="bot.sh"
    )
    repo.write({".tool-versions": "ruby 3.2.1"})
    assert (ran := repo.check()).code == 0 and "its old Ruby 3.2.0" in ran.text
    repo.write({".tool-versions": "ruby 3.3.0"})
    assert repo.check().code == 2


@needs_node
@pytest.mark.parametrize(
    ("path", "text"), [(".nvmrc", "v%s"), ("package.json", '{"engines": {"node": "^%s.0.0"}}')]
)
def test_base_runs_on_its_own_node(repo, tmp_path, monkeypatch, path, text):
    major = subprocess.getoutput("node --version").lstrip("v").partition(".")[0]
    source = f"console.log(process.env.OLD_NODE ? {GOOD!r} : {BAD!r})"
    start(repo, {path: text % 7, "bot.js": source}, command="node bot.js")
    repo.write({path: text % major})
    assert repo.check().code == 2
    (old := tmp_path / "nvm/versions/node/v7.1.0/bin/node").parent.mkdir(parents=True)
    old.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec echo v7.1.0\nOLD_NODE=1 exec {NODE} "$@"\n')
    old.chmod(0o755)
    monkeypatch.setenv("NVM_DIR", str(tmp_path / "nvm"))
    assert repo.check().code == 1


@pytest.mark.parametrize("suite", [{"python": "bot:run"}, {"command": "python bot.py", "setup": "true"}])
def test_base_runs_on_its_own_python_with_the_users_packages(repo, monkeypatch, suite):
    other = other_python()
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    install(next(repo.path.glob(".venv/lib/*/site-packages")), "words", "1", f"GOOD, BAD = {GOOD!r}, {BAD!r}")
    source = f"""
import sys, words
def run(q): return words.GOOD if sys.version.startswith("{other}.") else words.BAD
if __name__ == "__main__": print(run(""))
"""
    start(repo, {".python-version": other, "bot.py": source}, **suite)
    repo.write({".python-version": NOW})
    assert repo.check().code == 1


def test_a_release_without_its_runtime_is_compared_by_its_saved_answers(repo):
    source = f"import os\ndef run(q): return {BAD!r} if os.path.exists({str(repo.path.parent / 'new')!r}) else {GOOD!r}"
    start(repo, {".python-version": "3.4", "bot.py": source})
    assert repo.cli("snapshot", "v1", "--samples", 11).code == 0
    repo.write({".python-version": NOW, "../new": ""})
    assert repo.with_outputs("check", "--against", "v1").code == 1
