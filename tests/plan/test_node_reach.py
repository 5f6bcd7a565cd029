"""A Node application in a workspace: harmful changes block and others cost nothing, on a cold or a warm store."""

import json
import re
import shutil

import pytest

from tests.support.apps import ASK_IN_NODE, BAD, GOOD, node_bot
from tests.support.packages import run, tarball
from tests.support.projects import case
from tests.targets.sides import TOOLS

pytestmark = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
WORDS = "packages/words/index.js"
HARM = {WORDS: f"exports.W = {BAD!r}"}
IMPORTS_WORDS = node_bot("W", 'import { W } from "words";')
BUILD = "cat ../packages/words/index.js > words.gen.cjs"
IMPORTS_BUILT = node_bot("W", 'import { W } from "../words.gen.cjs";')


class Workspace:
    """`app` has the config and uses the package `words`. `web` is another application."""

    def __init__(self, repo, server, is_warm):
        self.repo, self.server, self.is_warm = repo, server, is_warm

    def commit(self, bot=IMPORTS_WORDS, files=None, scripts=None, tool="npm", injected=False, **suite):
        linked = "workspace:*" if tool == "pnpm" else "*"
        app = {"name": "app", "scripts": scripts or {}, "dependencies": {"words": linked}}
        self.configure(**suite)
        self.repo.write(
            {
                ".gitignore": "node_modules\n*.gen.cjs\n*.vars\n.env.local",
                "package.json": {"workspaces": ["app", "web", "packages/*"]},
                "pnpm-workspace.yaml": "packages: [app, web, packages/*]",
                "app/package.json": app | {"dependenciesMeta": {"words": {"injected": injected}}},
                "app/cases.json": [case("b", critical=True)],
                "app/src/model.mjs": ASK_IN_NODE,
                "app/src/bot.mjs": bot,
                "web/package.json": {"name": "web"},
                "packages/words/package.json": {"name": "words", "version": "1.0.0"},
                WORDS: f"exports.W = {GOOD!r}",
                **(files or {}),
            }
        )
        run(self.repo.path, tool, "install")
        self.repo.commit()
        if self.is_warm:
            self.repo.run("--samples", "1", cwd="app")

    def configure(self, **suite):
        suite = {"cases": "cases.json", "command": "node src/bot.mjs", **suite}
        self.repo.write({"app/evalsieve.yaml": {"suites": {"bot": suite}}})

    def check(self, edits):
        self.server.calls.clear()
        self.repo.write(edits)
        return self.repo.check("--concurrency", "2", cwd="app")

    def is_free(self, edits):
        return self.check(edits).code == 0 and not self.server.calls


@pytest.fixture(params=["cold", "warm"])
def workspace(request, repo, server, monkeypatch, tmp_path):
    for name, value in {"audit": "false", "cache": tmp_path / "npm", "store_dir": tmp_path / "pnpm"}.items():
        monkeypatch.setenv(f"npm_config_{name}", str(value))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script = lambda call: call.user
    return Workspace(repo, server, request.param == "warm")


@pytest.mark.parametrize("tool", TOOLS)
def test_another_apps_code_and_packages_cost_nothing_and_hide_nothing(workspace, repo, tmp_path, tool):
    workspace.commit(tool=tool)
    needs = {"colors": tarball(tmp_path, "colors", "1.0.0", {"index.js": ""})}
    repo.write({"web/package.json": {"name": "web", "dependencies": needs}})
    run(repo.path, tool, "install", *["--no-frozen-lockfile"] * (tool == "pnpm"))
    assert workspace.is_free({"web/page.js": "1", "web/texts.json": "{}"})
    assert workspace.check(HARM).code == 1


@pytest.mark.parametrize("tool", TOOLS[1:])
def test_an_injected_package_that_is_not_installed_again(workspace, repo, tool):
    workspace.commit(tool=tool, injected=True, uses=["src"])
    (repo.path / WORDS).unlink()  # or the edit would reach the installed hard link
    assert workspace.check(HARM).code == 1


@pytest.mark.parametrize("suite", [{}, {"uses": ["src"]}])
def test_what_a_late_import_imports(workspace, suite):
    bot = node_bot('(await import("./late.gen.mjs")).W', "await ask('first');")
    workspace.commit(bot, {"app/src/late.gen.mjs": 'export { W } from "words";'}, **suite)
    assert workspace.is_free({"web/page.js": "1"})
    assert workspace.check(HARM).code == 1


@pytest.mark.parametrize("tool", TOOLS)
def test_base_has_the_programs_in_node_modules(workspace, tmp_path, tool):
    program = {"cli.js": "#!/usr/bin/env node\nimport(process.cwd() + '/' + process.argv[2])"}
    needs = {"words": "workspace:*" if tool == "pnpm" else "*"}
    needs["runner"] = tarball(tmp_path, "runner", "1.0.0", program, bin="cli.js")
    files = {"app/package.json": {"name": "app", "dependencies": needs}}
    workspace.commit(files=files, tool=tool, command=f"{tool} exec runner src/bot.mjs")
    ran = workspace.check(HARM)
    assert (ran.code, ran.case("b")["status"]) == (1, "regressed")


