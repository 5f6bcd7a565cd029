"""A file that a generator has written among the installed packages is head's, so base must build its own."""

import base64
import hashlib
import os
import shutil
import subprocess

import pytest

from tests.support.apps import BAD, GOOD, PYTHON, bot, install, node_function
from tests.support.packages import run, tarball
from tests.targets.sides import TOOLS


def configure(repo, suite):
    repo.write({"evalsieve.yaml": {"suites": {"bot": {"cases": "cases.json", **suite}}}})


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("start", ["cold"], indirect=True)
@pytest.mark.parametrize("output", ["client/index.js", "@generated/words/index.js", ".words/index.js"])
def test_a_generator_that_writes_into_node_modules(start, repo, server, tmp_path, monkeypatch, tool, output):
    for name, value in {"audit": "false", "cache": tmp_path / "npm", "store_dir": tmp_path / "pnpm"}.items():
        monkeypatch.setenv(f"npm_config_{name}", str(value))
    file = f"node_modules/{output}"
    generate = f"mkdir -p $(dirname {file}) && rm -f {file} && cp api/words.idl {file}"
    needs = {"client": tarball(tmp_path, "client", "1.0.0", {"index.js": ""})}
    manifest = {"name": "app", "dependencies": needs, "scripts": {"generate": generate}}
    repo.write({"package.json": manifest, "api/words.idl": f"exports.W = {GOOD!r}"})
    run(repo.path, tool, "install")
    subprocess.run(generate, shell=True, cwd=repo.path, check=True)
    suite = {"javascript": "src/bot.mjs:run"}
    check = start({"src/bot.mjs": node_function("W", f'import {{ W }} from "../{file}";')}, suite)
    assert (check({"README.md": "New", "docs/use.md": "How to use it"}).code, server.calls) == (0, [])
    ran = check({"api/words.idl": f"exports.W = {BAD!r}"})
    assert ran.code == 2 and "`setup: npm run generate`" in ran.suite()["error"]
    if output.startswith("client"):
        configure(repo, suite | {"setup": "true"})
        assert check({}).code == 2
        configure(repo, suite | {"setup": "npm run generate"})
        repo.commit({"api/words.idl": f"exports.W = {GOOD!r}"})
        assert check({"api/words.idl": f"exports.W = {BAD!r}"}).code == 1


@pytest.fixture(autouse=True)
def client(site):
    """Installs a package, long ago."""
    install(site, "client", "1", "")
    of_nothing = base64.urlsafe_b64encode(hashlib.sha256().digest()).decode().rstrip("=")
    (record := site / "client-1.dist-info/RECORD").write_text(f"client.py,sha256={of_nothing},0\n")
    os.utime(record, (1e9, 1e9))


@pytest.mark.parametrize("source", ["api/words.idl", "docs/words.md"])
@pytest.mark.parametrize("module", ["client", "stubs"])
def test_a_generator_that_writes_into_site_packages(start, repo, site, module, source):
    old, new = (f"W = {text!r} # the words" for text in (GOOD, BAD))
    (site / f"{module}.py").write_text(old)
    code, suite = bot(f"{module}.W", f"import {module}"), {"python": PYTHON["python"]}
    check = start({"bot.py": code, source: old}, suite)
    assert check({"bot.py": code + " # harmless"}).code == 0
    (site / f"{module}.py").write_text(new)
    ran = check({source: new})
    assert ran.code == 2 and f"`shared: [site-packages/{module}.py]`" in ran.suite()["error"]
    configure(repo, suite | {"setup": f'cp {source} "$(echo $VIRTUAL_ENV/lib/*/site-packages)"/{module}.py'})
    repo.commit({source: old})
    assert check({source: new}).code == 1


def test_a_file_that_is_not_built_from_the_repository_can_be_shared(start, site):
    (site / "stubs.py").write_text(f"W = {GOOD!r}")
    suite = {"python": PYTHON["python"], "shared": ["site-packages/stubs.py"]}
    check = start({"bot.py": bot("stubs.W", "import client, stubs")}, suite)
    assert check({"api/words.idl": "New"}).code == 0


def test_a_generators_input_that_the_suite_reads_too(start, site):
    old, new = (f"W = {text!r} # the words" for text in (GOOD, BAD))
    (site / "stubs.py").write_text(old)
    code = bot("stubs.W", "import stubs\nopen('words.idl'), open('prompt.txt')")
    check = start({"bot.py": code, "words.idl": old, "prompt.txt": ""}, {"python": PYTHON["python"]})
    assert check({"prompt.txt": "Be brief and friendly."}).code == 0
    (site / "stubs.py").write_text(new)
    ran = check({"words.idl": new})
    assert ran.code == 2 and "generated from words.idl" in ran.suite()["error"]


@pytest.mark.parametrize("name", ["a_twin", "twin", "other_twin"])
@pytest.mark.parametrize("start", ["cold"], indirect=True)
def test_a_file_that_two_distributions_install_is_not_generated(start, site, name):
    install(site, "client", "2", f"W = {GOOD!r}", distribution=name)
    check = start({"bot.py": bot("client.W", "import client")}, {"python": PYTHON["python"]})
    assert check({"other.py": "New"}).code == 0
