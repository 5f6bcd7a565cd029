"""A suite of Python or Node code is skipped only on evidence, whether the store is cold or warm."""

import pytest

from tests.support.apps import BAD, GOOD, JAVASCRIPT, NODE, PYTHON, bot, install, node_bot, node_function

LIBRARY = "def setting(name): return open('conf' + 'ig/' + name + '.yaml').read()"
WORKFLOW = """
on: pull_request
jobs:
  evals:
    env: {{TONE: {tone}, COLOR: {color}}}
    steps: [{{run: evalsieve check}}]
"""


@pytest.mark.parametrize(
    ("suite", "files"),
    [
        (PYTHON, {"bot.py": bot(repr(GOOD))}),
        (NODE, {"src/bot.mjs": node_bot(repr(GOOD))}),
        ({"command": "node src/bot.mjs"}, {"src/bot.mjs": node_bot(repr(GOOD))}),
    ],
)
def test_docs_and_unloaded_packages_cost_no_call(start, server, suite, files):
    check = start(files | {"requirements-dev.txt": "ruff==1", "package.json": {"name": "app"}}, suite)
    edits = {"README.md": "New", "docs/guide.md": "New", "requirements-dev.txt": "ruff==2"}
    ran = check(edits | {"package.json": {"name": "app", "devDependencies": {"eslint": "9"}}})
    assert (ran.code, ran.suite()["status"], server.calls) == (0, "skipped", [])


def test_a_prompt_behind_a_linked_folder(start, repo):
    (repo.path / "linked").symlink_to("texts/v2")
    check = start({"bot.py": bot("open('linked/p.md').read()"), "texts/v2/p.md": GOOD})
    ran = check({"texts/v2/p.md": BAD})
    assert (ran.code, ran.suite()["chain"]) == (1, ["texts/v2/p.md", "bot.py"])


@pytest.mark.parametrize("late", [False, True])
def test_a_module_on_the_jobs_python_path(start, repo, monkeypatch, late):
    monkeypatch.setenv("PYTHONPATH", str(repo.path / "vendor/shared/lib"))
    source = f"import model\ndef run(q):\n {late} and model.ask(q)\n import words\n return model.ask(words.W)"
    check = start({"bot.py": source, "vendor/shared/lib/words.py": f"W = {GOOD!r}"})
    assert check({"vendor/shared/lib/words.py": f"W = {BAD!r}"}).code == 1


@pytest.mark.parametrize("prompt", ["crew.setting('agents')", "model.ask(q) and crew.setting('agents')"])
def test_a_file_that_a_library_finds_before_or_after_the_first_call(start, outside, prompt):
    (outside / "crew.py").write_text(LIBRARY)
    check = start({"bot.py": bot(prompt, "import crew"), "config/agents.yaml": GOOD})
    ran = check({"config/agents.yaml": BAD})
    assert ran.code == 1 and "config/agents.yaml" in ran.suite()["reason"]


@pytest.mark.parametrize("late", ["", "await ask('first');"])
def test_uses_does_not_hide_a_workspace_package(start, repo, late):
    (repo.path / "node_modules/@acme").mkdir(parents=True)
    (repo.path / "node_modules/@acme/words").symlink_to("../../packages/words")
    package = {
        "packages/words/package.json": {"name": "@acme/words", "main": "lib.js"},
        "packages/words/lib.js": f"exports.W = {GOOD!r}",
        "apps/other/package.json": {"name": "other"},
    }
    check = start({"src/bot.mjs": node_bot('(await import("@acme/words")).W', late), **package}, NODE)
    assert check({"apps/other/main.js": "1", "apps/other/data.json": "1"}).result["calls"]["made"] == 0
    assert check({"packages/words/lib.js": f"exports.W = {BAD!r}"}).code == 1


def test_a_file_that_another_program_reads(start):
    prompt = "subprocess.getoutput('cat ' + 'w' + '.t' + 'xt')"
    check = start({"bot.py": bot(prompt, "import subprocess"), "w.txt": GOOD}, PYTHON | {"uses": ["bot.py"]})
    assert check({"README.md": "New"}).result["calls"]["made"] == 0
    assert check({"w.txt": BAD}).code == 1


def test_all_runs_both_sides_of_what_nothing_can_trace(start, server):
    check = start({"bot.sh": "cat w.txt", "w.txt": GOOD}, {"command": "sh bot.sh", "uses": ["bot.sh"]})
    assert check({"w.txt": BAD}, "--all").code == 1


