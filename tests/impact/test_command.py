import re

import click
import pytest

from evalsieve.errors import InputError
from evalsieve.impact.analysis import Analysis
from evalsieve.impact.consumers import notable_consumers
from evalsieve.project.git import git
from evalsieve.project.project import open_project
from tests.impact.idioms import HERE, IDIOMS, LOADER, files_of

APP = {
    "prompts/policy.md": "Refunds take 14 days.",
    "prompts/support.md": "{% include 'policy.md' %}",
    "prompts/other.md": "Hello",
    "loader.py": LOADER,
    "agent.py": "import style",
    "style.py": "from loader import load\nTONE = load('policy')",
    "mailer.py": "from loader import load\nTEXT = load('support')",
    "server.py": "import mailer",
    "greeter.py": "from loader import load\nTEXT = load('other')",
    "tests/test_policy.py": "open('prompts/policy.md')",
    "checks.py": "import words",
    "words.py": "",
    "schema.json": "{}",
    "README.md": "See prompts/policy.md",
    "requirements.txt": "openai==1\n",
    "pyproject.toml": "[project]\nversion = '1'\ndependencies = ['a']\n[tool.ruff]\nline-length = 80\n",
}
CONFIG = """
models:
  chat: {provider: openai, model: small}
  grader: {provider: openai, model: large}
judge: grader
suites:
  support: {prompt: prompts/support.md, model: chat, cases: cases.json, checks: [{python: "checks:ok"}]}
  agent: {python: "agent:run", cases: judged.yaml, holdout: cases.json, timeout: 5}
"""


@pytest.fixture
def app(checkout):
    checkout.configure()
    cases = "- {id: two, input: Hi, checks: [{judge: Is kind}, {json_schema: schema.json}]}"
    checkout.commit(APP | {"evalsieve.yaml": CONFIG, "judged.yaml": cases})
    return checkout


def edit(checkout, path, old, new):
    checkout.write({path: (checkout.path / path).read_text().replace(old, new)})


def test_a_shared_prompt_reaches_its_suites_and_consumers(app):
    edit(app, "prompts/policy.md", "14", "30")
    found = app.affected()
    assert found == app.affected("prompts/policy.md")
    assert found["suites"] == {
        "support": ["prompts/policy.md", "prompts/support.md"],
        "agent": ["prompts/policy.md", "style.py", "agent.py"],
    }
    assert found["uncovered"] == ["mailer.py", "server.py"]
    assert set(found["consumers"]) - {"mailer.py", "server.py"} == {
        *("agent.py", "style.py", "prompts/support.md", "tests/test_policy.py")
    }
    assert "│   └── mailer.py\n│       └── server.py\n" in app.output("--base", "HEAD")
    notable = notable_consumers(None, Analysis(open_project(None)), {"prompts/policy.md"})
    assert {c.path: c.suites for c in notable} == {
        "prompts/support.md": ["support"],
        "style.py": ["agent"],
        "mailer.py": [],
        "server.py": [],
    }


@pytest.mark.parametrize(
    ("path", "old", "new", "suites"),
    [
        ("README.md", "See", "Read", []),
        ("prompts/other.md", "Hello", "Hi", []),
        ("evalsieve.yaml", "suites:", "suites:  # all of them", []),
        ("evalsieve.yaml", "timeout: 5", "timeout: 6", ["agent"]),
        ("evalsieve.yaml", "small", "tiny", ["support"]),
        ("evalsieve.yaml", "large", "huge", ["agent"]),
        ("evalsieve.yaml", "  agent:", "  helper:", ["helper"]),
        ("judged.yaml", "Hi", "Hey", ["agent"]),
        ("cases.json", "Hello", "Hey", ["support", "agent"]),
        ("schema.json", "{}", '{"type": "object"}', ["agent"]),
        ("words.py", "", "LIMIT = 1", ["support"]),
        ("requirements.txt", "==1", "==2", ["agent"]),
        ("requirements.txt", "==1", "==1  # pinned", []),
        ("pyproject.toml", "['a']", "['b']", ["agent"]),
        ("pyproject.toml", "80", "100", []),
        ("pyproject.toml", "'1'", "'2'", []),
    ],
)
def test_an_edit_reaches_just_its_own_suites(app, path, old, new, suites):
    edit(app, path, old, new)
    assert list(app.affected()["suites"]) == suites


def test_a_rename_reaches_those_who_use_the_old_name(app):
    app.git("mv", "prompts/policy.md", "prompts/rules.md")
    found = app.affected()
    assert found["suites"]["agent"] == ["prompts/policy.md", "style.py", "agent.py"]
    assert "server.py" in found["consumers"]


@pytest.mark.parametrize(
    "broken", [{"evalsieve.yaml": "suites: ["}, {"judged.yaml": "- ["}, {"judged.yaml": None}]
)
def test_a_broken_base_does_not_stop_its_repair(app, broken):
    sound = {path: (app.path / path).read_text() for path in broken}
    app.commit(broken)
    app.write(sound)
    assert "agent" in app.affected()["suites"]


def test_in_doubt_a_suite_runs(checkout):
    checkout.configure(
        script={"command": "node bot.js"},
        told={"command": "node bot.js", "uses": "*.js"},
        service={"http": "http://127.0.0.1:9/"},
        computed={"python": "bot:run"},
    )
    checkout.commit({"bot.js": "", "bot.py": "def run(text): return open(text).read()"})
    assert checkout.affected()["suites"] == {"script": [], "service": []}
    checkout.write({"README.md": "New"})
    assert list(checkout.affected()["suites"]) == ["script", "service", "computed"]
    assert "suite computed runs, because bot.py, line 1 reads a file" in checkout.output("--base", "HEAD")


