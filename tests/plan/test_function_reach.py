"""Tool functions, checks and computed prompts are traced as targets are, on a cold or a warm store."""

import shutil
import sys

import pytest

from tests.plan.test_runtimes import NOW, other_python
from tests.support.apps import BAD, GOOD, install
from tests.support.model_server import Say
from tests.support.packages import wheel
from tests.support.projects import case, config

LIBRARY = "def text(): return open('conf' + 'ig/words.txt').read()"
HARMLESS = {"README.md": "New", "docs/guide.md": "New", "requirements-dev.txt": "ruff==2"}
WORKFLOW = "on: push\njobs:\n  evals:\n    env: {{TONE: {}}}\n    steps: [{{run: evalsieve check}}]"
NODE = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
LIBRARY_IN_NODE = 'exports.text = () => require("fs").readFileSync("conf" + "ig/words.txt", "utf8");'
READS_IN_NODE = 'import { text } from "crew";'


@pytest.fixture
def suite(start, server, outside):
    """Commits a prompt suite. Its model repeats its tool's result, or its prompt if it has no tool."""
    (outside / "crew.py").write_text(LIBRARY)

    def reply(call):
        last = call.body["messages"][-1]
        if last["role"] == "tool":
            return last["content"]
        return Say(None, [("look", {})]) if call.body.get("tools") else call.system

    def commit(files, text=GOOD, **keys):
        server.script = reply
        keys |= {"tools": "look.json"} if "tool_results" in keys else {}
        common = {
            "prompt.md": text,
            "look.json": {"type": "object"},
            "node_modules/crew/index.js": LIBRARY_IN_NODE,
            "requirements-dev.txt": "ruff==1",
        }
        return start(
            {"evalsieve.yaml": config(server, {"interpreter": sys.executable, **keys}), **common, **files}
        )

    return commit


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("tools.py", "import crew\nTEXT = crew.text()\ndef run(name): return TEXT"),
        ("tools.py", "def run(name):\n import crew\n return crew.text()"),
        pytest.param("tools.mjs", f"{READS_IN_NODE} export const run = () => text();", marks=NODE),
    ],
)
def test_a_file_that_a_tool_function_reads(suite, repo, server, file, source):
    check = suite({file: source, "config/words.txt": GOOD}, tool_results=f"{file}:run")
    assert (check(HARMLESS).code, server.calls) == (0, [])
    ran = check({"config/words.txt": BAD})
    assert ran.code == 1 and "config/words.txt" in ran.suite()["reason"]
    assert repo.run("--samples", "1").code == 1


def test_tracing_never_calls_a_tool(suite, server, tmp_path):
    source = f"import crew\ndef run(name):\n open({str(tmp_path / 'called')!r}, 'w')\n return {GOOD!r}"
    check = suite({"tools.py": source}, tool_results="tools:run")
    (tmp_path / "called").unlink(missing_ok=True)
    assert (check(HARMLESS).code, server.calls, (tmp_path / "called").exists()) == (0, [], False)


def test_stored_answers_depend_on_a_tool_functions_variables(suite, repo, monkeypatch):
    monkeypatch.setenv("TONE", GOOD)
    suite({"tools.py": "import os\ndef run(name): return os.getenv('TONE')"}, tool_results="tools:run")
    assert repo.run("--samples", "1").code == 0
    assert repo.run("--samples", "1").result["calls"]["made"] == 0
    monkeypatch.setenv("TONE", BAD)
    assert repo.run("--samples", "1").code == 1


def test_an_ignored_file_that_a_tool_function_reads(suite, repo):
    repo.write({"built/index": GOOD})
    files = {"tools.py": "def run(name): return open('built/index').read()", "source.txt": GOOD}
    ran = suite(files, tool_results="tools:run")({"source.txt": BAD})
    assert ran.code == 2 and "`shared: [built]`" in ran.text


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("checks.py", "import crew\nTEXT = crew.text()\ndef grade(output): return TEXT in output"),
        ("checks.py", "import crew\ndef grade(output): return crew.text() in output"),
        pytest.param(
            "checks.mjs", f"{READS_IN_NODE} export const grade = (s) => s.includes(text());", marks=NODE
        ),
    ],
)
def test_a_weakened_file_of_a_check_hides_no_regression(suite, server, file, source):
    kind = "python" if file.endswith(".py") else "javascript"
    files = {file: source, "config/words.txt": "<c>", "cases.json": [case("a", critical=True)]}
    check = suite(files, "<a> <c>", checks=[{kind: f"{file}:grade"}])
    assert (check(HARMLESS).code, server.calls) == (0, [])
    assert check({"config/words.txt": "<a>"}).suite()["status"] != "skipped"
    assert check({"prompt.md": "<a>"}).code == 1


