"""A file that a generator has written among the installed packages is head's, so base must build its own."""

import base64
import hashlib
import json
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
    assert (check({"README.md": "New", "tests/test_use.py": "# New"}).code, server.calls) == (0, [])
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
    assert check({"README.md": "New"}).code == 0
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


@pytest.mark.parametrize("source", ["words.idl", "docs/words.md", "helper.py"])
def test_an_input_that_the_generated_file_neither_names_nor_quotes(start, site, server, source):
    (site / "stubs.py").write_text(f"W = {GOOD!r}")
    code = bot("stubs.W", "import stubs, helper\nopen('words.idl')")
    files = {"bot.py": code, "words.idl": "", "helper.py": "", source: "N = 2"}
    check = start(files, {"python": PYTHON["python"]})
    (site / "stubs.py").write_text(f"W = {BAD!r}")
    ran = check({source: "N = 1"})
    assert ran.code == 2 and f"generated from {source}" in ran.suite()["error"]


def test_a_module_that_the_projects_own_build_made(start, repo, site):
    install(site, "built_words", "1", f"W = {GOOD!r}", distribution="app")
    origin = {"url": repo.path.as_uri(), "dir_info": {}}
    (site / "app-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    files = {"bot.py": bot("built_words.W", "import built_words"), "docs/words.md": "2"}
    ran = start(files, {"python": PYTHON["python"]})({"docs/words.md": "1"})
    assert ran.code == 2 and "generated from docs/words.md" in ran.suite()["error"]


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
@pytest.mark.parametrize("start", ["cold"], indirect=True)
@pytest.mark.parametrize(("folder", "code"), [("process.env.INIT_CWD + '/api'", 2), ("__dirname", 0)])
def test_what_a_dependencys_install_script_wrote(start, repo, tmp_path, monkeypatch, folder, code):
    for name, value in {"audit": "false", "cache": tmp_path / "npm"}.items():
        monkeypatch.setenv(f"npm_config_{name}", str(value))
    words = f"exports.W = {GOOD!r}"
    script = (
        f"const fs = require('fs'); fs.writeFileSync('index.js', fs.readFileSync({folder} + '/words.idl'))"
    )
    files, scripts = {"make.js": script, "words.idl": words}, {"postinstall": "node make.js"}
    needs = {"client": tarball(tmp_path, "client", "1.0.0", files, scripts=scripts)}
    repo.write({"package.json": {"name": "app", "dependencies": needs}, "api/words.idl": words})
    run(repo.path, "npm", "install")
    source = node_function("W", 'import { W } from "client";')
    check = start({"src/bot.mjs": source}, {"javascript": "src/bot.mjs:run"})
    ran = check({"api/words.idl": f"exports.W = {BAD!r}"})
    assert (ran.code, "generated from api/words.idl" in (ran.suite()["error"] or "")) == (code, code == 2)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_client_that_setup_generates_runs_the_suite_only_when_it_differs(start, server):
    suite = {"javascript": "src/bot.mjs:run", "setup": "mkdir built && cp words.idl built/client.mjs"}
    source = node_function("W", 'import { W } from "../built/client.mjs";')
    check = start({"src/bot.mjs": source, "words.idl": f"export const W = {GOOD!r}"}, suite)
    assert (check({"src/page.mjs": "1", "docs/use.md": "New"}).code, server.calls) == (0, [])
    assert check({"words.idl": f"export const W = {BAD!r}"}).code == 1


@pytest.mark.parametrize("name", ["a_twin", "twin", "other_twin"])
@pytest.mark.parametrize("start", ["cold"], indirect=True)
def test_a_file_that_two_distributions_install_is_not_generated(start, site, name):
    install(site, "client", "2", f"W = {GOOD!r}", distribution=name)
    check = start({"bot.py": bot("client.W", "import client")}, {"python": PYTHON["python"]})
    assert check({"other.py": "New"}).code == 0
