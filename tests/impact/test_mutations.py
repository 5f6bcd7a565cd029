"""Whenever a suite's answers change, it was reported as affected. The answers come from running it."""

import importlib
import random
import sys
from contextlib import closing

import pytest

from evalsieve.impact.analysis import Analysis
from evalsieve.impact.reach import trace
from evalsieve.project.project import load_project
from evalsieve.project.revision import Commit, WorkingTree
from tests.impact.idioms import IDIOMS, files_of

PROJECTS = 11
IMPORTS = (
    "from {0}.main import text as {0}_text",
    "import {0}.main\n{0}_text = {0}.main.text",
    "def {0}_text():\n    from {0} import main\n    return main.text()",
    "import importlib\n{0}_text = importlib.import_module('{0}.main').text",
)


def generate(seed):
    """Two Python suites and a prompt suite, which share some of their parts. Every idiom gets a turn."""
    rng = random.Random(seed)
    idioms = rng.sample(names := list(IDIOMS)[seed % PROJECTS :: PROJECTS], len(names))
    packages = [f"gen_{n}" for n in range(len(idioms))]
    files = {"README.md": "About", "shared/tone.md": "Be kind.", "prompts/own.md": "Own."}
    for idiom, package in zip(idioms, packages, strict=True):
        files |= files_of(idiom, package)
    for name, own in (("left", packages[:-1]), ("right", packages[1:])):
        lines = [rng.choice(IMPORTS).format(package) for package in own]
        parts = [*(f"{p}_text()" for p in own), *["open('shared/tone.md').read()"] * rng.randint(0, 1)]
        files[f"gen_{name}.py"] = "\n".join([*lines, f"def run(text):\n    return [{', '.join(parts)}]\n"])
    names = rng.sample(["'own.md'", "'shared/tone.md'", "['new.md', 'own.md']", "'new.md' ignore missing"], 2)
    files["prompts/top.md"] = "".join(f"{{% include {name} %}}" for name in names)
    return files


def mutations(files):
    for path, text in files.items():
        if path.endswith(".py"):
            yield {path: text + "\nraise RuntimeError\n"}
        else:
            yield {path: text.replace("a.md", "b.md") + "!" * (not path.endswith(".json"))}
        yield {path: None}
    for folder in sorted({path.rpartition("/")[0] for path in files if path.endswith(".md")} - {""}):
        yield {f"{folder}/new.md": "New."}
    yield {"prompts/shared/tone.md": "This hides the other one."}


def answer(suite):
    path = sys.path[:]
    sys.path.insert(0, str(suite.project.revision.root))
    importlib.invalidate_caches()
    try:
        if suite.config.prompt:
            return suite.prompt.messages(suite.cases[0])
        return importlib.import_module(suite.config.python.partition(":")[0]).run("Hello")
    except Exception as error:
        return type(error).__name__
    finally:
        sys.path[:] = path
        for name in [name for name in sys.modules if name.startswith("gen_")]:
            del sys.modules[name]


@pytest.mark.parametrize("seed", range(PROJECTS))
def test_a_suite_whose_answers_change_is_affected(checkout, monkeypatch, seed):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    files = generate(seed)
    checkout.configure(
        left={"python": "gen_left:run"}, right={"python": "gen_right:run"}, top={"prompt": "prompts/top.md"}
    )
    checkout.commit(files)
    tree = WorkingTree(checkout.path)
    before = {name: answer(suite) for name, suite in load_project(tree, "evalsieve.yaml").suites.items()}
    assert all(isinstance(found, list) for found in before.values()), before
    moved = 0
    with closing(Commit(tree.root, tree.commit)) as commit:
        base = Analysis(load_project(commit, "evalsieve.yaml"))
        for mutation in mutations(files):
            checkout.write(mutation)
            head = load_project(WorkingTree(checkout.path), "evalsieve.yaml")
            reached = trace(base, Analysis(head), set(mutation))
            differ = {name for name, suite in head.suites.items() if answer(suite) != before[name]}
            # By a chain, so that calling every suite unknown cannot pass.
            assert differ <= {name for name, reach in reached.items() if reach.chain}, mutation
            assert "README.md" not in mutation or not reached
            moved += len(differ)
            checkout.write({path: files.get(path) for path in mutation})
    assert moved > 10