@pytest.mark.parametrize(
    ("suite", "files"),
    [
        (PYTHON, {"bot.py": bot("open('built/index').read()")}),
        (PYTHON, {"bot.py": bot("model.ask(q) and open('built/index').read()")}),
        (NODE, {"src/bot.mjs": node_bot('fs.readFileSync("built/index", "utf8")')}),
    ],
)
def test_an_ignored_file_needs_setup_or_shared(start, repo, suite, files):
    check = start(files | {"docs/source.md": GOOD}, suite, {"built/index": GOOD})
    ran = check({"docs/source.md": BAD, "built/index": BAD})
    assert ran.code == 2 and "`shared: [built]`" in ran.text
    rebuilt = {"cases": "cases.json", **suite, "setup": "mkdir built && cp docs/s* built/index"}
    repo.commit({"evalsieve.yaml": {"suites": {"bot": rebuilt}}, "docs/source.md": GOOD})
    assert check({"docs/other.md": "New"}).result["calls"]["made"] == 0
    assert check({"docs/source.md": BAD}).code == 1


def test_an_ignored_file_that_only_native_code_reads(start):
    check = start({"bot.sh": "cat built/index"}, {"command": "sh bot.sh"}, {"built/index": GOOD})
    ran = check({"README.md": "New"})
    assert ran.code == 2 and "reads built/index" in ran.text


def test_answers_are_keyed_by_a_shared_file_a_variable_and_installed_packages(
    start, repo, outside, monkeypatch
):
    install(outside, "words", "1", "W = ''")
    source = bot("open('built/index').read() + os.getenv('SUFFIX', '') + words.W", "import os, words")
    start({"bot.py": source}, PYTHON | {"shared": ["built"]}, {"built/index": GOOD})
    changes = [
        lambda: repo.write({"built/index": GOOD + "."}),
        lambda: monkeypatch.setenv("SUFFIX", "!"),
        lambda: install(outside, "words", "2", "W = '?'"),
    ]
    repo.run("--samples", "1")
    for change in changes:
        assert repo.run("--samples", "1").result["calls"]["made"] == 0
        change()
        assert repo.run("--samples", "1").result["calls"]["made"] == 2


def test_base_may_not_read_heads_file_by_an_absolute_path(start, repo):
    check = start({"bot.py": bot(f"open({str(repo.path / 'w.txt')!r}).read()"), "w.txt": GOOD})
    ran = check({"w.txt": BAD}, "--fresh")
    assert ran.code == 2 and "w.txt in the checkout" in ran.text


@pytest.mark.parametrize(
    ("suite", "files"),
    [
        (PYTHON, {"bot.py": bot(f"{GOOD!r} + tones.TONE", "import tones")}),
        (PYTHON, {"bot.py": bot(f"model.ask({GOOD!r}) + os.getenv('TONE', '')", "import os")}),
        (NODE, {"src/bot.mjs": node_bot(f"{GOOD!r} + process.env['TO' + 'NE']")}),
    ],
)
def test_a_ci_variable_that_the_target_reads(start, outside, suite, files):
    (outside / "tones.py").write_text("import os\nTONE = os.getenv('TONE', '')\nALL = dict(os.environ)")
    workflow = ".github/workflows/evals.yml"
    check = start(files | {workflow: WORKFLOW.format(tone="dry", color="red")}, suite)
    assert check({workflow: WORKFLOW.format(tone="dry", color="blue")}).code == 0
    ran = check({workflow: WORKFLOW.format(tone="warm", color="red")})
    assert ran.code == 2 and "`env: {TONE: VALUE}`" in ran.text


def test_tracing_needs_no_key(start, repo, server, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "made-up-key-for-this-test")
    check = start({"bot.py": bot(repr(GOOD), "import os\nos.environ['ACME_API_KEY']")})
    monkeypatch.delenv("ACME_API_KEY")
    ran = check({"README.md": "New"})
    assert (ran.code, server.calls) == (0, [])


def test_what_a_trace_leaves_half_built_is_not_used(start):
    source = """
import model, os
def run(q):
    if not os.path.exists(q + '.index'):
        with open(q + '.index', 'w') as index:
            index.write(model.ask(GOOD))
    return model.ask(open(q + '.index').read())
"""
    check = start({"bot.py": source.replace("GOOD", repr(GOOD))})
    assert check({"settings.yaml": "new: true"}).code == 0


def test_the_secrets_of_any_env_file_that_the_target_opens_are_redacted(start, repo):
    secret = "Zq8Xw2Lr9Tn4Vb7Kp1Md"
    source = bot(f"{GOOD!r} + open('deploy/.env.prod').read()")
    check = start({"bot.py": source}, ignored={"deploy/.env.prod": f"GATE={secret}"})
    ran = check({"bot.py": source.replace(GOOD, BAD)})
    assert ran.code == 1 and secret not in ran.text + ran.comment + str(ran.result)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".envrc", "export GATE=SECRET"),
        ("local.settings.json", '{"Values": {"GATE": "SECRET"}}'),
        ("conf/credentials.yaml", "one:\n  api_key: other-key-9f8e7d\ntwo:\n  api_key: SECRET # ours"),
    ],
)
def test_the_secrets_of_other_ignored_settings_are_redacted(start, path, text):
    secret = "Zq8Xw2Lr9Tn4Vb7Kp1Md"
    files = {"bot.py": bot(repr(GOOD)), ".gitignore": path}
    check = start(files, PYTHON | {"shared": ["conf"]}, {path: text.replace("SECRET", secret)})
    ran = check(
        {"bot.py": f"def run(q): raise ValueError(open({path!r}).read().split('Zq')[1].join(['Zq', '']))"}
    )
    assert ran.code == 1 and secret not in ran.text + ran.comment + str(ran.result)


