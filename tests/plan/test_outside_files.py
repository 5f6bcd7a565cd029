"""What an application keeps outside the repository is the same for both sides, whichever of them made it."""

import shutil

import pytest

from tests.support.apps import BAD, GOOD, JAVASCRIPT, PYTHON, bot, install, node_function

SAVES_ONCE = """
import pathlib
saved = pathlib.Path.home() / "role.txt"
saved.exists() or saved.write_text({!r})
"""
SAVES_IN_NODE = """
import os from "node:os";
const saved = os.homedir() + "/role.txt";
if (!fs.existsSync(saved)) fs.writeFileSync(saved, {!r});
"""
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


def in_python(text):
    return {"bot.py": bot("saved.read_text()", SAVES_ONCE.format(text))}


def in_node(text):
    read = "await fs.promises.readFile(saved, 'utf8')"
    return {"src/bot.mjs": node_function(read, SAVES_IN_NODE.format(text))}


def configured(suite, **keys):
    return {"evalsieve.yaml": {"suites": {"bot": {"cases": "cases.json", **suite, **keys}}}}


@pytest.mark.parametrize(
    ("app", "suite"), [(in_python, PYTHON), pytest.param(in_node, JAVASCRIPT, marks=needs_node)]
)
def test_a_prompt_that_is_saved_in_the_home_folder(start, server, app, suite):
    check = start(app(GOOD), suite)
    assert (check({"README.md": "New"}).code, server.calls) == (0, [])
    for _ in range(2):
        ran = check(app(BAD))
        assert ran.code == 2 and "~/role.txt" in ran.text and "{HOME: .home}" in ran.text, ran.text
    assert check(configured(suite, env={"HOME": ".home"})).code == 1
    assert check(app(f"{GOOD}!")).code == 0


def test_a_file_that_both_sides_overwrite(start):
    def app(text):
        return {"bot.py": in_python(text)["bot.py"].replace("saved.exists() or ", "")}

    assert start(app(GOOD))(app(BAD)).code == 2


def test_a_declared_file_is_read_by_both_sides(start, home):
    (home / "corpus").mkdir()
    (home / "corpus/a.txt").write_text(GOOD)
    source = bot("open(os.path.expanduser('~/corpus/a.txt')).read()", "import os")
    check = start({"bot.py": source})
    assert "shared: [~/corpus/a.txt]" in check({"bot.py": f"{source}\n"}).text
    assert check(configured(PYTHON, shared=["~/corpus"])).code == 0


def test_temporary_files_and_a_librarys_files_do_not_count(start, home, outside):
    (home / "weights").write_text(GOOD)
    install(outside, "hub", "1", "import os\ndef load(): return open(os.path.expanduser('~/weights')).read()")
    imports = "import hub, os, tempfile\nfile = tempfile.mkdtemp() + '/out'\nos.system(f'touch {file}')"
    source = bot("hub.load() + open(file).read()", imports)
    assert (ran := start({"bot.py": source})({"bot.py": f"{source}\n"})).code == 0, ran.text


@pytest.mark.parametrize(("name", "form"), [("api_key", "{}\n"), (".botrc", "MODEL=m\nBOT_PASSWORD={}\n")])
def test_a_key_in_such_a_file_is_not_shown(start, repo, home, name, form):
    (home / name).write_text(form.format(secret := "Zq81mmTT4realone9911"))
    check = start({"bot.py": bot(repr(GOOD))}, PYTHON | {"shared": ["~/.botrc"]})
    ran = check({"bot.py": f"def run(q): raise ValueError(open({str(home / name)!r}).read())"})
    assert ran.code == 1 and "redacted" in str(ran.result) and secret not in ran.text + str(ran.result)
