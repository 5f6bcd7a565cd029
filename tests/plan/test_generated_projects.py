"""Generated projects: a change that breaks the answers never passes, and a harmless one never blocks."""

import os
import random
import shutil
import sys
from dataclasses import dataclass

import pytest

from tests.support.apps import ASK_IN_NODE, ASK_IN_PYTHON, BAD, GOOD, READ_NATIVELY, install
from tests.support.model_server import Say
from tests.support.projects import case, config

PYTHON_ROUTES = [
    "constant",
    "file",
    "linked file",
    "linked folder",
    "search path",
    "library",
    "program",
    "built",
    "native",
    "convention",
]
NODE_ROUTES = [
    "constant",
    "file",
    "linked file",
    "linked folder",
    "workspace",
    "program",
    "built",
    "generated",
]
ROUTES = [("python", route) for route in PYTHON_ROUTES] + [("node", route) for route in NODE_ROUTES]
ROUTES += [
    ("tool", route) for route in ("constant", "linked folder", "library", "native", "convention", "built")
]
PROJECTS = int(os.environ.get("EVALSIEVE_PROJECTS", len(ROUTES)))


@dataclass
class Project:
    """An application that gets its prompt by some route from the file `source`, which holds it as `form`."""

    repo: object
    folder: str
    source: str = ""
    form: str = "{}"
    built: str | None = None  # an ignored copy of `source`, which the user rebuilds

    def path(self, name):
        return os.path.normpath(f"{self.folder}/{name}")

    def link(self, name, target):
        file = self.repo.path / self.path(name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.symlink_to(os.path.relpath(self.repo.path / target, file.parent))

    def set_prompt(self, text, rebuild=True):
        self.repo.write({self.source: self.form.format(text)})
        if self.built and rebuild:
            self.repo.write({self.built: self.form.format(text)})


def route_to(project, language, route, packages, choose):
    """Lays a route out, and returns the expression that gives the prompt and the suite's settings for it."""
    path, is_python = project.path, language != "node"
    read = "open({}).read()" if is_python else "fs.readFileSync({}, 'utf8')"
    project.source, expression, suite = path("texts/prompt.txt"), read.format("'texts/prompt.txt'"), {}
    if route == "constant":
        project.source = path("words.py" if is_python else "words.cjs")
        project.form = "W = '{}'" if is_python else "exports.W = '{}'"
        expression = "__import__('wor' + 'ds').W" if is_python else "(await import('./words.cjs')).W"
    elif route.startswith("linked"):
        project.source = "library/texts/prompt.txt"
        project.link(
            *(["texts", "library/texts"] if "folder" in route else ["texts/prompt.txt", project.source])
        )
    elif route == "search path":
        project.source, project.form, expression = (
            "vendor/lib/far.py",
            "W = '{}'",
            "importlib.import_module('far').W",
        )
    elif route == "library":
        install(packages, "crew", "1", "def load(name): return open('texts/' + name + '.txt').read()")
        expression = "importlib.import_module('crew').load('PROMPT'.lower())"
    elif route == "native":
        install(packages, "native", "1", READ_NATIVELY)
        expression = "importlib.import_module('native').read('txt.tpmorp/stxet')"
    elif route == "convention":
        install(packages, "crew", "1", "def load(name): return open(f'docs/{name}.md').read()")
        project.source, expression = path("docs/prompt.md"), "crew.load('PROMPT'.lower())"
    elif route == "generated":
        project.built, project.form = path("node_modules/.words/index.js"), "exports.W = '{}'"
        expression = "(await import('./node_modules/.words/index.js')).W"
        suite = choose(
            [{}, {"setup": "mkdir -p node_modules/.words && cp texts/* node_modules/.words/index.js"}]
        )
    elif route == "workspace":
        project.source, project.form = "packages/words/main.js", "exports.W = '{}'"
        project.repo.write({"packages/words/package.json": {"name": "@acme/words", "main": "main.js"}})
        project.link("node_modules/@acme/words", "packages/words")
        expression = "(await import('@acme/words')).W"
    elif route == "program":
        expression = "subprocess.getoutput('cat texts/*')" if is_python else "String(execSync('cat texts/*'))"
    elif route == "built":
        project.built, expression = path("out/prompt.txt"), read.format("'out/prompt.txt'")
        suite = choose([{}, {"setup": "mkdir -p out && cp texts/* out"}])
    return expression, suite


def generate(repo, server, seed, packages):
    choose = random.Random(seed).choice
    language, route = ROUTES[seed % len(ROUTES)]
    project, late = Project(repo, choose([".", "apps/bot"])), choose([False, True])
    prompt, suite = route_to(project, language, route, packages, choose)
    imports = "import importlib, model, subprocess" + ", crew" * (route == "convention")
    if language == "tool":
        entry, code = "bot.py", f"{imports}\ndef run(name): return {prompt}"
        suite |= {"prompt": "ask.md", "model": "chat", "tools": "look.json", "tool_results": "bot:run"}
        suite |= {"interpreter": sys.executable}
    elif language == "python":
        entry, suite = "bot.py", suite | {"python": "bot:run", "interpreter": sys.executable}
        code = f"{imports}\ndef run(q):\n"
        code += f" {late} and model.ask(q)\n return model.ask({prompt})"
    else:
        entry, suite = "bot.mjs", suite | {"command": "node bot.mjs"}
        code = "import fs from 'node:fs'; import { execSync } from 'node:child_process'; import ask from './model.mjs';"
        code += f"{'await ask(`first`);' * late} console.log(await ask({prompt}));"
    settings = config(server) | {
        "suites": {"bot": {"cases": "cases.json", **suite, **choose([{}, {"uses": [entry]}])}}
    }
    files = {entry: code, "model.py": ASK_IN_PYTHON, "model.mjs": ASK_IN_NODE, "requirements.txt": "ruff==1"}
    files |= {
        "ask.md": "Look",
        "look.json": {"type": "object"},
        "evalsieve.yaml": settings,
        "cases.json": [case(word, critical=True) for word in "ab"],
    }
    project.set_prompt(GOOD)
    repo.commit(
        {project.path(name): text for name, text in files.items()} | {".gitignore": "out\nnode_modules"}
    )
    return project, choose


def repeat(call):
    """Repeats the last message, after calling the tool if there is one."""
    last = call.body["messages"][-1]
    return Say(None, [("look", {})]) if call.body.get("tools") and last["role"] != "tool" else last["content"]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("seed", range(PROJECTS))
def test_a_breaking_change_never_passes_and_a_harmless_one_never_blocks(
    repo, server, monkeypatch, tmp_path, seed
):
    (packages := tmp_path / "site-packages").mkdir()
    monkeypatch.setenv("PYTHONPATH", f"{packages}{os.pathsep}{repo.path / 'vendor/lib'}")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script = repeat
    project, choose = generate(repo, server, seed, packages)
    if choose(["cold", "warm"]) == "warm":
        assert repo.run("--samples", "1", cwd=project.folder).code == 0
    repo.write(choose([{}, {"README.md": "New"}, {project.path("requirements.txt"): "ruff==2"}]))
    for text in choose([(BAD, f"{GOOD}!"), (f"{GOOD}!", BAD)]):
        project.set_prompt(text, rebuild=choose([False, True]))
        ran = repo.check("--concurrency", "2", cwd=project.folder)
        assert ran.code != (0 if text == BAD else 1), ran.text
        assert ran.code != 2 or "`setup:" in ran.text, ran.text