@pytest.mark.parametrize(
    "loader",
    [
        "crew.tool(model.ask('words'))",
        "crew.tool(model.ask(crew.setting('tools')[12:]))",
        "importlib.import_module(model.ask('too' + 'ls.wo' + 'rds')).W",
    ],
)
def test_a_module_that_is_imported_by_name_after_the_first_call(start, outside, loader):
    plugins = "\nimport importlib\ndef tool(name): return importlib.import_module('tools.' + name).W"
    (outside / "crew.py").write_text(LIBRARY + plugins)
    files = {"bot.py": bot(loader, "import crew, importlib"), "tools/words.py": "from helper import W"}
    files |= {"config/tools.yaml": "tool: tools.words"} if "setting" in loader else {}
    check = start(files | {"helper.py": f"W = {GOOD!r}"}, PYTHON | {"uses": ["bot.py"]})
    assert check({"helper.py": f"W = {BAD!r}"}).code == 1


@pytest.mark.parametrize(
    ("path", "prompt"),
    [
        ("constraints.txt", "open('constraints.txt').read()"),
        ("prompts/requirements.txt", "crew.text()"),
        ("config/security.yaml", "model.ask(q) and crew.text()"),
        ("prompts/test_writer.md", "model.ask(q) and crew.text()"),
    ],
)
def test_a_prompt_that_is_named_like_a_manifest_a_document_or_a_test(start, outside, path, prompt):
    (outside / "crew.py").write_text(f"def text(): return open({path!r}).read()")
    check = start({"bot.py": bot(prompt, "import crew"), path: GOOD})
    assert check({path: BAD}).code == 1