def test_code_that_only_computes_is_not_run_for_a_data_file(suite, server):
    source = (
        f"import re\ndef grade(output): return bool(re.search('<', output))\ndef run(name): return {GOOD!r}"
    )
    check = suite({"own.py": source}, checks=[{"python": "own:grade"}], tool_results="own:run")
    assert (check({"deploy/values.yaml": "replicas: 2"}).code, server.calls) == (0, [])


USES = {
    "tool": {"tool_results": "own:run"},
    "check": {"checks": [{"python": "own:grade"}]},
    "prompt": {"prompt": "own.py:PROMPT"},
}


def own(expression, module):
    """A module that serves in each role."""
    return f"import {module}\nPROMPT = {expression}\nrun = lambda name: PROMPT\ngrade = lambda s: PROMPT in s"


@pytest.mark.parametrize("role", USES)
def test_a_ci_variable(suite, monkeypatch, role):
    monkeypatch.setenv("TONE", GOOD)
    path = ".github/workflows/evals.yml"
    check = suite({"own.py": own("os.environ['TONE']", "os"), path: WORKFLOW.format("dry")}, **USES[role])
    ran = check({path: WORKFLOW.format("warm")})
    assert ran.code == 2 and "`env: {TONE: VALUE}`" in ran.text


@pytest.mark.parametrize("start", ["cold"], indirect=True)
@pytest.mark.parametrize("role", USES)
def test_a_bump_of_a_package(suite, repo, server, tmp_path, monkeypatch, site, role):
    wheels = tmp_path / "wheels"
    wheels.mkdir()
    wheel(wheels, "words", "1", {"words.py": f"W = {GOOD!r}"})
    for name, value in {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels}.items():
        monkeypatch.setenv(name, str(value))
    install(site, "words", "1", f"W = {GOOD!r}")
    pins = "words=={}\nruff=={}"
    files = {"own.py": own("words.W", "words"), "requirements.txt": pins.format(1, 1)}
    files["cases.json"] = [case("a" if role == "check" else "b", critical=True)]
    check = suite(files, interpreter=None, **USES[role])
    assert (check({"requirements.txt": pins.format(1, 2), "go.mod": "module x"}).code, server.calls) == (
        0,
        [],
    )
    install(site, "words", "2", f"W = {BAD!r}")
    weakened = {"prompt.md": BAD} if role == "check" else {}
    assert check({"requirements.txt": pins.format(2, 1)} | weakened).code == 1


def test_a_path_that_a_tool_function_computes(suite, server, request):
    source = "def run(name): return open(name.replace('look', 'dm.w/scod')[::-1]).read()"
    check = suite({"tools.py": source, "docs/w.md": GOOD}, tool_results="tools:run")
    calls = 4 if "cold" in request.node.name else 0  # base's one sample of each case shows what it opens
    assert (check({"README.md": "New", "Makefile": "all:"}).code, len(server.calls)) == (0, calls)
    assert check({"docs/w.md": BAD}).code == 1


@pytest.mark.parametrize("start", ["cold"], indirect=True)
@pytest.mark.parametrize("role", ["tool", "prompt"])
def test_a_bump_of_python(suite, site, role):
    source = own(f"{BAD!r} if sys.version.startswith('{NOW}.') else {GOOD!r}", "sys")
    check = suite({"own.py": source, ".python-version": other_python()}, interpreter=None, **USES[role])
    assert check({".python-version": NOW}).code == 1


@pytest.mark.parametrize("start", ["cold"], indirect=True)
def test_a_prompt_that_bases_python_is_not_there_to_compute(suite, server):
    check = suite({"own.py": own(f"os.fspath({GOOD!r})", "os"), ".python-version": "3.4"}, **USES["prompt"])
    ran = check({".python-version": NOW})
    assert (ran.code, server.calls) == (0, []) and "prompt without its Python 3.4" in ran.text