def test_a_script_that_sets_node_options(workspace):
    scripts = {"bot": "NODE_OPTIONS=--no-warnings npm run -s inner", "inner": "node src/bot.mjs"}
    workspace.commit(scripts=scripts, command="npm run -s bot", uses=["src"])
    assert workspace.is_free({"web/page.js": "1"})
    assert workspace.check(HARM).code == 1


def test_a_command_that_sets_variables_first(workspace):
    workspace.commit(command="NODE_OPTIONS='--no-warnings --no-deprecation' TZ=UTC node src/bot.mjs")
    assert workspace.is_free({"README.md": "New", "web/page.js": "1"})
    assert workspace.check(HARM).code == 1


def test_an_edit_to_the_script(workspace, repo):
    scripts = {"bot": f"node src/bot.mjs '{GOOD}'"}
    workspace.commit(node_bot("process.argv[2]"), scripts=scripts, command="npm run -s bot", uses=["src"])
    assert workspace.is_free({"web/page.js": "1"})
    manifest = (repo.path / "app/package.json").read_text()
    assert workspace.check({"app/package.json": manifest.replace(GOOD, BAD)}).code == 1


def test_a_file_that_the_scripts_shell_reads(workspace):
    scripts = {"bot": 'node src/bot.mjs "$(cat docs/p.md)"'}
    workspace.commit(node_bot("process.argv[2]"), {"app/docs/p.md": GOOD}, scripts, command="npm run -s bot")
    assert workspace.check({"app/docs/p.md": BAD}).code == 1


def test_code_that_the_command_builds_with_another_program(workspace):
    workspace.commit(IMPORTS_BUILT, command=f"{BUILD} && node src/bot.mjs", uses=["src"])
    assert workspace.check(HARM).code == 1


@pytest.mark.parametrize("tool", TOOLS)
def test_built_code_needs_the_suggested_setup_whether_or_not_it_is_rebuilt(workspace, repo, tool):
    stale = {"app/words.gen.cjs": f"exports.W = {GOOD!r}"}
    workspace.commit(IMPORTS_BUILT, stale, {"build": BUILD}, tool, uses=["src"])
    assert workspace.check(HARM).code == 2
    run(repo.path / "app", "npm", "run", "build")
    error = workspace.check({}).suite()["error"]
    assert "shared" not in error
    workspace.configure(uses=["src"], setup=re.search("`setup: (.*?)`", error)[1])
    assert workspace.check({}).code == 1


def test_the_secrets_of_an_env_file_of_any_name_are_redacted(workspace):
    secret, command = "Zq8Xw2Lr9Tn4Vb7Kp1Md", "node --env-file 'my prod.vars' src/bot.mjs"
    bot = f"{IMPORTS_WORDS}\nconsole.log(process.env.GATE);"
    workspace.commit(bot, {"app/my prod.vars": f"GATE={secret}"}, command=command, shared=["*.vars"])
    ran = workspace.check(HARM)
    assert ran.code == 1 and secret not in ran.text + ran.comment + json.dumps(ran.result)


@pytest.mark.parametrize("workspace", ["cold"], indirect=True)
def test_a_client_that_is_generated_into_node_modules(workspace, repo):
    client = "node_modules/.prisma/client/index.js"
    bot = node_bot("W", f'import {{ W }} from "../../{client}";')
    workspace.commit(bot, {"db/schema.prisma": f"exports.W = {GOOD!r}"}, uses=["src"])
    ran = workspace.check({"db/schema.prisma": HARM[WORDS], client: HARM[WORDS]})
    assert ran.code == 2 and "prisma generate --schema ../db/schema.prisma`" in ran.suite()["error"]
    workspace.configure(uses=["src"], setup=f"cp ../db/schema.prisma ../{client}")
    assert workspace.check({}).code == 1


@pytest.mark.parametrize("workspace", ["cold"], indirect=True)
def test_a_crash_shows_its_message_and_not_only_nodes_frames(workspace):
    workspace.commit()
    ran = workspace.check({WORDS: "Error.stackTraceLimit = 50; exports.W = require('left-' + 'out')"})
    assert ran.code == 1 and "Cannot find module 'left-out'" in json.dumps(ran.result)


def test_a_gateway_in_env_local_gets_the_calls_and_they_are_recorded(workspace, server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    files = {"app/.env.local": f"OPENAI_BASE_URL={server.url}"}
    workspace.commit(files=files, command="node --env-file=.env.local src/bot.mjs")
    ran = workspace.check(HARM)
    assert ran.code == 1 and server.calls
    assert ran.case("b")["head"]["records"][0]["answer"]["steps"] == 1