def test_a_package_that_a_library_imports_after_the_first_call(start, outside, server, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    install(outside, "words", "1", f"W = {GOOD!r}")
    install(outside, "crew", "1", "def text():\n import words\n return words.W\ndef test():\n import pytest")
    pins = "crew==1\nwords=={}\npytest=={}"
    source = bot("model.ask(q) and crew.text()", "import crew")
    check = start({"bot.py": source, "requirements.txt": pins.format(1, 1)})
    assert (check({"requirements.txt": pins.format(1, 2)}).code, server.calls) == (0, [])
    install(outside, "words", "2", f"W = {BAD!r}")
    ran = check({"requirements.txt": pins.format(2, 1)})
    assert ran.code == 2 and "base needs its own" in ran.text  # which no index has


@pytest.mark.parametrize("late", ["", "model.ask(q) and "])
def test_a_build_that_never_repeats_itself_is_not_run_for_a_document(start, server, late):
    build = """
import model, os, uuid
os.mkdir("built")
text = " ".join(open("do" + "cs/" + name).read() for name in os.listdir("do" + "cs"))
open("built/index", "w").write(model.ask(text) + str(uuid.uuid4()))
"""
    files = {"bot.py": bot(late + "open('built/index').read()"), "build.py": build, "docs/source.md": GOOD}
    check = start(files, PYTHON | {"setup": "python build.py", "uses": ["bot.py"]})
    assert check({"README.md": "New"}).suite()["status"] == "skipped"
    assert (check({"README.md": "Newer"}).code, server.calls) == (0, [])
    assert check({"docs/source.md": BAD}).code == 1


@pytest.mark.parametrize(
    ("setup", "code"), [({}, 2), ({"setup": "mkdir built && cp p*.txt built/prompt"}, 1)]
)
def test_the_verdict_is_the_same_before_and_after_the_checkout_is_rebuilt(start, setup, code):
    files = {"bot.py": bot("open('built/prompt').read()"), "prompt.txt": GOOD}
    check = start(files, PYTHON | setup, {"built/prompt": GOOD})
    assert [check(edit).code for edit in ({"prompt.txt": BAD}, {"built/prompt": BAD})] == [code, code]


@pytest.mark.parametrize(
    ("old", "new", "code"), [(GOOD, GOOD + "!", 0), (GOOD, BAD, 1), ("${{ vars.T }}", BAD, 2)]
)
def test_one_change_may_move_a_ci_variable_to_the_suite(start, monkeypatch, old, new, code):
    monkeypatch.setenv("TONE", GOOD)
    workflow = ".github/workflows/evals.yml"
    source = bot("os.environ['TONE']", "import os")
    check = start({"bot.py": source, workflow: WORKFLOW.format(tone=repr(old), color="red")})
    monkeypatch.setenv("TONE", new)
    config = {"suites": {"bot": {"cases": "cases.json", **PYTHON, "env": {"TONE": new}}}}
    assert (
        check({workflow: WORKFLOW.format(tone=repr(new), color="red"), "evalsieve.yaml": config}).code == code
    )


def test_the_error_for_an_ignored_index_names_the_script_that_builds_it(start):
    ingest = "import os, shutil; os.mkdir('built'); shutil.copy('source.txt', 'built/index')"
    files = {"bot.py": bot("open('built/index').read()"), "ingest.py": ingest, "source.txt": GOOD}
    check = start(files, ignored={"built/index": GOOD})
    assert "`setup: python ingest.py`" in check({"source.txt": BAD}).text
    config = {"suites": {"bot": {"cases": "cases.json", **PYTHON, "setup": "python ingest.py"}}}
    assert check({"evalsieve.yaml": config}).code == 1


@pytest.mark.parametrize("imports", ["import crew", ""])
@pytest.mark.parametrize(
    ("path", "library"),
    [
        ("docs/policy.md", "def text(): return open(os.path.join('docs', os.listdir('docs')[0])).read()"),
        ("docs/policy.md", "def text(name='policy'): return open(f'docs/{name}.md').read()"),
        ("STYLE.md", "def text(): return open('STYLE.md').read()"),
        (".voice", "def text(): return pathlib.Path('.voice').read_text()"),
    ],
)
def test_an_inert_file_that_a_library_finds_after_the_first_call(
    start, outside, server, imports, path, library
):
    (outside / "crew.py").write_text(f"import os, pathlib\n{library}\nRESULT = {{'tests': []}}")
    source = (
        f"import model\n{imports}\ndef run(q):\n model.ask(q)\n import crew\n return model.ask(crew.text())"
    )
    check = start({"bot.py": source, path: GOOD})
    assert (check({"README.md": "New", "NOTES.md": "New", "tests/a.json": "1"}).code, server.calls) == (0, [])
    assert check({path: BAD}).code == 1


@pytest.mark.parametrize(
    ("library", "settings"),
    [("PLACE = open('crew.yaml').read()[7:]", "place: docs"), ("os.stat(PLACE := 'do' + 'cs')", "")],
)
def test_an_inert_folder_that_a_library_is_told_of_or_has_looked_at(start, outside, library, settings):
    (outside / "crew.py").write_text(
        f"import os\n{library}\ndef text(): return open(PLACE + '/w' + '.md').read()"
    )
    files = {"bot.py": bot("model.ask(q) and crew.text()", "import crew"), "crew.yaml": settings}
    assert start(files | {"docs/w.md": GOOD})({"docs/w.md": BAD}).code == 1


@pytest.mark.parametrize(
    ("suite", "files", "path"),
    [
        (
            PYTHON | {"uses": ["bot.py"]},
            {"bot.py": bot("importlib.import_module(model.ask('sdrow'[::-1])).W", "import importlib")},
            "other/words.py",
        ),
        (
            JAVASCRIPT,
            {"src/bot.mjs": node_function("(await import(await ask(atob('Li4vb3RoZXIvd29yZHMubWpz')))).W")},
            "other/words.mjs",
        ),
    ],
)
def test_another_packages_module_that_is_imported_by_a_computed_name(
    start, repo, monkeypatch, suite, files, path
):
    monkeypatch.setenv("PYTHONPATH", str(repo.path / "other"))
    form = "export const " * path.endswith("js") + "W = {!r}"
    check = start(
        files | {"other/pyproject.toml": "", "other/package.json": {}, path: form.format(GOOD)}, suite
    )
    assert check({"README.md": "New"}).result["calls"]["made"] == 0
    assert check({path: form.format(BAD)}).code == 1


@pytest.mark.parametrize("path", ["docs/words.md", "tests/words.txt", "other/words.py"])
def test_a_path_that_the_code_computes_after_its_first_model_call(start, repo, path):
    source = f"import model\ndef run(q): return open(model.ask({path[::-1]!r})[::-1]).read()"
    check = start({"bot.py": source, path: GOOD, "other/setup.cfg": ""})
    assert check({path: BAD}).code == 1
    assert repo.run("--samples", "1").code == 1


@pytest.mark.parametrize("start", ["warm"], indirect=True)
def test_stored_answers_show_where_a_computed_path_leads(start, server):
    source = "import model\ndef run(q): return open(model.ask('dm.sdrow')[::-1]).read()"
    check = start({"bot.py": source, "words.md": GOOD})
    assert (check({"docs/use.md": "New", "other.py": ""}).code, server.calls) == (0, [])