def test_no_config_is_needed_no_code_runs_and_nothing_is_left(checkout):
    own = HERE + "(HERE / 'ran').touch()\nload_rules(os.path.join(HERE, 'rules.j2'))"
    tools = {
        f"tools/{name}/{file}": text for name in "ab" for file, text in (("tool.py", own), ("rules.j2", ""))
    }
    checkout.commit(files_of("scheme", "app") | tools | {"other.py": "from app.prompts import load"})
    assert checkout.affected("tools/a/rules.j2")["consumers"] == ["tools/a/tool.py"]
    assert checkout.affected("app/prompts/a.md")["consumers"] == ["app/main.py"]
    assert checkout.affected("tools")["consumers"] == ["tools/a/tool.py", "tools/b/tool.py"]
    assert not git(checkout.path, "status", "--porcelain")


@pytest.mark.parametrize("idiom", IDIOMS)
def test_each_idiom_has_its_consumer_and_a_decoy_has_none(checkout, idiom):
    files = files_of(idiom, "app")
    checkout.write(files)
    for path, text in files.items():
        if not path.endswith(".py"):
            assert ("app/main.py" in checkout.affected(path)["consumers"]) == (text != "decoy"), path


def test_subprojects_resolve_paths_from_their_own_config(checkout):
    for name in ("shop", "help"):
        checkout.configure(f"apps/{name}", bot={"python": "bot:run"})
        checkout.commit(
            {f"apps/{name}/bot.py": "open('prompts/main.md')", f"apps/{name}/prompts/main.md": ""}
        )
    found = checkout.affected("apps/shop/prompts/main.md", "--config", "apps/shop")
    assert found["suites"] == {"bot": ["apps/shop/prompts/main.md", "apps/shop/bot.py"]}
    assert found["consumers"] == ["apps/shop/bot.py"]
    assert not checkout.affected("apps/shop/prompts/main.md", "--config", "apps/help")["suites"]


def test_the_cache_survives_damage_and_never_hides_an_edit(app):
    before = app.affected("prompts/policy.md")
    cache = app.path / ".evalsieve/impact.cache"
    whole = cache.read_bytes()
    for damaged in (whole[:-9], whole.replace(b"policy", b"polish"), b"", whole):
        cache.write_bytes(damaged)
        assert app.affected("prompts/policy.md") == before
    app.git("update-index", "--assume-unchanged", "greeter.py")
    for path in ("greeter.py", "style.py"):
        app.write({path: "from loader import load\nTEXT = load('support')"})
        assert path in app.affected("prompts/support.md")["consumers"]


def test_names_stay_text_in_mermaid(checkout):
    checkout.write({"a b.md": "", 'x"]<b>.py': "open('a b.md')"})
    assert checkout.output("a b.md", "--mermaid").splitlines() == [
        "flowchart LR",
        '    n0[["a b.md"]]',
        '    n1["x#34;#93;#60;b#62;.py (no eval)"]',
        "    n0 --> n1",
    ]


def test_mistakes_are_refused(app):
    with pytest.raises(InputError, match="no such file"):
        app.output("prompts/polcy.md")
    with pytest.raises(InputError, match="outside"):
        app.output("..")
    with pytest.raises(click.UsageError):
        app.output("README.md", "--base", "HEAD")
    edit(app, "evalsieve.yaml", "timeout: 5", "uses: tools/*.json")
    with pytest.raises(InputError, match=re.escape("tools/*.json matches no file")):
        app.output("README.md")


def test_the_readers_of_a_data_file_that_names_a_consumer_are_found(checkout):
    checkout.write(
        {
            "words.js": "",
            "tool.js": "require('./words.js')",
            "agents/bot.yaml": "tool: tool.js",
            "main.js": "require('fs').readFileSync('agents/bot.yaml'); console.log('tool.js')",
            "lint.js": "require('glob').globSync('agents/*.{yaml,json}')",
            "other.js": "require('fs').readFileSync('other.yaml')",
        }
    )
    assert checkout.affected("words.js")["consumers"] == ["agents/bot.yaml", "lint.js", "main.js", "tool.js"]


@pytest.mark.parametrize(
    ("suite", "files"),
    [
        ({"python": "bot:run"}, {"bot.py": "", "requirements.txt": "-r shared/base.txt", "shared/base.txt": "a==1"}),
        ({"prompt": "p.mjs"}, {"p.mjs": "export default '{% include \"policy.md\" %}'", "policy.md": "a"}),
        ({"command": "./bot", "uses": "app/[id]"}, {"app/[id]/route.go": "a"}),
    ],
    ids=["included requirements", "include in a computed prompt", "folder named like a glob"],
)  # fmt: skip
def test_a_file_that_is_used_at_one_remove_reaches_the_suite(checkout, suite, files):
    checkout.configure(bot=suite)
    checkout.commit(files | {"notes.txt": "a"})
    assert checkout.affected("notes.txt")["suites"] == {}
    checkout.write({(edited := list(files)[-1]): "b==2"})
    assert checkout.affected()["suites"]["bot"][0] == edited


def test_a_file_of_the_judges_params_reaches_only_the_suites_that_it_judges(app):
    config = CONFIG.replace("model: large", "model: large, params: {stop: {$file: stop.json}}")
    app.write({"evalsieve.yaml": config, "stop.json": "[]"})
    assert list(app.affected("stop.json")["suites"]) == ["agent"]
