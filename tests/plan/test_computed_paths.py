"""Code that opens files by a computed path, after its first model call, gets one verdict on any store."""

import json
import shutil

import pytest

from tests.support.apps import BAD, GOOD, JAVASCRIPT, PYTHON, bot, node_function
from tests.support.model_server import Say

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
EVERYDAY = dict.fromkeys(["README.md", "Dockerfile", "tests/test_bot.py", "requirements-dev.txt"], "# New")
NAMED = "model.ask('Which file?').lstrip()"
AGENT = """
import json, os, urllib.request
def run(question, tool, parameter, call):
    schema = {"type": "object", "properties": {parameter: {"type": "string"}}}
    tools = [{"type": "function", "function": {"name": tool, "parameters": schema}}]
    body = {"model": "m", "messages": [{"role": "user", "content": "Which file?"}], "tools": tools}
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode()) as r:
        return call(json.load(r)["choices"][0]["message"]["content"])
def with_files(question):
    return run(question, "view", "file_path", lambda path: open(path).read())
class ReadFileTool:
    def __init__(self, root_dir="."): self.root = root_dir
    def run(self, path): return open(os.path.join(self.root, path)).read()
"""


@pytest.fixture
def names(server, outside):
    """Has the model name a file when asked for one. `agents` is an installed library."""
    (outside / "agents.py").write_text(AGENT)

    def name(path):
        server.script = lambda call: path if call.user == "Which file?" else call.user

    return name


def python(prompt):
    return PYTHON, {"bot.py": bot(prompt, "import agents, os, pathlib, subprocess, tempfile")}


@pytest.mark.parametrize(
    ("path", "suite", "files"),
    [
        ("README.md", *python(f"open({NAMED}).read()")),
        ("tests/test_bot.py", *python(f"(pathlib.Path(__file__).parent / {NAMED}).read_text()")),
        ("Makefile", *python(f"open(os.path.join(os.getenv('WORK', '.'), {NAMED})).read()")),
        ("README.md", *python(f"subprocess.getoutput('cat ' + {NAMED})")),
        ("README.md", *python(f"agents.ReadFileTool().run({NAMED})")),
        ("README.md", *python("agents.with_files(q)")),
        (
            "README.md",
            *python("agents.run(q, 'look', 'at', lambda at: open(agents.os.curdir + '/' + at).read())"),
        ),
        pytest.param(
            "README.md",
            JAVASCRIPT,
            {"src/bot.mjs": node_function('fs.readFileSync(await ask("Which file?"), "utf8")')},
            marks=needs_node,
        ),
    ],
)
def test_a_file_that_the_model_names(names, start, server, path, suite, files):
    names(path)
    assert start(files | {path: GOOD}, suite)({path: BAD}).code == 1


def test_a_manifest_that_the_model_names(names, start):
    names("package.json")
    suite, files = python(f"open({NAMED}).read()")
    check = start(files | {"package.json": {"devDependencies": {"lint": GOOD}}}, suite)
    assert check({"package.json": {"devDependencies": {"lint": BAD}}}).code == 1


def test_one_sample_serves_both_sides_if_it_reads_nothing_that_changed(names, start, server, request):
    names("words.txt")
    check = start({"bot.py": f"import model\ndef run(q): return open({NAMED}).read()", "words.txt": GOOD})
    is_cold = "cold" in request.node.name
    assert (check(EVERYDAY).code, len(server.calls)) == (0, 2 * is_cold)
    assert (check({"README.md": "Newer"}).code, server.calls) == (0, [])


@pytest.mark.parametrize(
    "prompt",
    [
        f"open('texts/' + {NAMED}).read()",
        f"open({NAMED}[:0] + 'texts/words' + '.txt').read()",
        f"open(os.path.join(tempfile.gettempdir(), 'x' + {NAMED}), 'w') and {GOOD!r}",
        f"{NAMED} and open(os.environ['WORDS']).read()",
        f"open(os.path.join(os.environ['TEXTS'], {NAMED})).read()",
        f"agents.ReadFileTool(root_dir='texts').run({NAMED})",
        f"agents.run(q, 'weather', 'city', lambda city: {GOOD!r})",
    ],
)
@pytest.mark.parametrize("start", ["cold"], indirect=True)
def test_a_bounded_path_costs_no_call(names, start, server, monkeypatch, prompt):
    monkeypatch.setenv("WORDS", "texts/words.txt")
    monkeypatch.setenv("TEXTS", "texts")
    suite, files = python(prompt)
    ran = start(files | {"texts/words.txt": GOOD}, suite)(EVERYDAY)
    assert (ran.code, ran.suite()["status"], server.calls) == (0, "skipped", [])


@pytest.mark.parametrize(
    ("prompt", "value"),
    [
        (f"{NAMED} and open(os.environ['PLACE']).read()", "README.md"),
        (f"open(os.path.join(os.environ['PLACE'], {NAMED})).read()", "."),
        (f"{NAMED} and open(open('index.txt').read()).read()", ""),
    ],
)
def test_a_name_from_a_variable_or_a_file(names, start, monkeypatch, prompt, value):
    names("README.md")
    monkeypatch.setenv("PLACE", value)
    suite, files = python(prompt)
    assert start(files | {"README.md": GOOD, "index.txt": "README.md"}, suite)({"README.md": BAD}).code == 1


def test_a_tool_function_that_reads_any_file(repo, server):
    def script(call):
        last = call.body["messages"][-1]
        return last["content"] if last["role"] == "tool" else Say(None, [("view", {"path": "README.md"})])

    server.script = script
    suite = {"prompt": "p.md", "tools": "view.json", "tool_results": "tools:answer", "cases": "cases.json"}
    models = {"m": {"provider": "openai", "model": "m", "base_url": server.url}}
    repo.commit(
        {
            "evalsieve.yaml": json.dumps({"models": models, "suites": {"bot": suite | {"model": "m"}}}),
            "p.md": "Help.",
            "view.json": {"type": "object"},
            "tools.py": "def answer(name, arguments): return open(arguments['path']).read()",
            "cases.json": [{"id": "a", "input": "q", "mustMention": ["<b>"], "critical": True}],
            "README.md": GOOD,
        }
    )
    repo.write({"README.md": BAD})
    assert (ran := repo.check()).code == 1, ran.text
